// The calls here are synchronous, and made once, as the sandbox is opened.
import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { EnvVars } from "./contract.ts";
import { contains } from "./file-system.ts";
import { getNodeModules } from "./program.ts";
import { pickVariables } from "./variables.ts";

/** The parts of toolchains outside the system's folders that the sandbox needs. */
interface Toolchains {
  /** Mounted read-only, at the same path. */
  paths: string[];
  /** Maps a program on PATH to its real file. Its folder is not mounted, because it may hold anything. */
  links: Map<string, string>;
  /** Settings within `paths`, which may hold credentials. */
  hidden: string[];
}

const PROGRAMS = [
  ["node", "npm", "npx", "corepack", "pnpm", "pnpx", "yarn"],
  ["python3", "python", "uv", "uvx"],
  ["cargo", "rustc", "rustdoc", "rustup", "go", "gofmt", "make"],
].flat();
const SINGLE_FILE_PROGRAMS = /^(node|pnpm|uvx?|rustup|make)$/;

const joinEach = (folder: string, ...names: string[]) => names.map((name) => join(folder, name));
const listFolder = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
const resolveLinks = (path: string) => (existsSync(path) ? realpathSync(path) : path);

function isBinary(file: string): boolean {
  const start = Buffer.alloc(4);
  const descriptor = openSync(file, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString("latin1") === "\x7FELF";
}

/** These tell tools where they are installed. Otherwise they would look in the sandbox's home. */
export function findToolchainVariables(hostEnv: EnvVars): Record<string, string> {
  const { HOME = "/nonexistent", XDG_DATA_HOME = join(HOME, ".local/share") } = hostEnv;
  const folders = {
    RUSTUP_HOME: hostEnv.RUSTUP_HOME ?? join(HOME, ".rustup"),
    UV_PYTHON_INSTALL_DIR: hostEnv.UV_PYTHON_INSTALL_DIR ?? join(XDG_DATA_HOME, "uv/python"),
  };
  const existing = Object.entries(folders).filter(([, folder]) => existsSync(folder));
  return {
    ...Object.fromEntries(existing),
    ...pickVariables(hostEnv, ["PYENV_VERSION", "RUSTUP_TOOLCHAIN"]),
  };
}

/**
 * The paths that a program needs, by the layout of its installation. Empty for an unknown layout, because a partly
 * mounted program would hide the system's working one.
 */
function findRequiredPaths(found: string, real: string, hostEnv: EnvVars): string[] {
  const { HOME = "/" } = hostEnv;
  const [folder, root, prefix] = [dirname(found), dirname(dirname(found)), dirname(dirname(real))];
  const has = (path: string) => existsSync(join(prefix, path));
  const isDedicated = !contains(prefix, resolveLinks(HOME)) && prefix !== resolveLinks(join(HOME, ".local"));

  if (basename(folder) === "shims" && existsSync(join(root, "versions")))
    return joinEach(root, "bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions");
  if (folder === join(hostEnv.CARGO_HOME ?? join(HOME, ".cargo"), "bin")) return [folder];
  const pnpm = hostEnv.PNPM_HOME ?? join(HOME, ".local/share/pnpm");
  if (contains(pnpm, found)) return [real, ...joinEach(pnpm, ".tools", "global", "nodejs")];
  const modules = getNodeModules(real);
  if (modules) return [modules];
  if (isDedicated && basename(dirname(real)) === "bin") {
    const name = basename(real);
    if (name === "node" && has("lib/node_modules")) return joinEach(prefix, "bin", "lib", "include");
    if (name === "yarn" && has("lib/cli.js")) return joinEach(prefix, "bin", "lib", "package.json");
    if (name.startsWith("go") && has("pkg/tool"))
      return joinEach(prefix, "bin", "pkg", "src", "lib", "go.env", "VERSION");
    if (/^(cargo|rust)/.test(name) && has("lib/rustlib")) return joinEach(prefix, "bin", "lib", "libexec");
    if (name.startsWith("python") && listFolder(join(prefix, "lib")).some((lib) => has(`lib/${lib}/os.py`)))
      return joinEach(prefix, "bin", "lib", "include");
  }
  return SINGLE_FILE_PROGRAMS.test(basename(real)) && isBinary(real) ? [real] : [];
}

/** Uses only the worker's PATH and the tools' variables. It runs nothing. */
export function findToolchains(
  hostEnv: EnvVars,
  path: string[],
  isShared: (path: string) => boolean,
  hiddenPaths: string[],
): Toolchains {
  const canExpose = (part: string) =>
    existsSync(part) &&
    !contains(realpathSync(part), resolveLinks(hostEnv.HOME ?? "/")) &&
    !hiddenPaths.some(
      (hidden) => contains(hidden, part) || contains(resolveLinks(hidden), realpathSync(part)),
    );
  const { RUSTUP_HOME, UV_PYTHON_INSTALL_DIR } = findToolchainVariables(hostEnv);
  const parts = [
    ...(RUSTUP_HOME ? joinEach(RUSTUP_HOME, "toolchains", "update-hashes", "settings.toml") : []),
    ...(UV_PYTHON_INSTALL_DIR ? [UV_PYTHON_INSTALL_DIR] : []),
  ].filter(canExpose);
  const programs = new Map<string, string>();

  function addProgram(found: string): boolean {
    try {
      const real = realpathSync(found);
      if (isShared(found) && isShared(real)) return true;
      const required = isShared(real) ? [] : findRequiredPaths(found, real, hostEnv).filter(canExpose);
      if (required.length === 0 && !isShared(real)) return false;
      parts.push(...required);
      programs.set(found, real);
      return true;
    } catch {
      // It is not there, or we may not read it.
      return false;
    }
  }
  for (const name of PROGRAMS) path.some((folder) => addProgram(join(folder, name)));

  const paths = [...new Set(parts)].filter(
    (part) => !isShared(part) && !parts.some((other) => other !== part && contains(other, part)),
  );
  const isVisible = (file: string) => isShared(file) || paths.some((part) => contains(part, file));
  const installations = paths
    .filter((part) => basename(part) === "versions" || part === UV_PYTHON_INSTALL_DIR)
    .flatMap((part) => joinEach(part, ...listFolder(part)));
  const settings = [
    ...installations.flatMap((prefix) => joinEach(prefix, "pip.conf", "etc/npmrc")),
    ...paths.flatMap((part) => joinEach(part, "node_modules/npm/npmrc", "npm/npmrc", ".npmrc")),
  ];
  return {
    paths,
    links: new Map([...programs].filter(([found]) => !isVisible(found))),
    hidden: settings.filter((file) => existsSync(file)),
  };
}
