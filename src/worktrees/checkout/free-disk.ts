import type { Mounts, Sandbox } from "../../sandbox/contract.ts";
import { gitEnvironment } from "../git/git.ts";

const TIMEOUT_MS = 10 * 60_000;

/** Deletes what has changed since `$SINCE`, at or under the paths on its input. Go makes its caches read-only, hence the `chmod`. */
const DELETE = String.raw`
  xargs -0r sh -c '
    find "$@" -type d ! -perm -u+rwx -newerct "@$SINCE" -exec chmod u+rwx {} \;
    find "$@" -newerct "@$SINCE" -delete' delete
`;
const listUntracked = (options: string) =>
  `git ls-files -z --others --exclude-standard ${options} | sed -z 's,^,./,'`;
const DELETE_IGNORED = `${listUntracked("--ignored")} | ${DELETE.trim()}`;

/** Both print kilobytes, a tab and a path. */
const LIST_UNTRACKED = String.raw`
  ${listUntracked("")} | xargs -0r sh -c 'find "$@" -type f -newerct "@$SINCE" -printf "%k\t%p\0"' list
`;
const LIST_HOME = `find "$HOME" -mindepth 1 -maxdepth 1 -exec du -0sk {} +`;

/** Keeps the smallest paths up to `bytes`, and returns the others. */
function selectOverflow(bytes: number, listing: string): string[] {
  let room = bytes / 1024;
  return listing
    .split("\0")
    .filter(Boolean)
    .map((line) => ({ size: parseInt(line), path: line.slice(line.indexOf("\t") + 1) }))
    .toSorted((one, other) => one.size - other.size)
    .filter(({ size }) => (room -= size) < 0)
    .map(({ path }) => path);
}

/**
 * Frees the disk space that a process has filled since a time. Ignored files are deleted, and tracked files stay. The
 * smallest new files stay, up to `keep` bytes, since saving them takes as much space again. The same cap applies to the
 * home, which may contain a conversation.
 */
export async function freeDiskSpace(
  sandbox: Sandbox,
  mounts: Mounts,
  since: number,
  keep: number,
): Promise<void> {
  async function run(script: string, input = ""): Promise<string> {
    const env = { ...gitEnvironment(), SINCE: String(since / 1000), DELETE_IGNORED };
    const limits = { time: TIMEOUT_MS };
    return (await sandbox.run({ command: ["sh", "-c", script], mounts, limits, env, input, internal: true }))
      .stdout;
  }
  const untracked = await run(`
    [ -e .git ] || exit
    sh -c "$DELETE_IGNORED"
    git submodule foreach --quiet --recursive "$DELETE_IGNORED" >&2
    ${LIST_UNTRACKED}
  `);
  const paths = [...selectOverflow(keep, untracked), ...selectOverflow(keep, await run(LIST_HOME))];
  await run(DELETE, paths.join("\0"));
}
