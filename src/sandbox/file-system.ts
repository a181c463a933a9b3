// The calls here are synchronous: there are dozens for each launch, and a promise costs more than any of them.
import { existsSync, readdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import type { EnvVars, Mount } from "./contract.ts";
import { expand, findCondaInstallation } from "./installations.ts";
import { NODE } from "./variables.ts";

export const USER_ID = "1000";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/** Google's package of Chrome puts only a link in /usr. */
const CHROME = "/opt/google/chrome";

/** What compilers, loaders and TLS need. The rest of /etc may hold keys: see packaged-settings.ts. */
const ETC = [
  "alternatives",
  "ca-certificates",
  "crypto-policies",
  "fonts",
  "ld.so.cache",
  "localtime",
  "mime.types",
  "os-release",
  "pki/ca-trust",
  "pki/tls/cert.pem",
  "pki/tls/certs",
  "protocols",
  "services",
  "ssl/cert.pem",
  "ssl/certs",
  "ssl/openssl.cnf",
];
const LANGUAGE_IN_ETC = /^(java(-.*)?|perl|php|python3[\d.]*)$/;
const NODE_PREFIX = dirname(dirname(NODE));

export function contains(folder: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(folder, path));
}

/** The host's paths that every process may read, each under its own name. */
export function findSystemPaths(): string[] {
  const etc = [...ETC, ...readdirSync("/etc").filter((name) => LANGUAGE_IN_ETC.test(name))];
  // Not Node's whole prefix: for ~/bin/node, that would be the operator's home.
  const node = findCondaInstallation(NODE, homedir())?.paths ?? [
    dirname(NODE),
    join(NODE_PREFIX, "lib/node_modules"),
    join(NODE_PREFIX, "include/node"),
  ];
  return [
    ...SYSTEM,
    CHROME,
    ...etc.map((name) => join("/etc", name)),
    ...node.filter((path) => !SYSTEM.some((folder) => contains(folder, path))),
  ].filter((path) => existsSync(path));
}

/** From /etc, an internal launch gets only what is needed to find programs and their libraries. */
export function isNeededInternally(path: string): boolean {
  if (path === CHROME) return false;
  return !path.startsWith("/etc/") || path === "/etc/ld.so.cache" || path === "/etc/alternatives";
}

/** Settings that may hold tokens, and may lie among the system's folders. */
export function findSecretSettings(hostEnv: EnvVars): string[] {
  const prefixes = [NODE_PREFIX, "/usr", "/usr/local", hostEnv.npm_config_prefix, hostEnv.NPM_CONFIG_PREFIX];
  return [
    ...prefixes.map((prefix) => prefix && join(prefix, "etc/npmrc")),
    hostEnv.HOME && join(hostEnv.HOME, ".npmrc"),
    hostEnv.npm_config_globalconfig,
    hostEnv.NPM_CONFIG_GLOBALCONFIG,
    ...(findCondaInstallation(NODE, homedir())?.hidden ?? []),
    ...expand("/etc", "java*/management/jmxremote.password"),
  ].flatMap((path) => path || []);
}

/** Files of /etc that describe the sandbox, where the host's own would describe the host. */
export function writeEtcFiles(scratch: string, home: string): Mount[] {
  const files = {
    passwd: `coppice:x:${USER_ID}:${USER_ID}:Coppice:${home}:/bin/sh\n`,
    group: `coppice:x:${USER_ID}:\n`,
    hosts: "127.0.0.1 localhost coppice\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
  };
  return Object.entries(files).map(([name, text]) => {
    writeFileSync(join(scratch, name), text);
    return { source: join(scratch, name), target: join("/etc", name) };
  });
}

/**
 * Outer mounts come first, each followed by the masks for the paths hidden in it. So an explicit mount can be inside a
 * hidden folder, as a worktree is inside Coppice's home.
 */
export function buildMountArguments(mounts: Mount[], hidden: string[], scratch: string): string[] {
  const emptyFile = (path: string) => {
    // Maven refuses to start with a file of settings that has nothing in it.
    const [name, text] = basename(path) === "settings.xml" ? ["empty.xml", "<settings/>"] : ["empty", ""];
    writeFileSync(join(scratch, name), text);
    return join(scratch, name);
  };
  const hiddenPaths = hidden.flatMap(resolveHidden);
  const outerFirst = mounts.toSorted((a, b) => a.target.length - b.target.length);

  return outerFirst.flatMap(({ source, target, writable }) => {
    const real = realpathSync.native(source);
    // Most systems link /bin and /lib into /usr, and a link costs far less than a mount.
    if (source === target && SYSTEM.includes(source) && real.startsWith("/usr/")) {
      return ["--symlink", relative(dirname(target), real), target];
    }
    const inside = hiddenPaths.filter(({ path }) => contains(real, path));
    const masks = inside
      .filter(({ path }) => !inside.some((other) => other.path !== path && contains(other.path, path)))
      .flatMap(({ path, isFolder }) => [
        ...(isFolder ? ["--tmpfs"] : ["--ro-bind", emptyFile(path)]),
        join(target, relative(real, path)),
      ]);
    return [writable ? "--bind" : "--ro-bind", real, target, ...masks];
  });
}

function resolveHidden(path: string): { path: string; isFolder: boolean }[] {
  try {
    if (!existsSync(path)) return [];
    return [{ path: realpathSync.native(path), isFolder: statSync(path).isDirectory() }];
  } catch {
    // What we cannot reach, a process with our rights cannot reach either.
    return [];
  }
}
