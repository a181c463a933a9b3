import { readFileSync } from "node:fs";
import { mkdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";
import type { EnvVars } from "../../sandbox/contract.ts";
import { errorCode, errorMessage } from "../../text/errors.ts";
import { tryParseJson } from "../lines.ts";
import type { Credential, ExpiredLogin } from "./account.ts";
import { lenientCount, lenientText } from "./apis/api.ts";
import { post, readStart } from "./post.ts";

export const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";
const REFRESH_URL = "https://auth.openai.com/oauth/token";
/** Codex's public OAuth client, to which its refresh tokens are bound. */
const CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann";
const EXPIRY_MARGIN_MS = 5 * 60_000;
const REFRESH_TIMEOUT_MS = 20_000;
/** An older lock was left by a worker that died. */
const STALE_LOCK_MS = 3 * REFRESH_TIMEOUT_MS;

const token = z.string().regex(/^[!-~]+$/);
const loginSchema = z.looseObject({
  tokens: z.looseObject({ access_token: token, refresh_token: z.string(), account_id: token }),
});
const refreshedSchema = z.object({ access_token: token, refresh_token: lenientText, id_token: lenientText });
const claimsSchema = z.object({ exp: lenientCount, sub: lenientText }).catch({});

type Login = z.output<typeof loginSchema>;

/** Codex's auth.json. Undefined when it cannot be read, or holds no ChatGPT login. */
function readLogin(path: string): Login | undefined {
  try {
    return loginSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return undefined;
  }
}

function decodeClaims({ tokens }: Login) {
  const payload = Buffer.from(tokens.access_token.split(".")[1] ?? "", "base64url");
  return claimsSchema.parse(tryParseJson(payload.toString()));
}

/** Identifies the login across refreshes. The account id is not enough, since a whole workspace shares it. */
export function readLoginOwner(path: string): string | undefined {
  const login = readLogin(path);
  return login && `${login.tokens.account_id} ${decodeClaims(login).sub ?? ""}`;
}

/** A refresh token works only once. So one run refreshes, while all others, in any process, wait and reread the file. */
export async function readLoginCredential(
  path: string,
  env: EnvVars,
  refused?: Credential,
): Promise<Credential | ExpiredLogin> {
  const isStale = (login: Login) =>
    login.tokens.access_token === refused?.secret ||
    (decodeClaims(login).exp ?? Infinity) * 1000 < Date.now() + EXPIRY_MARGIN_MS;

  let login: Login | ExpiredLogin | undefined = readLogin(path);
  if (login && isStale(login)) {
    const file = await realpath(path);
    const lock = `${file}.lock`;
    const error = await acquireLock(lock).catch(errorMessage);
    if (error) return { expired: `The worker must be able to write to the login's folder. ${error}` };
    try {
      login = readLogin(file);
      if (login && isStale(login)) login = await refresh(login, file, lock, env);
    } finally {
      await rm(lock, { recursive: true, force: true });
    }
  }
  if (!login) return { expired: "The file cannot be read, or holds no ChatGPT login." };
  if (!("tokens" in login)) return login;
  const { access_token: secret, account_id: account } = login.tokens;
  return { secret, headers: { authorization: `Bearer ${secret}`, "chatgpt-account-id": account } };
}

/** Taking the lock also proves that the new login can be saved, before the old one is used up. */
async function acquireLock(lock: string): Promise<void> {
  while (!(await tryMkdir(lock))) {
    const since = (await stat(lock).catch(() => undefined))?.mtimeMs ?? Date.now();
    // Only one waiter can create this folder. Creating it also updates the lock's time.
    const isAbandoned = since < Date.now() - STALE_LOCK_MS;
    if (isAbandoned && (await tryMkdir(join(lock, `after-${since}`)).catch(() => false))) return;
    await setTimeout(50);
  }
}

/** False if the folder already exists. */
async function tryMkdir(folder: string): Promise<boolean> {
  try {
    await mkdir(folder, { mode: 0o700 });
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw error;
  }
}

/** Stopping a run does not abort this: a new login that was issued but not saved is lost. */
async function refresh(old: Login, file: string, lock: string, env: EnvVars): Promise<Login | ExpiredLogin> {
  const { refresh_token, id_token } = old.tokens;
  const grant = { client_id: CLIENT_ID, grant_type: "refresh_token", refresh_token };
  const request = {
    url: new URL(env.CODEX_REFRESH_TOKEN_URL_OVERRIDE || REFRESH_URL),
    headers: { "content-type": "application/json" },
    body: Buffer.from(JSON.stringify(grant)),
    signal: AbortSignal.timeout(REFRESH_TIMEOUT_MS),
  };
  const { status, body } = await post(request, env);
  const fresh = refreshedSchema.safeParse(tryParseJson(await readStart(body, 2 ** 16))).data;
  if (status === 400 || status === 401) return { expired: `The renewal was answered with ${status}.` };
  if (!fresh) throw new Error(`the renewal of the login was answered with ${status} and no token`);

  const tokens = {
    ...old.tokens,
    access_token: fresh.access_token,
    refresh_token: fresh.refresh_token ?? refresh_token,
    id_token: fresh.id_token ?? id_token,
  };
  const login = { ...old, tokens, last_refresh: new Date().toISOString() };
  await writeFile(join(lock, "auth.json"), JSON.stringify(login, undefined, 2), { mode: 0o600, flush: true });
  await rename(join(lock, "auth.json"), file);
  return login;
}
