import { join } from "node:path";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { readIgnorePatterns } from "../checkout/excludes.ts";
import { copyFirstIndex } from "../checkout/first-index.ts";
import type { Work } from "../contract.ts";
import { withMovedSubmodules } from "../extras/submodules.ts";
import { objectId } from "../git/git.ts";
import { toIgnorePattern } from "../git/ignore-patterns.ts";
import { byPath, encodePath, GITLINK, indexLine, parseEntry, removalLine } from "../git/paths.ts";
import { isAttributesFile } from "../lfs/pointers.ts";
import { ifMissing } from "../scratch.ts";
import type { GitState, IndexEntry } from "./git-state.ts";
import { findDeletedButPresent, findIndexOverrides } from "./index-overrides.ts";
import { type StagingArea, UNTRACKED, withStagingArea } from "./staging-area.ts";

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const MAX_NESTING = 20;

/** The current files, in a git directory and an index that nothing untrusted has touched. */
export interface Snapshot extends StagingArea {
  tree: string;
  /** Copies of the repository that were found inside it. They must stay ignored. */
  ignored: string[];
  /** The files of `tree` whose deletion the agent has committed. */
  deleted: string[];
}

interface SnapshotInput {
  work: Work;
  leftovers: string[];
  gitState?: GitState;
  /** Whether git may also read the objects of the checkout's own git directory. */
  borrow?: boolean;
  /** Whether an agent may be running, so that no file may be written. */
  live?: boolean;
}

const ADD_ENTRIES = "git update-index -z --index-info";
const SKIP = "git update-index -z --skip-worktree --stdin";
const WRITE_TREE = `tree=$(git write-tree); printf '%s\\0' "$tree"`;

/** `git add` would store each file again that is as new as the index, since it cannot touch the mirror's copy. */
const TAKE_FIRST_INDEX = `
  mv "$GIT_DIR/first" "$GIT_DIR/index"
  git update-index -q --refresh || true
`;

/** Exit code 1 means that git skipped paths that it cannot store or read. The rest is still saved. */
const ADD_FILES = `
  git add --all --ignore-errors || [ $? = 1 ]
  ${WRITE_TREE}
  git ls-files -z --stage
`;

/** All steps in one launch, for the usual checkout. Prints nothing if there is a nested repository. */
const ADD_UNLESS_NESTED = `
  git ls-files --others --exclude-standard > "$GIT_DIR/untracked"
  if grep -q -E '/"?$' "$GIT_DIR/untracked"; then exit; fi
  ${ADD_FILES}
`;

/** Prints the nested repositories that share a root commit with this one, as a worktree or a clone does. */
const LIST_COPIES = `xargs -0 -n 1 sh -c '
  first=$(git --git-dir="./$1.git" rev-list --max-parents=0 HEAD 2>/dev/null | tail -n 1)
  if [ -n "$first" ] && GIT_OBJECT_DIRECTORY="$OBJECTS" GIT_ALTERNATE_OBJECT_DIRECTORIES= git cat-file -e "$first" 2>/dev/null; then printf "%s\\0" "$1"; fi
' sh`;

/** Gives files the modes of their index entries, so that a later save does not see a change. */
const SET_MODES = `xargs -0 -n 200 sh -c 'for entry; do
  file="./\${entry#* }"
  case $entry in 100755*) [ -x "$file" ] || chmod +x "$file" ;; *) [ ! -x "$file" ] || chmod a-x "$file" ;; esac
done' sh`;

/** Git records a nested repository as a gitlink. Only a submodule stays one: the others become plain files. */
async function withoutNestedRepositories(
  stage: StagingArea,
  entries: IndexEntry[],
  before: IndexEntry[],
): Promise<IndexEntry[]> {
  const old = byPath(before.filter(({ mode }) => mode === GITLINK));
  const isNew = ({ mode, path }: IndexEntry) => mode === GITLINK && !old.has(path);
  if (!entries.some(isNew)) return entries;
  const declared = await stage.paths(
    `git config -z --no-includes --file .gitmodules --get-regexp '^submodule\\..*\\.path$' || true`,
  );
  const submodules = new Set(declared.map((line) => line.slice(line.indexOf("\n") + 1)));
  return entries.filter((entry) => !isNew(entry) || submodules.has(entry.path));
}

/**
 * Git looks inside a nested repository once the index has a path in it, so this adds a placeholder, which `git add`
 * drops again. Copies of this repository are ignored instead, and returned.
 */
async function fillIndex(stage: StagingArea, entries: IndexEntry[]): Promise<string[]> {
  const copies: string[] = [];
  let adding = entries;
  for (let depth = 0; depth === 0 || (adding.length > 0 && depth < MAX_NESTING); depth++) {
    const untracked = await stage.paths(`${ADD_ENTRIES}\n${UNTRACKED}`, adding.map(indexLine));
    const nested = untracked.filter((path) => path.endsWith("/"));
    const found = nested.length > 0 ? await stage.paths(LIST_COPIES, nested) : [];
    if (found.length > 0)
      await stage.paths(`tr '\\0' '\\n' >> "$GIT_DIR/info/exclude"`, found.map(toIgnorePattern));
    copies.push(...found);
    adding = nested
      .filter((path) => !found.includes(path))
      .map((path) => ({ mode: "100644", id: EMPTY_BLOB, path: `${path}.coppice-placeholder` }));
  }
  return copies;
}

/** Files that a sparse checkout omits are not deletions. Unless `live`, they are restored, so later saves know that too. */
async function fillSparse(stage: StagingArea, entries: IndexEntry[], live = false): Promise<void> {
  const sparse = byPath(entries.filter((entry) => entry.sparse));
  if (sparse.size === 0) return;
  const missing = (await stage.paths("git ls-files -z --deleted")).filter((path) => sparse.has(path));
  await stage.paths(live ? SKIP : "git checkout-index -z --stdin", missing);
}

/** The lines that turn an index with `first` into one with `entries`. */
function indexUpdates(first: IndexEntry[], entries: IndexEntry[]): string[] {
  const gone = byPath(first);
  const changed = entries.filter(({ mode, id, path }) => {
    const old = gone.get(path);
    return !gone.delete(path) || old?.id !== id || old.mode !== mode;
  });
  return [...[...gone.keys()].map(removalLine), ...changed.map(indexLine)];
}

/** Starts from the first index. Undefined if that is damaged, or if attributes changed, so all files must be read. */
async function addTouchedFiles(
  stage: StagingArea,
  first: IndexEntry[],
  entries: IndexEntry[],
): Promise<string[] | undefined> {
  const lines = indexUpdates(first, entries);
  const script = `${TAKE_FIRST_INDEX}\n${lines.length > 0 ? ADD_ENTRIES : ""}\n${ADD_UNLESS_NESTED}`;
  const added = await stage.paths(script, lines).catch(() => []);
  const attributes = (all: IndexEntry[]) => all.filter(({ path }) => isAttributesFile(path));
  const now = added.filter((line) => line.endsWith(".gitattributes")).map(parseEntry);
  if (added.length > 0 && indexUpdates(attributes(first), attributes(now)).length === 0) return added;
  await stage.script('rm -f "$GIT_DIR/index" "$GIT_DIR/index.lock"');
  return undefined;
}

/** `added` is the tree's id, followed by the lines of the index. `first` has the first index's entries, if it exists. */
async function addFiles(stage: StagingArea, entries: IndexEntry[], first?: IndexEntry[], live?: boolean) {
  const gitlinks = entries.filter(({ mode }) => mode === GITLINK).map(({ path }) => path);
  if (gitlinks.length === 0 && !entries.some(({ sparse }) => sparse)) {
    const added =
      (first && (await addTouchedFiles(stage, first, entries))) ??
      (await stage.paths(`${ADD_ENTRIES}\n${ADD_UNLESS_NESTED}`, entries.map(indexLine)));
    if (added.length > 0) return { added, copies: [] };
  }
  const copies = await fillIndex(stage, entries);
  await fillSparse(stage, entries, live);
  return { added: await stage.paths(`${SKIP}\n${ADD_FILES}`, gitlinks), copies };
}

async function stageFiles(
  dirs: CheckoutDirs,
  stage: StagingArea,
  { work, gitState, borrow, live }: SnapshotInput,
  indexed?: string,
) {
  const { plumbing } = dirs.resources.mirror;
  const saved = await plumbing.entries(work.files);
  const first =
    indexed && (indexed === work.files ? saved : await plumbing.entries(indexed).catch(() => undefined));
  const entries = await withMovedSubmodules(
    dirs,
    await withoutNestedRepositories(stage, gitState?.entries ?? saved, saved),
  );
  const { added: lines, copies: ignored } = await addFiles(stage, entries, first || undefined, live);
  const [tree = "", ...staged] = lines;
  const added = staged.map(parseEntry);
  const before = work.head === work.files ? [saved] : [saved, await plumbing.entries(work.head)];
  const intact = borrow ? gitState : undefined;
  const index = intact ? entries : saved;
  const fromIndex = await findIndexOverrides(stage, { before, index, added }, Boolean(intact));
  const deleted = intact ? await findDeletedButPresent(stage, work.head, intact, added) : [];
  // An agent can stage an included file by force, or stop it from being ignored.
  const included = new Set(dirs.extras.included.map(encodePath));
  const forced = added.filter(({ path }) => included.has(path));
  const fixes = [...fromIndex.map(indexLine), ...forced.map(({ path }) => removalLine(path))];
  if (fixes.length === 0) return { tree: objectId(tree), ignored, deleted };
  const [fixed = ""] = await stage.paths(`${ADD_ENTRIES}\n${WRITE_TREE}`, fixes);
  const modes = fromIndex.map(({ mode, path }) => `${mode} ${path}`);
  if (!live && modes.length > 0) await stage.paths(SET_MODES, modes);
  return { tree: objectId(fixed), ignored, deleted };
}

export async function withSnapshot<T>(
  dirs: CheckoutDirs,
  input: SnapshotInput,
  use: (snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  const { gitState, work } = input;
  const leftovers = [...input.leftovers, ...(gitState?.excludes ?? [])];
  // An older commit may not ignore what was built for the branch, nor know its submodules.
  if (gitState?.descends === false) {
    const submodules = dirs.extras.submodules.map(({ path }) => toIgnorePattern(encodePath(path)));
    leftovers.unshift(...(await readIgnorePatterns(dirs.resources.mirror, work.head)), ...submodules);
  }
  return withStagingArea(dirs, { ...input, leftovers }, async (stage, folder) => {
    const indexed =
      dirs.indexed && (await copyFirstIndex(dirs, join(folder, "first")).then(() => dirs.indexed, ifMissing));
    return use({ ...stage, ...(await stageFiles(dirs, stage, input, indexed)) });
  });
}
