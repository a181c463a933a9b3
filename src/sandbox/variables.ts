import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { EnvVars } from "./contract.ts";

export const NODE = realpathSync(process.execPath);
export const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"];

/** Variables that name the certificates which this machine trusts. */
export const CERTIFICATE_VARIABLES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "GIT_SSL_CAINFO",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "DENO_CERT",
];

export const LOOPBACK_HOSTS = "localhost,127.0.0.1,::1";

/** Yarn 2 and later ignore the usual ones. */
export const YARN_PROXY_VARIABLES = ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];

const OWN_FOLDER = fileURLToPath(new URL(".", import.meta.url));

/** The links in `node_modules/.bin` lead to the packages beside it. */
export const widenMount = (mount: string) => mount.replace(/(?<=\/node_modules)\/\.bin\/?$/, "");

/**
 * The programs of `mounts`, then the host's PATH. When npm starts Coppice, it adds folders in `node_modules` to that,
 * whose programs a project must not find. So such a folder stays only if it is mounted and is not Coppice's own.
 */
export function buildSearchPath(hostEnv: EnvVars, mounts: string[]): string[] {
  const mounted = mounts.map((mount) => join(widenMount(mount), "/"));
  const isWanted = (folder: string) => {
    const project = /^(.*?\/)node_modules\//.exec(folder)?.[1];
    if (project === undefined) return true;
    return !OWN_FOLDER.startsWith(project) && mounted.some((mount) => folder.startsWith(mount));
  };
  const folders = [
    ...mounted
      .map((mount) => join(mount, basename(mount) === "node_modules" ? ".bin" : "bin"))
      .filter((folder) => existsSync(folder)),
    ...(hostEnv.PATH ?? "").split(":").filter(isWanted),
    dirname(NODE),
    ...SYSTEM_PATH,
  ];
  return [...new Set(folders)].filter((folder) => isAbsolute(folder));
}

export function buildBaseVariables(path: string[], home: string, temporary: string): Record<string, string> {
  return {
    PATH: path.join(":"),
    HOME: home,
    TMPDIR: temporary,
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    TERM: "dumb",
    CI: "true",
    GIT_TERMINAL_PROMPT: "0",
    npm_config_update_notifier: "false",
  };
}

/** For system tools that run on the host. */
export const getSystemEnv = () => ({ PATH: [...SYSTEM_PATH, process.env.PATH].filter(Boolean).join(":") });

export function pickVariables(hostEnv: EnvVars, names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (hostEnv[name] ? [[name, hostEnv[name]]] : [])));
}

export const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);
