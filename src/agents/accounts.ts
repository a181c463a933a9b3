import { type AccountEntry, type Api, APIS, type HarnessConfig } from "../config/schema/harnesses.ts";
import type { EnvVars } from "../sandbox/contract.ts";
import { pickVariables } from "../sandbox/variables.ts";
import type { Driver, SignIn } from "./contract.ts";
import { getModelId } from "./drivers/providers.ts";
import { type Account, BEARER_VARIABLE, MODEL_APIS, TOKEN_VARIABLE } from "./model-proxy/account.ts";
import {
  getSecretVariable,
  getVariable,
  hashSecret,
  isProviderUrl,
  openAccount,
  type Problem,
  RESTART_ADVICE,
} from "./open-account.ts";

/** How one run signs in. Without `account`, the harness signs in by itself, using `secrets`. */
interface Credentials {
  signIn: SignIn;
  account?: Account;
  /** By the name that the account's server gets. */
  model: string | undefined;
  secrets: Record<string, string>;
}

type EntryWithApi = AccountEntry & { api: Api };

const MANUAL = "docs/operate/models.md";
const NO_API =
  "An account must say which API its server has. Set `api` in server.yml, or `protocol: chat-completions` for an OpenAI-compatible server.";
const either = (words: readonly string[]) => new Intl.ListFormat("en", { type: "disjunction" }).format(words);

/** Picks the first configured account that fits the model, or else uses the providers' standard variables. */
export function resolveCredentials(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: EnvVars,
): Credentials | Problem {
  const configured = Object.values(config.accounts);
  const cloud = findCloudSwitch(driver, { ...config.env, ...pickVariables(env, config.secrets) });
  if (cloud && configured.length > 0) {
    return {
      problem: `With \`${cloud}\` in its entry, ${driver.title} would not use its \`accounts\`. Remove one of the two from server.yml.`,
    };
  }
  const signsInItself = cloud || hasOwnSignIn(driver, config);
  // A harness that cannot use the proxy gets its account's secret in the variable that it expects.
  const accountVariable = signsInItself && configured[0] && getSecretVariable(configured[0]);
  const getVariableName = (name: string) =>
    accountVariable && name === driver.direct?.secrets[0] ? accountVariable : name;
  const variables = config.secrets.map(getVariableName);
  const missing = variables.find((variable) => !getVariable(variable, env));
  if (missing) return { problem: `${driver.title} needs \`${missing}\`. Set it ${RESTART_ADVICE}` };
  const secrets = Object.fromEntries(
    config.secrets.map((name) => [name, getVariable(getVariableName(name), env)]),
  );

  if (signsInItself) {
    const names = variables.map((variable) => `\`${variable}\``).join(", ");
    const description = names ? `its own sign-in, with ${names}` : "its own sign-in";
    const id = hashSecret(JSON.stringify(names ? Object.values(secrets) : config.command));
    return { signIn: { description, kind: "own", id }, model, secrets };
  }
  const entry = chooseEntry(driver, config, model, env);
  if ("problem" in entry) return entry;
  const account = openAccount(entry.api, entry, env);
  if ("problem" in account) return account;
  const { description, kind, id, keyless } = account;
  const name = model && driver.getModelApi ? getModelId(account, model) : model;
  return { signIn: { description, kind, id, keyless }, account, model: name, secrets };
}

/** The worker's variables that a harness's sign-in may read, for any model. */
export function getSignInVariables(driver: Driver, config: HarnessConfig): string[] {
  const apis = config.api ? [config.api] : driver.apis;
  const configured = Object.values(config.accounts);
  const entries = configured.length > 0 ? configured : getDefaultEntries(driver, apis);
  const variables = entries.flatMap((entry) => {
    const api = getNamedApi(entry, config) ?? driver.apis[0];
    if (entry.login) return [];
    return [getSecretVariable(entry), api && !entry.url ? MODEL_APIS[api].urlVariable : undefined];
  });
  const replacedByAccount = configured.length > 0 ? driver.direct?.secrets[0] : undefined;
  const secrets = config.secrets.filter((name) => name !== replacedByAccount);
  return [...new Set([...variables, ...secrets])].filter((variable) => variable !== undefined);
}

const hasOwnSignIn = ({ apis, direct }: Driver, { api, accounts }: HarnessConfig) =>
  apis.length === 0 && (direct !== undefined || (!api && Object.keys(accounts).length === 0));

const findCloudSwitch = ({ cloudSwitches }: Driver, env: EnvVars) =>
  cloudSwitches?.find((name) => /^(1|true|yes|on)$/i.test(getVariable(name, env)));

const getSubscriptionApi = ({ login, token }: AccountEntry) =>
  login ? "openai" : token ? "anthropic" : undefined;
const PROTOCOL_APIS = { "chat-completions": "openai", vertex: "anthropic" } as const;
const getProtocolApi = ({ protocol }: AccountEntry) => protocol && PROTOCOL_APIS[protocol];
const getNamedApi = (entry: AccountEntry, config: HarnessConfig): Api | undefined =>
  entry.api ?? getSubscriptionApi(entry) ?? getProtocolApi(entry) ?? config.api;

function chooseEntry(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: EnvVars,
): EntryWithApi | Problem {
  const { title } = driver;
  const apis = (driver.apis.length > 0 ? driver.apis : APIS).filter((api) => (config.api ?? api) === api);
  if (apis.length === 0) {
    return { problem: `${title} cannot use the ${config.api} API. Correct its \`api\` in server.yml.` };
  }
  const wanted = model === undefined ? undefined : driver.getModelApi?.(model);
  const fitting = apis.filter((api) => (wanted ?? api) === api);
  const configured = Object.values(config.accounts);
  const hasAccounts = configured.length > 0;
  function hasOtherServer({ api, url }: EntryWithApi): boolean {
    const address = url ?? getVariable(MODEL_APIS[api].urlVariable, env);
    return address !== "" && !isProviderUrl(api, address);
  }

  const entries: EntryWithApi[] = [];
  for (const entry of configured) {
    const named = getNamedApi(entry, config);
    // Only a key has a default, since a server of one's own is as likely to speak one API as another.
    const api = named ?? (entry.key || driver.apis.length === 1 ? driver.apis[0] : undefined);
    if (!api) return { problem: NO_API };
    entries.push({ ...entry, api });
  }
  // A gateway's token is never sent to the provider itself.
  const isSet = (entry: EntryWithApi) =>
    getVariable(getSecretVariable(entry), env) && (!entry.bearer || hasOtherServer(entry));
  const candidates = hasAccounts ? entries : getDefaultEntries(driver, apis).filter(isSet);
  // A gateway or a local server may have any maker's models, so a model's name does not rule it out.
  const servesAnyModel = (entry: EntryWithApi) =>
    apis.includes(entry.api) && hasOtherServer(entry) && (hasAccounts || config.api || entry.bearer);
  const chosen = candidates.find(({ api }) => fitting.includes(api)) ?? candidates.find(servesAnyModel);

  if (chosen) return findMismatch(driver, chosen) ?? chosen;
  if (fitting.length === 0) {
    return { problem: `This model needs the ${wanted} API, which ${title} is not set up for. Pick another.` };
  }
  if (!hasAccounts) return { problem: explainMissingKey(driver, fitting, env) };
  const chat = entries.find(({ protocol }) => protocol === "chat-completions");
  const needed = `${title} needs an account for the ${either(fitting)} API.`;
  return (chat && findMismatch(driver, chat)) ?? { problem: `${needed} Pick one, or add one in server.yml.` };
}

function findMismatch(driver: Driver, entry: EntryWithApi): Problem | undefined {
  const { title, apis } = driver;
  const { api, protocol } = entry;
  const subscriptionApi = getSubscriptionApi(entry);
  if (subscriptionApi && (api !== subscriptionApi || (apis.length > 0 && driver.subscription !== api))) {
    const field = entry.login ? "login" : "token";
    return {
      problem: `${title} cannot use a \`${field}\` for the ${api} API. Give it a \`key\` in server.yml.`,
    };
  }
  if (protocol && getProtocolApi(entry) !== api) {
    return {
      problem: `\`protocol: ${protocol}\` is for the ${getProtocolApi(entry)} API, and the account is for the ${api} API. Correct it in server.yml.`,
    };
  }
  if (protocol === "chat-completions" && apis.length > 0 && !driver.chatCompletions) {
    return {
      problem: `${title} cannot speak Chat Completions. Use OpenCode or Pi for this server. If the server also has the API that ${title} speaks, remove the account's \`protocol\` from server.yml.`,
    };
  }
  return undefined;
}

/** In the order of preference. A gateway's token comes before the key, as it does in Claude Code. */
function getDefaultEntries({ subscription }: Driver, apis: Api[]): EntryWithApi[] {
  return apis.flatMap((api) => [
    ...(api === "anthropic" ? [{ api, bearer: BEARER_VARIABLE }] : []),
    { api, key: MODEL_APIS[api].keyVariable },
    ...(api === "anthropic" && subscription === api ? [{ api, token: TOKEN_VARIABLE }] : []),
  ]);
}

function explainMissingKey(driver: Driver, apis: Api[], env: EnvVars): string {
  const cloud = findCloudSwitch(driver, env);
  if (cloud) {
    return `The worker's \`${cloud}\` does not reach ${driver.title}. Give it an account for that cloud in server.yml, as ${MANUAL} shows.`;
  }
  if (apis.includes("anthropic") && getVariable(BEARER_VARIABLE, env)) {
    return `\`${BEARER_VARIABLE}\` needs its gateway's address. Set \`${MODEL_APIS.anthropic.urlVariable}\` ${RESTART_ADVICE}`;
  }
  const names = getDefaultEntries(driver, apis).flatMap(({ key, token }) =>
    key ? `\`${key}\`` : token ? `\`${token}\` from \`claude setup-token\`` : [],
  );
  return `${driver.title} has no key. Set ${either(names)} ${RESTART_ADVICE} For a gateway, a cloud or a local server, see ${MANUAL}.`;
}
