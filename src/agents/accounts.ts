import { createHash } from "node:crypto";
import { type Api, APIS, type HarnessConfig } from "../config/schema/harnesses.ts";
import type { Environment } from "../sandbox/contract.ts";
import type { Driver, SignIn } from "./contract.ts";
import { type Account, MODEL_APIS, TOKEN_VARIABLE } from "./model-proxy/account.ts";
import { CHATGPT_URL, loginCredential, ownerOf } from "./model-proxy/chatgpt-login.ts";

type Entry = HarnessConfig["accounts"][string];
type Problem = { problem: string };

/** How one run signs in. Without `account`, the harness does so by itself, with `secrets`. */
export interface Credentials {
  signIn: SignIn;
  account?: Account;
  secrets: Record<string, string>;
}

const RESTART = "in the worker's environment, and restart it.";
const ACCOUNT_URL = "the account's `url` in server.yml";
const either = new Intl.ListFormat("en", { type: "disjunction" });
const idOf = (secret: string) => createHash("sha256").update(`coppice ${secret}`).digest("hex").slice(0, 16);
const valueOf = (variable: string | undefined, env: Environment) => (variable && env[variable]?.trim()) || "";

/** The first of the entry's accounts that fits the model. An entry with none uses the providers' usual variables. */
export function credentialsOf(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: Environment,
): Credentials | Problem {
  const named = Object.values(config.accounts);
  const isOwn = driver.apis.length === 0 && (driver.direct || (!config.api && named.length === 0));
  // A harness that cannot use the proxy is given its account's secret under the name that it reads.
  const chosen = isOwn ? (named[0]?.key ?? named[0]?.token) : undefined;
  const variableOf = (name: string) => (chosen && name === driver.direct?.secrets[0] ? chosen : name);
  const variables = config.secrets.map(variableOf);
  const missing = variables.find((variable) => !valueOf(variable, env));
  if (missing) return { problem: `${driver.title} needs \`${missing}\`. Set it ${RESTART}` };
  const secrets = Object.fromEntries(config.secrets.map((name) => [name, valueOf(variableOf(name), env)]));

  if (isOwn) {
    const names = variables.map((variable) => `\`${variable}\``).join(", ");
    const description = names ? `its own sign-in, with ${names}` : "its own sign-in";
    const id = idOf(JSON.stringify(names ? Object.values(secrets) : config.command));
    return { signIn: { description, kind: "own", id }, secrets };
  }
  const account = accountOf(driver, config, model, env);
  if ("problem" in account) return account;
  return {
    signIn: { description: account.description, kind: account.kind, id: account.id },
    account,
    secrets,
  };
}

/** The variables of the worker that a harness's sign-in may read, whichever model it is given. */
export function signInVariables(driver: Driver, config: HarnessConfig): string[] {
  const apis = config.api ? [config.api] : driver.apis;
  const named = Object.values(config.accounts);
  const entries = named.length > 0 ? named : usualEntries(driver, apis);
  const variables = entries.flatMap((entry) => {
    const api = apiOf(entry, driver, config);
    if (entry.login) return [];
    return [entry.key ?? entry.token, api && !entry.url ? MODEL_APIS[api].urlVariable : undefined];
  });
  const replaced = named.length > 0 ? driver.direct?.secrets[0] : undefined;
  const secrets = config.secrets.filter((name) => name !== replaced);
  return [...new Set([...variables, ...secrets])].filter((variable) => variable !== undefined);
}

const impliedApi = ({ login, token }: Entry) => (login ? "openai" : token ? "anthropic" : undefined);
const apiOf = (entry: Entry, driver: Driver, config: HarnessConfig): Api | undefined =>
  entry.api ?? impliedApi(entry) ?? config.api ?? driver.apis[0];

function accountOf(
  driver: Driver,
  config: HarnessConfig,
  model: string | undefined,
  env: Environment,
): Account | Problem {
  const { title } = driver;
  const isGeneric = driver.apis.length === 0;
  const apis = (isGeneric ? APIS : driver.apis).filter((api) => (config.api ?? api) === api);
  if (apis.length === 0) {
    return { problem: `${title} cannot use the ${config.api} API. Correct its \`api\` in server.yml.` };
  }
  const wanted = model === undefined ? undefined : driver.apiOf?.(model);
  const fitting = apis.filter((api) => (wanted ?? api) === api);
  if (fitting.length === 0) {
    return { problem: `This model needs the ${wanted} API, which ${title} is not set up for. Pick another.` };
  }

  const named = Object.values(config.accounts);
  if (named.length === 0) return usualAccount(driver, fitting, env);
  for (const entry of named) {
    const implied = impliedApi(entry);
    const api = apiOf(entry, driver, config);
    if (!api)
      return { problem: "An account with a `key` needs to know whose it is. Set `api` in server.yml." };
    if (!fitting.includes(api)) continue;
    if (implied && (api !== implied || !(isGeneric || driver.subscription === api))) {
      const field = entry.login ? "login" : "token";
      return {
        problem: `${title} cannot use a \`${field}\` for the ${api} API. Give it a \`key\` in server.yml.`,
      };
    }
    return entry.login ? loginAccount(entry.login, entry, env) : secretAccount(api, entry, env);
  }
  const needed = either.format(fitting);
  return { problem: `${title} needs an account for the ${needed} API. Pick one, or add one in server.yml.` };
}

function usualEntries({ subscription }: Driver, apis: Api[]): (Entry & { api: Api })[] {
  return apis.flatMap((api) => [
    { api, key: MODEL_APIS[api].keyVariable },
    ...(api === "anthropic" && subscription === api ? [{ api, token: TOKEN_VARIABLE }] : []),
  ]);
}

function usualAccount(driver: Driver, apis: Api[], env: Environment): Account | Problem {
  const usual = usualEntries(driver, apis);
  const found = usual.find(({ key, token }) => valueOf(key ?? token, env));
  if (found) return secretAccount(found.api, found, env);
  const names = usual.map(({ key, token }) =>
    key ? `\`${key}\`` : `\`${token}\` from \`claude setup-token\``,
  );
  return { problem: `${driver.title} has no key. Set ${either.format(names)} ${RESTART}` };
}

function secretAccount(api: Api, entry: Entry, env: Environment): Account | Problem {
  const provider = MODEL_APIS[api];
  const variable = entry.key ?? entry.token;
  const secret = valueOf(variable, env);
  if (!secret) return { problem: `The account's \`${variable}\` is not set. Set it ${RESTART}` };
  if (!/^[ -~]+$/.test(secret)) {
    return { problem: `\`${variable}\` holds a character that no key has. Correct it ${RESTART}` };
  }
  const url = entry.url ?? (valueOf(provider.urlVariable, env) || provider.url);
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    return { problem: `\`${provider.urlVariable}\` is not an http or https URL. Correct it ${RESTART}` };
  }
  const kind = entry.key ? "key" : "subscription";
  return {
    api,
    kind,
    url,
    urlSetting: entry.url ? ACCOUNT_URL : `\`${provider.urlVariable}\``,
    id: idOf(secret),
    description: `the ${entry.key ? "API key" : "subscription token"} in \`${variable}\``,
    remedy: `Correct it ${RESTART}`,
    credential: async () => ({ secret, headers: provider.credential(secret, kind) }),
  };
}

/** `OPENAI_BASE_URL` does not apply: a gateway that is trusted with a key is not thereby trusted with a login. */
function loginAccount(path: string, { url = CHATGPT_URL }: Entry, env: Environment): Account | Problem {
  const remedy = "Run `codex login` with `CODEX_HOME` set to that file's folder.";
  const owner = ownerOf(path);
  if (!owner) return { problem: `\`${path}\` cannot be read, or holds no ChatGPT login. ${remedy}` };
  return {
    api: "openai",
    kind: "subscription",
    url,
    urlSetting: ACCOUNT_URL,
    id: idOf(owner),
    description: `the ChatGPT login in \`${path}\``,
    remedy,
    credential: (refused) => loginCredential(path, env, refused),
  };
}
