import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { HostFinder } from "../network/allow-list.ts";
import type { EnvVars } from "../contract.ts";

export const GO_VARIABLES = ["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"] as const;

/** Every variable that names a registry, for a harness that passes on only the variables that it is told to. */
export const REGISTRY_VARIABLES = [
  "npm_config_registry",
  "npm_config_globalconfig",
  "COREPACK_NPM_REGISTRY",
  "pnpm_config_registry",
  "YARN_REGISTRY",
  "YARN_NPM_REGISTRY_SERVER",
  "YARN_UNSAFE_HTTP_WHITELIST",
  "PIP_INDEX_URL",
  "PIP_EXTRA_INDEX_URL",
  "PIP_TRUSTED_HOST",
  "UV_DEFAULT_INDEX",
  "UV_INDEX",
  ...GO_VARIABLES,
] as const;

type Variable = (typeof REGISTRY_VARIABLES)[number];

/** None of this holds credentials. */
export interface Registries {
  /** Entries for the allow-list. */
  allow: string[];
  /** For hosts that a registry names only on request. The request is made when a client needs them. */
  hostFinders?: HostFinder[];
  /** Variables that point package managers at them. */
  env: Record<string, string>;
  /** Settings files, by their path in the sandbox, with the variable that must point to each, if any. */
  files?: { target: string; text: string; variable?: Variable }[];
}

/** Empty if the package manager is missing or broken, or would first have to be downloaded. */
export async function runTool(hostEnv: EnvVars, program: string, args: string[]): Promise<string> {
  const env = { ...hostEnv, COREPACK_ENABLE_NETWORK: "0", GOTOOLCHAIN: "local" };
  try {
    return (await promisify(execFile)(program, args, { env, cwd: "/", timeout: 30_000 })).stdout.trim();
  } catch {
    return "";
  }
}

export const readSettings = (file: string) => readFile(file, "utf8").catch(() => "");

/** Without user, password and query. */
export function parseUrls(texts: (string | undefined)[]): URL[] {
  return texts
    .flatMap((text) => (text && /^https?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : []))
    .map((url) => new URL(url.origin + url.pathname));
}

export function toAllowEntry(url: URL): string {
  return `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
}

export const omitEmpty = (all: Partial<Record<Variable, string>>): Record<string, string> =>
  Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])));
