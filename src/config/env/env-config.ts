import { statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { z } from "zod";
import { readCredentials, type AppCredentials } from "./credentials.ts";
import { parseEnvFile } from "./env-file.ts";
import { ConfigError } from "../../text/errors.ts";
import { readIfPresent } from "../read/file.ts";
import { loadAppFile } from "./app-file.ts";

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;

const HOST = "an address or a host name without a port, such as 127.0.0.1 or 0.0.0.0";
const PORT = "a number from 0 to 65535, such as 3000 (0 picks a free port)";
const API = "an http or https URL with no user or query, such as https://github.example.com/api/v3";
const PUBLIC = "an http or https address with no path, such as https://coppice.example.com";
const RELAY = "the http or https address of a smee channel";
const REDIS = "a URL such as redis://host:6379, rediss://host:6380 or unix:///run/redis.sock";

const trimmed = z.string().trim();
const variablesSchema = z.object({
  HOST: trimmed.regex(/^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*(%\w+)?)$/i, HOST).default("127.0.0.1"),
  PORT: trimmed.regex(/^\d+$/, PORT).transform(Number).pipe(z.number(PORT).max(65535, PORT)).default(3000),
  LOG_LEVEL: trimmed
    .toLowerCase()
    .pipe(z.enum(LOG_LEVELS, `one of ${LOG_LEVELS.join(", ")}`))
    .default("info"),
  GITHUB_API_URL: trimmed
    .refine((url) => /^https?:\/\/[^\s@?#/][^\s@?#]*$/i.test(url) && URL.canParse(url), API)
    .transform((url) => url.replace(/\/+$/, ""))
    .default("https://api.github.com"),
  REDIS_URL: trimmed
    .refine((url) => /^(rediss?:\/\/[^/]|unix:\/\/\/.)/.test(url) && URL.canParse(url), REDIS)
    .optional(),
  PUBLIC_URL: trimmed
    .refine((url) => /^https?:\/\/[^\s@?#/]+\/?$/i.test(url) && URL.canParse(url), PUBLIC)
    .transform((url) => new URL(url).origin)
    .optional(),
  WEBHOOK_PROXY_URL: trimmed
    .refine((url) => /^https?:\/\/[^\s@]+$/i.test(url) && URL.canParse(url), RELAY)
    .optional(),
});

export interface EnvConfig {
  home: string;
  host: string;
  port: number;
  logLevel: (typeof LOG_LEVELS)[number];
  apiUrl: string;
  redisUrl?: string;
  publicUrl?: string;
  /** A smee channel that webhooks come by. */
  relay?: string;
  webhookSecret?: string;
  /** For signing people in. */
  client?: { id: string; secret: string };
  app?: AppCredentials;
  /** Absolute paths of the files that secrets came from, which no sandbox may see. */
  secretFiles: string[];
  /** The given variables over those of `.env`, without the empty ones. */
  variables: Record<string, string>;
}

/** Throws a ConfigError that names every variable that is wrong, and never its value. */
export function readEnvConfig(env: Record<string, string | undefined>, cwd: string): EnvConfig {
  const envFile = resolve(cwd, ".env");
  // Python projects often keep a virtual environment under this name.
  const envText = isFolder(envFile) ? undefined : readIfPresent(envFile);
  const file = parseEnvFile(envText ?? "");
  const variables: Record<string, string> = {};
  for (const [name, value] of [...Object.entries(file.variables), ...Object.entries(env)]) {
    if (value?.trim()) variables[name] = value;
  }
  const home = findHome(variables, cwd);
  loadAppFile(variables, home);

  const settings = variablesSchema.safeParse(variables);
  const keyPath = variables.PRIVATE_KEY_PATH && expandTilde(variables.PRIVATE_KEY_PATH, variables);
  const { app, keyFile, problems } = readCredentials({ ...variables, PRIVATE_KEY_PATH: keyPath ?? "" }, cwd);
  const isFromFile = (name: string) => file.lines.has(name) && !env[name]?.trim();
  const doubts = [...file.doubts].filter(([name]) => isFromFile(name));
  if (!settings.success || problems.length > 0 || doubts.length > 0) {
    const wrong = settings.error?.issues.map(({ path, message }) => `${path.join(".")} must be ${message}.`);
    // Every problem starts with the name of its variable.
    const nameIn = (problem: string) => problem.slice(0, problem.indexOf(" "));
    const others = [...(wrong ?? []), ...problems].filter(
      (one) => !doubts.some(([name]) => name === nameIn(one)),
    );
    throw new ConfigError(
      [...doubts.map((doubt) => doubt.join(" ")), ...others].map((problem) =>
        isFromFile(nameIn(problem)) ? `${envFile}:${file.lines.get(nameIn(problem))}: ${problem}` : problem,
      ),
    );
  }

  const { GITHUB_CLIENT_ID: id, GITHUB_CLIENT_SECRET: secret } = variables;
  return {
    home,
    host: settings.data.HOST,
    port: settings.data.PORT,
    logLevel: settings.data.LOG_LEVEL,
    apiUrl: settings.data.GITHUB_API_URL,
    redisUrl: settings.data.REDIS_URL,
    publicUrl: settings.data.PUBLIC_URL,
    relay: settings.data.WEBHOOK_PROXY_URL,
    webhookSecret: variables.WEBHOOK_SECRET,
    client: id && secret ? { id: id.trim(), secret: secret.trim() } : undefined,
    app,
    secretFiles: [...(envText === undefined ? [] : [envFile]), ...(keyFile ? [keyFile] : [])],
    variables,
  };
}

/** No shell has expanded a `~` that comes from `.env`. */
function expandTilde(path: string, { HOME }: Record<string, string>): string {
  return path.replace(/^~(?=\/|$)/, () => HOME ?? homedir());
}

function findHome(variables: Record<string, string>, cwd: string): string {
  const { COPPICE_HOME, XDG_DATA_HOME } = variables;
  if (COPPICE_HOME) return resolve(cwd, expandTilde(COPPICE_HOME, variables));
  // The XDG specification says to ignore a relative path.
  if (XDG_DATA_HOME && isAbsolute(XDG_DATA_HOME)) return join(XDG_DATA_HOME, "coppice");
  return resolve(cwd, expandTilde("~/.local/share/coppice", variables));
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
