import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { listenOnLoopback } from "../network/free-port.ts";
import type { HostFinder } from "../network/allow-list.ts";
import type { EnvVars } from "../contract.ts";

export const GO_VARIABLES = ["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"] as const;

/** Every variable that names a registry, for a harness that passes on only the variables that it is told to. */
export const REGISTRY_VARIABLES = [
  "npm_config_registry",
  "npm_config_globalconfig",
  "COREPACK_NPM_REGISTRY",
  "COREPACK_INTEGRITY_KEYS",
  "pnpm_config_registry",
  "YARN_REGISTRY",
  "YARN_NPM_REGISTRY_SERVER",
  "YARN_UNSAFE_HTTP_WHITELIST",
  "NPM_CONFIG_REGISTRY",
  "JSR_URL",
  "PIP_INDEX_URL",
  "PIP_EXTRA_INDEX_URL",
  "PIP_TRUSTED_HOST",
  "UV_DEFAULT_INDEX",
  "UV_INDEX",
  ...GO_VARIABLES,
] as const;

export const SECRET_VARIABLE = /AUTH|TOKEN|PASSWORD|SECRET|KEY/i;

type Variable = (typeof REGISTRY_VARIABLES)[number];

/** As Maven's settings have it. */
export interface Mirror {
  id: string;
  mirrorOf: string;
  url: string;
}

/** None of this holds credentials. */
export interface Registries {
  /** Entries for the allow-list. */
  allow: string[];
  /** For hosts that a registry names only on request. The request is made when a client needs them. */
  hostFinders?: HostFinder[];
  /** Variables that point package managers at them. */
  env: Record<string, string>;
  files?: SettingsFile[];
  /** Present if there is a Java. Its settings hold the proxy's port, so they are written for each launch. */
  java?: { mirrors: Mirror[] };
}

/** By its path in the sandbox, with the variable that must point to it, if any. */
export interface SettingsFile {
  target: string;
  text: string;
  variable?: Variable;
}

/** Looks when a client first asks for a host that is not on the list, and again only if that failed. */
export function findOnce(find: () => Promise<string[]>): () => Promise<string[]> {
  let finding: Promise<string[]> | undefined;
  return () =>
    (finding ??= find()).catch(() => {
      finding = undefined;
      return [];
    });
}

/** For a tool that cannot print its default. It is given a proxy that forwards nothing, and notes the first host. */
export async function findRequestedHost(
  run: (proxy: string) => Promise<unknown>,
  isClient: (userAgent?: string) => boolean = () => true,
): Promise<URL[]> {
  const requested: string[] = [];
  const proxy = createServer().on("connect", ({ url, headers }, client) => {
    if (isClient(headers["user-agent"])) requested.push(`https://${url}/`);
    client.destroy();
  });
  await run(`http://127.0.0.1:${await listenOnLoopback(proxy)}`).finally(() => proxy.close());
  return parseUrls(requested.slice(0, 1));
}

/** Empty if the package manager is missing or broken, or would first have to be downloaded. */
export async function runTool(hostEnv: EnvVars, program: string, args: string[]): Promise<string> {
  // From Node 22 on, npm would leave its compile cache in the user's temporary folder.
  const env = {
    ...hostEnv,
    COREPACK_ENABLE_NETWORK: "0",
    GOTOOLCHAIN: "local",
    NODE_DISABLE_COMPILE_CACHE: "1",
  };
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
