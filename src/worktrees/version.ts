import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { ConfigError } from "../config/error.ts";

/** `merge-tree --write-tree` came with this version. */
const OLDEST = { major: 2, minor: 38 };

export async function requireGit(): Promise<void> {
  const said = await promisify(execFile)("git", ["version"]).then(
    ({ stdout }) => stdout.trim(),
    () => "no git",
  );
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(said)?.slice(1).map(Number) ?? [];
  if (major > OLDEST.major || (major === OLDEST.major && minor >= OLDEST.minor)) return;
  throw new ConfigError([
    `Coppice needs git ${OLDEST.major}.${OLDEST.minor} or later, and found ${said} on PATH. Install a newer git.`,
  ]);
}
