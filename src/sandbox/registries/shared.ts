import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { HostFinder } from "../network/allow-list.ts";
import type { EnvVars } from "../contract.ts";

/** All by which a sandbox can learn of a registry, for a harness that passes on only the variables that it is told to. */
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
  "GOPROXY",
  "GOSUMDB",
  "GONOSUMDB",
] as const;

type Variable = (typeof REGISTRY_VARIABLES)[number];

/** None of this holds credentials. */
export interface Registries {
  /** Entries for the allow-list. */
  allow: string[];
  /** Entries that a registry names only when it is asked, which is done for the client that wants them. */
  hostFinders?: HostFinder[];
  /** Variables that point package managers at them. */
  env: Record<string, string>;
  /** Settings that no variable can hold, by their path in the sandbox, with any variable that has to name the file. */
  files?: { target: string; text: string; variable?: Variable }[];
}

/** A package manager that is missing or broken has no registry. One that would first have to be downloaded is missing. */
export async function runTool(host: EnvVars, program: string, args: string[]): Promise<string> {
  const env = { ...host, COREPACK_ENABLE_NETWORK: "0", GOTOOLCHAIN: "local" };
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

/** Leaves out the variables that have no value. */
export const omitEmpty = (all: Partial<Record<Variable, string>>): Record<string, string> =>
  Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])));
