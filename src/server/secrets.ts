import { readFile } from "node:fs/promises";
import { getSecretVariable } from "../agents/open-account.ts";
import type { EnvConfig } from "../config/env/env-config.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { getLoginFiles } from "./sandbox.ts";

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|AUTHORIZATION)$/i;
/** Anything shorter would turn up in files by chance. */
const MIN_SECRET_LENGTH = 12;

/** Splits a secret of several lines into its long parts, so that it is found however its lines are joined. */
function splitSecret(text: string): string[] {
  if (!/\n|\\n/.test(text.trim())) return [text.trim()];
  const parts = text.replaceAll("\\n", "\n").match(/[\w+/=.-]{60,}/g) ?? [];
  // The first line is the same in all keys of one type.
  if (parts.length > 0) return parts.length > 1 ? parts.slice(1, 40) : parts;
  return [text.trim(), text.trim().replaceAll(/\r?\n[ \t]*/g, "")];
}

/** The secrets that this process knows, each with a name that is safe to show. Files are read again each time. */
export async function readSecrets(
  { variables, app, redisUrl }: EnvConfig,
  config: ServerConfig,
): Promise<{ name: string; value: string }[]> {
  const harnesses = Object.values(config.harnesses);
  const named = harnesses.flatMap(({ secrets, accounts }) => [
    ...secrets,
    ...Object.values(accounts).map(getSecretVariable),
  ]);
  const configured = [
    ...harnesses.map(({ env }) => env),
    ...Object.values(config.mcp).map((server) => ("url" in server ? server.headers : server.env)),
  ];
  const read = (path: string) => readFile(path, "utf8").catch(() => "");
  const texts: [name: string, text: string | undefined][] = [
    ...[variables, ...configured]
      .flatMap((table) => Object.entries(table))
      .filter(([name]) => SECRET_NAME.test(name.replaceAll("-", "_")) || named.includes(name)),
    ["the App's private key", app?.privateKey],
    ["the password of REDIS_URL", redisUrl && new URL(redisUrl).password],
    ["the signing key", config.signing && (await read(config.signing.key))],
  ];
  for (const login of getLoginFiles(config)) {
    for (const [token] of (await read(login)).matchAll(/[\w.-]{60,}/g))
      texts.push(["an account's login", token]);
  }
  return texts.flatMap(([name, text = ""]) =>
    splitSecret(text.replace(/^Bearer /, ""))
      .filter(({ length }) => length >= MIN_SECRET_LENGTH)
      .map((value) => ({ name, value })),
  );
}
