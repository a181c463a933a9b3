// The calls here are synchronous, and made once, as the sandbox is opened.
import { closeSync, existsSync, lstatSync, openSync, readlinkSync, readSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { EnvVars } from "./contract.ts";
import { contains } from "./file-system.ts";
import {
  findCondaInstallation,
  findInstallation,
  findSettings,
  type Installation,
  joinEach,
  listFolder,
  resolveLinks,
} from "./installations.ts";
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
  ["bun", "bunx", "deno", "python3", "python", "uv", "uvx", "poetry"],
  ["cargo", "rustc", "rustdoc", "rustup", "go", "gofmt"],
  ["java", "javac", "jar", "javadoc", "keytool", "mvn", "gradle", "ruby", "gem", "bundle", "rake"],
  ["make", "cmake", "ctest", "cpack", "ninja", "just"],
].flat();
const SINGLE_FILE_PROGRAMS = /^(node|pnpm|bun|deno|uvx?|rustup|make|ninja|just)$/;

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

/** The programs of a version manager or a package manager lie among that manager's folders. */
function findManagedPaths(found: string, real: string, hostEnv: EnvVars): string[] | undefined {
  const { HOME = "/" } = hostEnv;
  const [folder, root] = [dirname(found), dirname(dirname(found))];
  if (basename(folder) === "shims" && existsSync(join(root, "versions")))
    return joinEach(root, "bin", "libexec", "plugins", "pyenv.d", "rbenv.d", "shims", "version", "versions");
  if (folder === join(hostEnv.CARGO_HOME ?? join(HOME, ".cargo"), "bin")) return [folder];
  const pnpm = hostEnv.PNPM_HOME ?? join(HOME, ".local/share/pnpm");
  if (contains(pnpm, found)) return [real, ...joinEach(pnpm, ".tools", "global", "nodejs")];
  const modules = getNodeModules(real);
  return modules ? [modules] : undefined;
}

/** Nothing for an unknown layout, because a partly mounted program would hide the system's working one. */
function findRequired(found: string, real: string, hostEnv: EnvVars): Installation | undefined {
  const managed = findManagedPaths(found, real, hostEnv);
  if (managed) return { paths: managed, hidden: [] };
  const installation = findCondaInstallation(real, hostEnv.HOME) ?? findInstallation(real, hostEnv.HOME);
  if (installation) return installation;
  return SINGLE_FILE_PROGRAMS.test(basename(real)) && isBinary(real)
    ? { paths: [real], hidden: [] }
    : undefined;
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
  const settings: string[] = [];

  function add(installation: Installation | undefined): boolean {
    const required = installation?.paths.filter(canExpose) ?? [];
    parts.push(...required);
    settings.push(...(installation?.hidden ?? []));
    return required.length > 0;
  }

  function addProgram(found: string): boolean {
    try {
      const real = realpathSync(found);
      if (!isShared(real) && !add(findRequired(found, real, hostEnv))) return false;
      // Maven's may hold passwords even where it is one of the system's programs.
      if (basename(real) === "mvn") settings.push(...findSettings(dirname(dirname(real))));
      programs.set(found, real);
      // The Python of a virtual environment, such as Poetry's, is a link to another installation.
      const python = join(dirname(real), "python");
      if (existsSync(join(dirname(real), "../pyvenv.cfg"))) addLinks(python);
      return true;
    } catch {
      // It is not there, or we may not read it.
      return false;
    }
  }
  function addLinks(link: string): void {
    if (!lstatSync(link).isSymbolicLink()) return;
    const next = resolve(dirname(link), readlinkSync(link));
    if (dirname(next) === dirname(link)) addLinks(next);
    else addProgram(next);
  }

  for (const folder of path.filter((it) => basename(it) === "bin" && existsSync(join(it, "../conda-meta")))) {
    add(findCondaInstallation(resolveLinks(folder), hostEnv.HOME));
  }
  for (const name of PROGRAMS) path.some((folder) => addProgram(join(folder, name)));

  const paths = [...new Set(parts)].filter(
    (part) => !isShared(part) && !parts.some((other) => other !== part && contains(other, part)),
  );
  const isVisible = (file: string) => isShared(file) || paths.some((part) => contains(part, file));
  const installations = paths
    .filter((part) => basename(part) === "versions" || part === UV_PYTHON_INSTALL_DIR)
    .flatMap((part) => joinEach(part, ...listFolder(part)));
  settings.push(
    ...installations.flatMap(findSettings),
    ...paths.flatMap((part) => joinEach(part, "node_modules/npm/npmrc", "npm/npmrc", ".npmrc")),
  );
  return {
    paths,
    links: new Map([...programs].filter(([found]) => !isVisible(found))),
    hidden: [...new Set(settings)].filter((file) => existsSync(file)),
  };
}
