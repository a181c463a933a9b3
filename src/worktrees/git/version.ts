import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { howToInstall } from "../../config/system-packages.ts";
import { ConfigError } from "../../text/errors.ts";

/** `merge-tree --stdin` came with this version. */
const [MAJOR, MINOR] = [2, 39];
const NEEDS = `Coppice needs git ${MAJOR}.${MINOR} or later`;

/** `said` is git's own line, and is absent when no git runs. */
export async function inspectGit(): Promise<{ said?: string; fault?: { text: string; fix: string } }> {
  const said = await promisify(execFile)("git", ["version"]).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );
  if (said === undefined) {
    const fix = howToInstall("git", process.env.PATH);
    return { fault: { text: `${NEEDS}, and found no git on PATH.`, fix } };
  }
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(said)?.slice(1).map(Number) ?? [];
  if (major > MAJOR || (major === MAJOR && minor >= MINOR)) return { said };
  const fix = "Install a newer git, from your system's backports if need be, and put it first on PATH.";
  return { said, fault: { text: `${NEEDS}, and found ${said} on PATH.`, fix } };
}

export async function requireGit(): Promise<void> {
  const { fault } = await inspectGit();
  if (fault) throw new ConfigError([`${fault.text} ${fault.fix}`]);
}
