// The calls here are synchronous: the files are small, and they are copied once for all launches.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tryOrUndefined } from "../text/errors.ts";
import type { Mount } from "./contract.ts";
import { makeTempFolderSync } from "./temporary.ts";

const DPKG_STATUS = "/var/lib/dpkg/status";
const TARGET = "/run/coppice/etc";

/** Cleaners of the temporary folder remove files that are some days old. */
const MAX_AGE_MS = 24 * 3_600_000;
/** A sandbox that is running keeps its copy, so the older ones stay for a while. */
const MAX_COPIES = 20;

const LEFT_OUT = [
  // An operator's own package may bring these, with the login of a registry.
  /^(npmrc|yarnrc|pip\.conf|uv\/|conda|gemrc|gitconfig|netrc|xdg\/(pip|uv)|coppice)/,
  // A shell would read these as it starts, and replace the sandbox's PATH.
  /^(profile|bash|zsh|csh|fish|environment)/,
  // These run the machine, and are most of the files.
  /^(apparmor|apt|cron|dbus|default|dpkg|init|iproute|logrotate|pam|security|skel|systemd|X11)/,
];

export interface PackagedSettings {
  mounts: Mount[];
  /** Maps an entry of /etc to its copy. A link costs far less than a mount. */
  links: [string, string][];
}

const isOpenToAll = (etc: string, folder: string): boolean =>
  folder === "." || ((statSync(join(etc, folder)).mode & 0o001) !== 0 && isOpenToAll(etc, dirname(folder)));

/**
 * Copies the files of `etc` that are exactly as their package brought them, by dpkg's `status`. Anyone can download
 * those, so they hold none of the operator's passwords. Returns the names at the top of the copy.
 */
export function copyUnchangedSettings(status: string, etc: string, copy: string): string[] {
  for (const [, name = "", md5] of status.matchAll(/^ \/etc\/(\S+) ([\da-f]{32})$/gm)) {
    if (LEFT_OUT.some((pattern) => pattern.test(name))) continue;
    tryOrUndefined(() => {
      const { mode } = statSync(join(etc, name));
      // The operator's own package may bring a password, but then not for all users to read.
      if ((mode & 0o004) === 0 || !isOpenToAll(etc, dirname(name))) return;
      const content = readFileSync(join(etc, name));
      if (createHash("md5").update(content).digest("hex") !== md5) return;
      mkdirSync(dirname(join(copy, name)), { recursive: true });
      writeFileSync(join(copy, name), content, { mode });
    });
  }
  return readdirSync(copy);
}

let latest: { folder: string; names: string[]; madeAt: number; installedAt: number } | undefined;
const folders: string[] = [];

function removeCopies(count: number): void {
  for (const folder of folders.splice(0, count)) rmSync(folder, { recursive: true, force: true });
}

/** The settings that the system's programs need in /etc. All sandboxes of this process share one copy. */
export function getPackagedSettings(): PackagedSettings {
  const installedAt = statSync(DPKG_STATUS, { throwIfNoEntry: false })?.mtimeMs;
  if (installedAt === undefined) return { mounts: [], links: [] };
  if (
    latest?.installedAt !== installedAt ||
    Date.now() - latest.madeAt > MAX_AGE_MS ||
    !statSync(latest.folder, { throwIfNoEntry: false })
  ) {
    if (folders.length === 0) process.once("exit", () => removeCopies(folders.length));
    if (folders.length === MAX_COPIES) removeCopies(1);
    const folder = makeTempFolderSync("etc");
    folders.push(folder);
    const status = tryOrUndefined(() => readFileSync(DPKG_STATUS, "latin1")) ?? "";
    const names = copyUnchangedSettings(status, "/etc", folder);
    latest = { folder, names, madeAt: Date.now(), installedAt };
  }
  return {
    mounts: [{ source: latest.folder, target: TARGET }],
    links: latest.names.map((name) => [join("/etc", name), join(TARGET, name)]),
  };
}
