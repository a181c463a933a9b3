import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { howToInstall } from "../../config/system-packages.ts";
import { ConfigError } from "../../text/errors.ts";

/** `merge-tree --stdin` came with this version. */
const [MAJOR, MINOR] = [2, 39];
const NEEDS = `Coppice needs git ${MAJOR}.${MINOR} or later`;

/** `version` is git's own line, and is absent when no git runs. */
export async function inspectGit(): Promise<{ version?: string; fault?: { text: string; fix: string } }> {
  const version = await promisify(execFile)("git", ["version"]).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );
  if (version === undefined) {
    const fix = howToInstall("git", process.env.PATH);
    return { fault: { text: `${NEEDS}, and found no git on PATH.`, fix } };
  }
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number) ?? [];
  if (major > MAJOR || (major === MAJOR && minor >= MINOR)) return { version };
  const fix = "Install a newer git, from your system's backports if need be, and put it first on PATH.";
  return { version, fault: { text: `${NEEDS}, and found ${version} on PATH.`, fix } };
}

export async function requireGit(): Promise<void> {
  const { fault } = await inspectGit();
  if (fault) throw new ConfigError(`${fault.text} ${fault.fix}`);
}
