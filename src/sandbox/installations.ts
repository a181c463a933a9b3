// The calls here are synchronous, and few are made after the sandbox is opened.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { tryOrUndefined } from "../text/errors.ts";

export const joinEach = (folder: string, ...names: string[]) => names.map((name) => join(folder, name));
export const listFolder = (folder: string) => tryOrUndefined(() => readdirSync(folder)) ?? [];
export const resolveLinks = (path: string) => (existsSync(path) ? realpathSync(path) : path);

/**
 * How to know the folder of an installation, and what its programs need of it besides `bin`. Never the whole folder,
 * because that is also where the operator's settings go. A `*` stands for the rest of a name.
 */
const LAYOUTS: [marker: string, ...parts: string[]][] = [
  ["lib/node_modules", "lib", "include"],
  ["lib/cli.js", "lib", "package.json"],
  ["pkg/tool", "pkg", "src", "lib", "go.env", "VERSION"],
  ["lib/rustlib", "lib", "libexec"],
  ["lib/python*/os.py", "lib", "include"],
  ["pyvenv.cfg", "lib", "lib64", "pyvenv.cfg"],
  ["lib/ruby", "lib", "include"],
  ["lib/libjava.so", "lib", "conf", "include", "jmods", "release"],
  ["jre/lib", "lib", "jre", "include", "release"],
  ["bin/m2.conf", "lib", "boot", "conf/logging"],
  ["lib/gradle-*", "lib"],
  ["share/cmake-*", "share/cmake-*"],
];

/** Not `envs`, `pkgs`, `conda-meta`, `var`, `.condarc` or the rest of `etc`, which hold tokens and data. */
const CONDA_PARTS = [
  ["bin", "sbin", "lib", "lib64", "libexec", "include", "share", "opt", "go", "ssl", "fonts", "etc/fonts"],
  ["conf", "jmods", "x86_64-conda*", "aarch64-conda*"],
].flat();

/** Settings within an installation, which may hold credentials. */
const SETTINGS = [
  ["pip.conf", "etc/npmrc", "lib/node_modules/npm/npmrc", "ssl/private"],
  ["conf/settings.xml", "opt/maven/conf/settings.xml", "conf/management/jmxremote.password"],
  ["share/gradle-*/init.d", "share/gradle-*/gradle.properties"],
].flat();

/** The paths under `folder` that fit the pattern. */
export function expand(folder: string, pattern: string): string[] {
  const [first = "", ...rest] = pattern.split("/");
  const names = first.endsWith("*")
    ? listFolder(folder).filter((name) => name.startsWith(first.slice(0, -1)))
    : [first].filter((name) => existsSync(join(folder, name)));
  const paths = joinEach(folder, ...names);
  return rest.length === 0 ? paths : paths.flatMap((path) => expand(path, rest.join("/")));
}

const expandAll = (folder: string, patterns: string[]) => patterns.flatMap((it) => expand(folder, it));

/** The home and `~/.local` can look like an installation, but they hold much else. */
function isDedicated(prefix: string, home: string): boolean {
  return (
    !`${resolveLinks(home)}/`.startsWith(join(prefix, "/")) && prefix !== resolveLinks(join(home, ".local"))
  );
}

function findCondaPrefix(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, "conda-meta")) ? folder : findCondaPrefix(folder);
}

export interface Installation {
  paths: string[];
  hidden: string[];
}

export const findSettings = (prefix: string) => expandAll(prefix, SETTINGS);

/** The programs of a conda prefix share its libraries, so each needs all of it. */
export function findCondaInstallation(real: string, home = "/nonexistent"): Installation | undefined {
  const prefix = findCondaPrefix(real);
  if (prefix === undefined || !isDedicated(prefix, home)) return undefined;
  return { paths: expandAll(prefix, CONDA_PARTS), hidden: findSettings(prefix) };
}

/** What the program with this real path needs, if its installation has a known layout. */
export function findInstallation(real: string, home = "/nonexistent"): Installation | undefined {
  const prefix = dirname(dirname(real));
  if (basename(dirname(real)) !== "bin" || !isDedicated(prefix, home)) return undefined;
  const parts = LAYOUTS.flatMap(([marker, ...needed]) => (expand(prefix, marker).length > 0 ? needed : []));
  if (parts.length === 0) return undefined;
  return { paths: expandAll(prefix, ["bin", ...parts]), hidden: findSettings(prefix) };
}
