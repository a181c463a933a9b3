import { objectId } from "../git/git.ts";
import { byPath } from "../git/paths.ts";
import type { GitState, IndexEntry } from "./git-state.ts";
import type { StagingArea } from "./staging-area.ts";

const PLAIN_FILE = "100644";

/** The last step asks the agent's own git, with its filters and settings. */
const COMPARE = `
  cat > "$GIT_DIR/paths"
  xargs -0 git hash-object --no-filters -- < "$GIT_DIR/paths" | tr '\\n' '\\0'
  if [ -n "$ASK_AGENT" ]; then
    GIT_DIR="$ADMIN" xargs -0 git --literal-pathspecs diff-files -z --name-only -- < "$GIT_DIR/paths" 2>/dev/null ||
      cat "$GIT_DIR/paths"
  fi
`;

const DELETED = `git log -z --format= --raw --no-abbrev -M --diff-filter=D "$TIP" "^$START"`;

const isFile = (entry?: IndexEntry) => entry?.mode.startsWith("100") === true;

/**
 * The index entries that win over what `git add` made of their files. An untouched file looks changed when line endings
 * or a filter convert it, and `git add --chmod` does not change the file's own mode. `before` has the entries of the
 * commits that the worktree was opened at.
 */
export async function findIndexOverrides(
  stage: StagingArea,
  { before, index, added }: { before: IndexEntry[][]; index: IndexEntry[]; added: IndexEntry[] },
  askAgent: boolean,
): Promise<IndexEntry[]> {
  const indexed = byPath(index);
  const differing = added.flatMap((file) => {
    const entry = indexed.get(file.path);
    const differs = entry && (entry.id !== file.id || entry.mode !== file.mode);
    return differs && isFile(entry) && isFile(file) ? [{ file, entry }] : [];
  });
  if (differing.length === 0) return [];
  const paths = differing.map(({ file }) => file.path);
  const output = await stage.paths(COMPARE, paths, { ASK_AGENT: askAgent ? "yes" : "" });
  const touched = new Set(output.slice(paths.length));
  const opened = before.map(byPath);

  return differing.flatMap(({ file, entry }, at) => {
    const { path } = file;
    const untouched = entry.id === output[at] || (askAgent && !entry.unchecked && !touched.has(path));
    const id = untouched ? entry.id : file.id;
    const isStaged =
      !entry.unchecked && opened.every((old) => entry.mode !== (old.get(path)?.mode ?? PLAIN_FILE));
    const mode = isStaged ? entry.mode : file.mode;
    return id === file.id && mode === file.mode ? [] : [{ mode, id, path }];
  });
}

/** The files that are there, untracked, just as they were when a commit of the agent's deleted them. */
export async function findDeletedButPresent(
  stage: StagingArea,
  start: string,
  gitState: GitState,
  added: IndexEntry[],
) {
  const { head, descends, entries } = gitState;
  if (!head || head === start || !descends) return [];
  const indexed = byPath(entries);
  const untracked = added.filter(({ path }) => !indexed.has(path));
  if (untracked.length === 0) return [];
  const fields = await stage.paths(DELETED, [], { TIP: head, START: objectId(start) });
  // Each file has two fields: its modes and ids, and then its path.
  const deleted = new Set(fields.map((path, at) => `${fields[at - 1]?.split(" ")[2]} ${path}`));
  return untracked.filter(({ id, path }) => deleted.has(`${id} ${path}`)).map(({ path }) => path);
}
