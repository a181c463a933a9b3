import { createHash } from "node:crypto";
import { basename } from "node:path";
import type { AccountEntry, Api } from "../config/schema/harnesses.ts";
import type { EnvVars } from "../sandbox/contract.ts";
import { isHttpUrl } from "../sandbox/network/download.ts";
import { type Account, isValidSecret, MODEL_APIS, toBearerCredential } from "./model-proxy/account.ts";
import { openBearerCommand } from "./model-proxy/bearer-command.ts";
import { CHATGPT_URL, readLoginCredential, readLoginOwner } from "./model-proxy/chatgpt-login.ts";

export type Problem = { problem: string };
type Secret = Pick<Account, "kind" | "id" | "description" | "refusalAdvice" | "getCredential" | "keyless">;

export const RESTART_ADVICE = "in the worker's environment, and restart it.";
const CORRECT_IT = `Correct it ${RESTART_ADVICE}`;
const ACCOUNT_URL = "the account's `url` in server.yml";

export const hashSecret = (secret: string) =>
  createHash("sha256").update(`coppice ${secret}`).digest("hex").slice(0, 16);
export const getVariable = (variable: string | undefined, env: EnvVars) =>
  (variable && env[variable]?.trim()) || "";
export const getSecretVariable = ({ key, bearer, token }: AccountEntry) => key ?? bearer ?? token;
export const isProviderUrl = (api: Api, url: string) =>
  isHttpUrl(url) && new URL(url).host === new URL(MODEL_APIS[api].url).host;

/** Finds the address and the secret of an account. It sends nothing, and runs nothing. */
export function openAccount(api: Api, entry: AccountEntry, env: EnvVars): Account | Problem {
  if (entry.login) return readLoginAccount(entry.login, entry, env);
  const { protocol } = entry;
  const provider = MODEL_APIS[api];
  const urlSetting = entry.url ? ACCOUNT_URL : `\`${provider.urlVariable}\``;
  const address = entry.url ?? getVariable(provider.urlVariable, env);
  if (!address && !entry.key && !entry.token) {
    return {
      problem: "An account with a bearer token needs its server's address. Give it a `url` in server.yml.",
    };
  }
  const url = address || provider.url;
  if (!isHttpUrl(url)) return { problem: `${urlSetting} is not an http or https URL. ${CORRECT_IT}` };
  const secret = findSecret(api, entry, url, env);
  if ("problem" in secret) return secret;
  const isRelay = !entry.url && !protocol && entry.key !== undefined;
  const server = isProviderUrl(api, url) ? "provider" : isRelay ? "relay" : "other";
  return { ...secret, api, protocol, url, urlSetting, server };
}

function findSecret(api: Api, entry: AccountEntry, url: string, env: EnvVars): Secret | Problem {
  const command = entry["bearer-command"];
  if (command) {
    return {
      kind: "key",
      id: hashSecret(JSON.stringify([url, command])),
      description: `the bearer token from \`${basename(command[0] ?? "")}\``,
      refusalAdvice: "Run the account's `bearer-command` as the worker's user, and check what it prints.",
      getCredential: openBearerCommand(command, env),
    };
  }
  const variable = getSecretVariable(entry);
  if (!variable) {
    return {
      kind: "key",
      keyless: true,
      id: hashSecret(url),
      description: "an account with no key",
      refusalAdvice: "Give the account a `key` or a `bearer` in server.yml.",
      getCredential: async () => ({ secret: "", headers: {} }),
    };
  }
  const secret = getVariable(variable, env);
  if (!secret) return { problem: `The account's \`${variable}\` is not set. Set it ${RESTART_ADVICE}` };
  if (!isValidSecret(secret)) {
    return { problem: `\`${variable}\` holds a character that no key has. ${CORRECT_IT}` };
  }
  const name = entry.key ? "API key" : entry.bearer ? "bearer token" : "subscription token";
  const kind = entry.token ? "subscription" : "key";
  return {
    kind,
    id: hashSecret(secret),
    description: `the ${name} in \`${variable}\``,
    refusalAdvice: CORRECT_IT,
    getCredential: async () =>
      entry.bearer
        ? toBearerCredential(secret)
        : { secret, headers: MODEL_APIS[api].buildAuthHeaders(secret, kind) },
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
    server: "provider",
    id: hashSecret(owner),
    description: `the ChatGPT login in \`${path}\``,
    refusalAdvice,
    getCredential: (refused) => readLoginCredential(path, env, refused),
  };
}
