import { byPath, encodePath, GITLINK } from "../git/paths.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { privateCommit } from "./cherry-pick.ts";
import type { GitState } from "./git-state.ts";
import { readMessage } from "./rewrite.ts";

const MAX_ANCESTORS = 100;
const MAX_EARLIER_ASIDE = 30;

export const OLD_FILES_MESSAGE = "Older versions of files";

interface OldFilesInput {
  start: string;
  base?: string;
  gitState: Pick<GitState, "entries" | "wasAside">;
}

/** The newest ancestor of `tip`, or else `base`, whose files are all in `tree`, as after `git checkout OLD -- .`. */
async function findCheckedOutCommit(mirror: BareMirror, tree: string, tip: string, base?: string) {
  const { git } = mirror;
  const files = await privateCommit(mirror, tree, tip, "Placeholder");
  const ancestors = await git.lines(["rev-list", `--max-count=${MAX_ANCESTORS}`, "--skip=1", tip]);
  const commits = base ? [...ancestors, base] : ancestors;
  const differing = await git.lines(["diff-tree", "--stdin", "-r", "-s", "--diff-filter=AMT"], {
    input: commits.map((commit) => `${commit} ${files}`),
  });
  return commits.find((commit) => !differing.includes(commit));
}

async function modifiedPaths(mirror: BareMirror, from: string, to: string): Promise<string[]> {
  const changes = await mirror.changes(from, to);
  return changes.filter(({ status }) => status === "modified").map(({ path }) => encodePath(path));
}

/** Whether going back from `start` to `old` undoes only the thread's own commits. */
async function isInThread(mirror: BareMirror, { start, base = start }: OldFilesInput, old: string) {
  const fork = await mirror.mergeBase(start, base);
  return fork !== undefined && (await mirror.isAncestor(fork, old)) && mirror.isAncestor(old, start);
}

/** Whether these versions of the `paths` have been set aside before, so that the agent has chosen them twice. */
async function wasSetAsideBefore(
  mirror: BareMirror,
  { gitState }: OldFilesInput,
  tree: string,
  paths: Set<string>,
) {
  for (const commit of gitState.wasAside.slice(-MAX_EARLIER_ASIDE)) {
    if (!(await mirror.has(commit)) || (await readMessage(mirror, commit)).trim() !== OLD_FILES_MESSAGE)
      continue;
    if ((await mirror.changes(commit, tree)).every(({ path }) => !paths.has(encodePath(path)))) return true;
  }
  return false;
}

/**
 * Removes from `tree` the uncommitted older versions of files that the agent may have checked out only for a test:
 * those that undo a commit made since `start`, and a whole tree of the base. Any other undo is an ordinary edit.
 */
export async function withoutOldFiles(
  mirror: BareMirror,
  input: OldFilesInput,
  { tip, tree }: { tip: string; tree: string },
) {
  const { plumbing } = mirror;
  const { start, base, gitState } = input;
  const modified = await modifiedPaths(mirror, tip, tree);
  if (modified.length === 0) return tree;

  const old = modified.length > 1 ? await findCheckedOutCommit(mirror, tree, tip, base) : undefined;
  if (tip === start && (!old || (await isInThread(mirror, input, old)))) return tree;
  // After `git reset HEAD~1`, it is the work itself that is uncommitted.
  if (!old && !(await mirror.isAncestor(start, tip))) return tree;
  const oldEntries = byPath(await plumbing.entries(old ?? start));
  const now = byPath(await plumbing.entries(tree));
  // A submodule is put back on purpose when it points at a commit that nobody can fetch.
  const isOld = (path: string) =>
    now.get(path)?.mode !== GITLINK &&
    now.get(path)?.id === oldEntries.get(path)?.id &&
    now.get(path)?.mode === oldEntries.get(path)?.mode;
  const undone = new Set(modified.filter(isOld));
  if (undone.size === 0) return tree;

  // `git checkout OLD -- FILE` writes the index too. An editor or a patch does not.
  const isCheckedOut = gitState.entries.some(({ path, id }) => undone.has(path) && id === now.get(path)?.id);
  const modifiedInRun = await modifiedPaths(mirror, start, tip);
  const undoesAll = modifiedInRun.length > 0 && modifiedInRun.every((path) => undone.has(path));
  if (!(isCheckedOut || undoesAll) || (await wasSetAsideBefore(mirror, input, tree, undone))) return tree;

  const changed = (await mirror.changes(tip, tree)).flatMap(({ path, from }) =>
    from ? [from, path] : [path],
  );
  const stale = old ? new Set(changed.map(encodePath).filter(isOld)) : undone;
  const committed = (await plumbing.entries(tip)).filter(({ path }) => stale.has(path));
  return plumbing.editTree(tree, [...stale], committed);
}
