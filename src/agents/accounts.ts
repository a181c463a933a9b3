import { createHash } from "node:crypto";
import { type Api, APIS, type HarnessConfig } from "../config/schema/harnesses.ts";
import type { EnvVars } from "../sandbox/contract.ts";
import { isHttpUrl } from "../sandbox/network/download.ts";
import type { Driver, SignIn } from "./contract.ts";
import { type Account, MODEL_APIS, TOKEN_VARIABLE } from "./model-proxy/account.ts";
import { CHATGPT_URL, readLoginCredential, readLoginOwner } from "./model-proxy/chatgpt-login.ts";

type AccountEntry = HarnessConfig["accounts"][string];
type Problem = { problem: string };

/** How one run signs in. Without `account`, the harness signs in by itself, using `secrets`. */
interface Credentials {
  signIn: SignIn;
  account?: Account;
  secrets: Record<string, string>;
}

const RESTART_ADVICE = "in the worker's environment, and restart it.";
const CORRECT_IT = `Correct it ${RESTART_ADVICE}`;
const ACCOUNT_URL = "the account's `url` in server.yml";
const either = new Intl.ListFormat("en", { type: "disjunction" });
const hashSecret = (secret: string) =>
  createHash("sha256").update(`coppice ${secret}`).digest("hex").slice(0, 16);
const getVariable = (variable: string | undefined, env: EnvVars) => (variable && env[variable]?.trim()) || "";

/** Picks the first configured account that fits the model, or else uses the providers' standard variables. */
export function resolveCredentials(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: EnvVars,
): Credentials | Problem {
  const configured = Object.values(config.accounts);
  const signsInItself =
    driver.apis.length === 0 && (driver.direct || (!config.api && configured.length === 0));
  // A harness that cannot use the proxy gets its account's secret in the variable that it expects.
  const accountVariable = signsInItself ? (configured[0]?.key ?? configured[0]?.token) : undefined;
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
    return { signIn: { description, kind: "own", id }, secrets };
  }
  const account = findAccount(driver, config, model, env);
  if ("problem" in account) return account;
  const { description, kind, id } = account;
  return { signIn: { description, kind, id }, account, secrets };
}

/** The worker's variables that a harness's sign-in may read, for any model. */
export function getSignInVariables(driver: Driver, config: HarnessConfig): string[] {
  const apis = config.api ? [config.api] : driver.apis;
  const configured = Object.values(config.accounts);
  const entries = configured.length > 0 ? configured : getDefaultEntries(driver, apis);
  const variables = entries.flatMap((entry) => {
    const api = getAccountApi(entry, driver, config);
    if (entry.login) return [];
    return [entry.key ?? entry.token, api && !entry.url ? MODEL_APIS[api].urlVariable : undefined];
  });
  const replacedByAccount = configured.length > 0 ? driver.direct?.secrets[0] : undefined;
  const secrets = config.secrets.filter((name) => name !== replacedByAccount);
  return [...new Set([...variables, ...secrets])].filter((variable) => variable !== undefined);
}

const getImpliedApi = ({ login, token }: AccountEntry) =>
  login ? "openai" : token ? "anthropic" : undefined;
const getAccountApi = (entry: AccountEntry, driver: Driver, config: HarnessConfig): Api | undefined =>
  entry.api ?? getImpliedApi(entry) ?? config.api ?? driver.apis[0];

function findAccount(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: EnvVars,
): Account | Problem {
  const { title } = driver;
  const acceptsAnyApi = driver.apis.length === 0;
  const apis = (acceptsAnyApi ? APIS : driver.apis).filter((api) => (config.api ?? api) === api);
  if (apis.length === 0) {
    return { problem: `${title} cannot use the ${config.api} API. Correct its \`api\` in server.yml.` };
  }
  const wanted = model === undefined ? undefined : driver.getModelApi?.(model);
  const usableApis = apis.filter((api) => (wanted ?? api) === api);
  if (usableApis.length === 0) {
    return { problem: `This model needs the ${wanted} API, which ${title} is not set up for. Pick another.` };
  }

  const configured = Object.values(config.accounts);
  if (configured.length === 0) return findDefaultAccount(driver, usableApis, env);
  for (const entry of configured) {
    const implied = getImpliedApi(entry);
    const api = getAccountApi(entry, driver, config);
    if (!api)
      return { problem: "An account with a `key` needs to know whose it is. Set `api` in server.yml." };
    if (!usableApis.includes(api)) continue;
    if (implied && (api !== implied || !(acceptsAnyApi || driver.subscription === api))) {
      const field = entry.login ? "login" : "token";
      return {
        problem: `${title} cannot use a \`${field}\` for the ${api} API. Give it a \`key\` in server.yml.`,
      };
    }
    return entry.login ? readLoginAccount(entry.login, entry, env) : buildSecretAccount(api, entry, env);
  }
  const needed = either.format(usableApis);
  return { problem: `${title} needs an account for the ${needed} API. Pick one, or add one in server.yml.` };
}

function getDefaultEntries({ subscription }: Driver, apis: Api[]): (AccountEntry & { api: Api })[] {
  return apis.flatMap((api) => [
    { api, key: MODEL_APIS[api].keyVariable },
    ...(api === "anthropic" && subscription === api ? [{ api, token: TOKEN_VARIABLE }] : []),
  ]);
}

function findDefaultAccount(driver: Driver, apis: Api[], env: EnvVars): Account | Problem {
  const defaults = getDefaultEntries(driver, apis);
  const found = defaults.find(({ key, token }) => getVariable(key ?? token, env));
  if (found) return buildSecretAccount(found.api, found, env);
  const names = defaults.map(({ key, token }) =>
    key ? `\`${key}\`` : `\`${token}\` from \`claude setup-token\``,
  );
  return { problem: `${driver.title} has no key. Set ${either.format(names)} ${RESTART_ADVICE}` };
}

function buildSecretAccount(api: Api, entry: AccountEntry, env: EnvVars): Account | Problem {
  const provider = MODEL_APIS[api];
  const variable = entry.key ?? entry.token;
  const secret = getVariable(variable, env);
  if (!secret) return { problem: `The account's \`${variable}\` is not set. Set it ${RESTART_ADVICE}` };
  if (!/^[ -~]+$/.test(secret)) {
    return { problem: `\`${variable}\` holds a character that no key has. ${CORRECT_IT}` };
  }
  const url = entry.url ?? (getVariable(provider.urlVariable, env) || provider.url);
  if (!isHttpUrl(url)) {
    return { problem: `\`${provider.urlVariable}\` is not an http or https URL. ${CORRECT_IT}` };
  }
  const kind = entry.key ? "key" : "subscription";
  return {
    api,
    kind,
    url,
    urlSetting: entry.url ? ACCOUNT_URL : `\`${provider.urlVariable}\``,
    id: hashSecret(secret),
    description: `the ${entry.key ? "API key" : "subscription token"} in \`${variable}\``,
    refusalAdvice: CORRECT_IT,
    getCredential: async () => ({ secret, headers: provider.buildAuthHeaders(secret, kind) }),
  };
}

/** Ignores `OPENAI_BASE_URL`: a gateway that is trusted with a key may not be trusted with a login. */
function readLoginAccount(
  path: string,
  { url = CHATGPT_URL }: AccountEntry,
  env: EnvVars,
): Account | Problem {
  const refusalAdvice = "Run `codex login` with `CODEX_HOME` set to that file's folder.";
  const owner = readLoginOwner(path);
  if (!owner) return { problem: `\`${path}\` cannot be read, or holds no ChatGPT login. ${refusalAdvice}` };
  return {
    api: "openai",
    kind: "subscription",
    url,
    urlSetting: ACCOUNT_URL,
    id: hashSecret(owner),
    description: `the ChatGPT login in \`${path}\``,
    refusalAdvice,
    getCredential: (refused) => readLoginCredential(path, env, refused),
  };
}
