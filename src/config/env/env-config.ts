import { statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { z } from "zod";
import { trimmed } from "../schema/builders.ts";
import { tryOrUndefined, ConfigError } from "../../text/errors.ts";
import { readCredentials } from "./credentials.ts";
import { parseEnvFile } from "./env-file.ts";
import { readIfPresent } from "../read/file.ts";
import { loadAppFile } from "./app-file.ts";

type Variables = Record<string, string | undefined>;

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;

const HOST = "an address or a host name without a port, such as 127.0.0.1 or 0.0.0.0";
const PORT = "a number from 0 to 65535, such as 3000 (0 picks a free port)";
const API = "an http or https URL with no user or query, such as https://github.example.com/api/v3";
const PUBLIC = "an http or https address with no path, such as https://coppice.example.com";
const RELAY = "the http or https address of a smee channel";
const REDIS = "a URL such as redis://host:6379, rediss://host:6380 or unix:///run/redis.sock";

const urlLike = (pattern: RegExp, expected: string) =>
  trimmed.refine((url) => pattern.test(url) && URL.canParse(url), expected);
const variablesSchema = z.object({
  HOST: trimmed.regex(/^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*(%\w+)?)$/i, HOST).default("127.0.0.1"),
  PORT: trimmed.regex(/^\d+$/, PORT).transform(Number).pipe(z.number(PORT).max(65535, PORT)).default(3000),
  LOG_LEVEL: trimmed
    .toLowerCase()
    .pipe(z.enum(LOG_LEVELS, `one of ${LOG_LEVELS.join(", ")}`))
    .default("info"),
  GITHUB_API_URL: urlLike(/^https?:\/\/[^\s@?#/][^\s@?#]*$/i, API)
    .transform((url) => url.replace(/\/+$/, ""))
    .default("https://api.github.com"),
  REDIS_URL: urlLike(/^(rediss?:\/\/[^/]|unix:\/\/\/.)/, REDIS).optional(),
  PUBLIC_URL: urlLike(/^https?:\/\/[^\s@?#/]+\/?$/i, PUBLIC)
    .transform((url) => new URL(url).origin)
    .optional(),
  WEBHOOK_PROXY_URL: urlLike(/^https?:\/\/[^\s@]+$/i, RELAY).optional(),
});

export type EnvConfig = ReturnType<typeof readEnvConfig>;

/** Throws a ConfigError that names every wrong variable, and never shows a value. */
export function readEnvConfig(env: Variables = process.env, cwd = process.cwd()) {
  const envFile = resolve(cwd, ".env");
  // Python projects often keep a virtual environment under this name.
  const isFolder = tryOrUndefined(() => statSync(envFile).isDirectory());
  const envText = isFolder ? undefined : readIfPresent(envFile);
  const { variables: fromFile, sources } = parseEnvFile(envText ?? "", envFile);
  const variables: Record<string, string> = {};
  for (const [name, value] of [...Object.entries(fromFile), ...Object.entries(env)]) {
    if (value?.trim()) variables[name] = value;
  }
  const home = findHome(variables, cwd);
  loadAppFile(variables, home);

  const { data, error } = variablesSchema.safeParse(variables);
  const keyFile = variables.PRIVATE_KEY_PATH && resolvePath(variables.PRIVATE_KEY_PATH, variables, cwd);
  const { app, problems } = readCredentials(variables, keyFile);
  for (const { path, message } of error?.issues ?? []) problems.set(path.join("."), `must be ${message}.`);
  for (const [name, { problem }] of sources) {
    if (env[name]?.trim()) sources.delete(name);
    else if (problem) problems.set(name, problem);
  }
  if (!data || problems.size > 0) {
    const locate = (name: string) => (sources.has(name) ? `${envFile}:${sources.get(name)?.line}: ` : "");
    const sorted = [...problems].toSorted(([one], [other]) => one.localeCompare(other));
    throw new ConfigError(sorted.map(([name, problem]) => `${locate(name)}${name} ${problem}`));
  }

  const { GITHUB_CLIENT_ID: id, GITHUB_CLIENT_SECRET: secret } = variables;
  return {
    home,
    host: data.HOST,
    port: data.PORT,
    logLevel: data.LOG_LEVEL,
    apiUrl: data.GITHUB_API_URL,
    redisUrl: data.REDIS_URL,
    publicUrl: data.PUBLIC_URL,
    /** The smee channel that relays webhooks. */
    relay: data.WEBHOOK_PROXY_URL,
    webhookSecret: variables.WEBHOOK_SECRET,
    /** The App's OAuth client, for signing in to the dashboard. */
    client: id && secret ? { id: id.trim(), secret: secret.trim() } : undefined,
    app,
    /** Absolute paths of the files that secrets came from, which no sandbox may see. */
    secretFiles: [...(envText === undefined ? [] : [envFile]), ...(keyFile ? [keyFile] : [])],
    /** The process's variables over those of `.env`, without the empty ones. */
    variables,
  };
}

/** No shell has expanded a `~` that comes from `.env`. */
const resolvePath = (path: string, { HOME }: Variables, cwd: string) =>
  resolve(
    cwd,
    path.replace(/^~(?=\/|$)/, () => HOME || homedir()),
  );

export function findHome(variables: Variables, cwd = process.cwd()): string {
  const { COPPICE_HOME, XDG_DATA_HOME } = variables;
  if (COPPICE_HOME) return resolvePath(COPPICE_HOME, variables, cwd);
  // The XDG specification says to ignore a relative path.
  if (XDG_DATA_HOME && isAbsolute(XDG_DATA_HOME)) return join(XDG_DATA_HOME, "coppice");
  return resolvePath("~/.local/share/coppice", variables, cwd);
}
