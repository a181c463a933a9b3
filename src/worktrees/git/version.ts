import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { ConfigError } from "../../text/errors.ts";
import { howToInstall } from "../../config/system-packages.ts";

/** `merge-tree --stdin` came with this version. */
const MIN_VERSION = { major: 2, minor: 39 };
const REQUIREMENT = `Coppice needs git ${MIN_VERSION.major}.${MIN_VERSION.minor} or later`;

/** `said` is git's own line, and is absent when no git runs. */
export async function inspectGit(): Promise<{ said?: string; fault?: { text: string; fix: string } }> {
  const said = await promisify(execFile)("git", ["version"]).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );
  if (said === undefined) {
    return {
      fault: {
        text: `${REQUIREMENT}, and found no git on PATH.`,
        fix: howToInstall("git", process.env.PATH),
      },
    };
  }
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(said)?.slice(1).map(Number) ?? [];
  if (major > MIN_VERSION.major || (major === MIN_VERSION.major && minor >= MIN_VERSION.minor))
    return { said };
  const fix = "Install a newer git, from your system's backports if need be, and put it first on PATH.";
  return { said, fault: { text: `${REQUIREMENT}, and found ${said} on PATH.`, fix } };
}

export async function requireGit(): Promise<void> {
  const { fault } = await inspectGit();
  if (fault) throw new ConfigError([`${fault.text} ${fault.fix}`]);
}
