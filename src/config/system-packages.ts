import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";

/** Only Redis has different package names on different systems. */
export type SystemPackage = "git" | "redis" | "bubblewrap" | "ripgrep";

interface Installer {
  program: string;
  install: string[];
  redis: string;
  /** Updates the package index, which is empty on a fresh system. */
  refresh?: string[];
  refusesRoot?: boolean;
}

/** The first one on PATH is used, so the system's own comes before Homebrew. */
const INSTALLERS: Installer[] = [
  { program: "apt-get", refresh: ["update"], install: ["install", "-y"], redis: "redis-server" },
  { program: "dnf", install: ["install", "-y"], redis: "valkey" },
  { program: "pacman", install: ["-S", "--needed", "--noconfirm"], redis: "valkey" },
  { program: "apk", install: ["add"], redis: "redis" },
  { program: "zypper", install: ["--non-interactive", "install"], redis: "redis" },
  { program: "brew", install: ["install"], redis: "redis", refusesRoot: true },
];

export type InstallStep = [program: string, ...args: string[]];

/** Returns nothing when no known package manager is on `path`. */
export function findInstallSteps(
  packages: SystemPackage[],
  path: string | undefined,
  isRoot = process.getuid?.() === 0,
): InstallStep[] | undefined {
  const folders = (path ?? "").split(":").filter((folder) => isAbsolute(folder));
  const installer = INSTALLERS.find(({ program }) =>
    folders.some((folder) => existsSync(join(folder, program))),
  );
  if (!installer) return undefined;
  const { program, refresh, install, redis, refusesRoot } = installer;
  const step = (args: string[]): InstallStep =>
    isRoot || refusesRoot ? [program, ...args] : ["sudo", program, ...args];
  const names = packages.map((name) => (name === "redis" ? redis : name));
  return [...(refresh ? [step(refresh)] : []), step([...install, ...names])];
}

/** Not `&&`: one unreachable source fails the update, though the others may have the packages. */
export const formatSteps = (steps: InstallStep[]) => steps.map((step) => step.join(" ")).join("; ");

/** A sentence, to follow one that says what is missing. */
export function howToInstall(name: SystemPackage, path: string | undefined): string {
  const steps = findInstallSteps([name], path);
  return steps
    ? `Install it with \`${formatSteps(steps)}\`.`
    : `Install the package \`${name}\` with your system's package manager.`;
}
