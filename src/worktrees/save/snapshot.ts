import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Mount } from "../../sandbox/contract.ts";
import type { Work } from "../contract.ts";
import { buildExcludeFile, readIgnorePatterns } from "../checkout/excludes.ts";
import { copyFirstIndex } from "../checkout/first-index.ts";
import { objectId, splitRecords } from "../git/git.ts";
import { findDeletedButPresent, findIndexOverrides } from "./index-overrides.ts";
import { toIgnorePattern } from "../setup/leftovers.ts";
import { isAttributesFile } from "../lfs/pointers.ts";
import { encodePath, GITLINK } from "../git/paths.ts";
import { ifMissing } from "../scratch.ts";
import type { ScriptOptions, CheckoutDirs } from "../checkout/dirs.ts";
import { withMovedSubmodules } from "../extras/submodules.ts";
import type { IndexEntry, GitState } from "./git-state.ts";

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const MAX_NESTING = 20;

/** The files as they stand, in a git directory and an index that nothing untrusted has touched. */
export interface Snapshot {
  tree: string;
  /** What was left out and must stay so: copies of the repository. */
  ignored: string[];
  /** The files of `tree` whose deletion the agent has committed. */
  deleted: string[];
  /** Runs a script whose git uses that directory and index. */
  script(source: string, options?: ScriptOptions): Promise<Buffer>;
  /** The same, for scripts that read and print lists of paths. */
  paths(source: string, input?: string[], env?: ScriptOptions["env"]): Promise<string[]>;
}

export interface SnapshotInput {
  work: Work;
  leftovers: string[];
  gitState?: GitState;
  /** Whether the objects of the checkout's own git directory are in reach, besides the mirror's. */
  borrow?: boolean;
  /** Whether an agent may be at work, so that no file may be written. */
  live?: boolean;
}

export type StagingArea = Omit<Snapshot, "tree" | "ignored" | "deleted">;

const ADD_ENTRIES = "git update-index -z --index-info";
const SKIP = "git update-index -z --skip-worktree --stdin";
const WRITE_TREE = `tree=$(git write-tree); printf '%s\\0' "$tree"`;
const UNTRACKED = "git ls-files -z --others --exclude-standard";

/** Exit code 1 is for paths that git cannot hold or read, which must not cost the rest. */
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

/** Prints the nested repositories that have a first commit in common with this one, as a worktree or a clone has. */
const LIST_COPIES = `xargs -0 -n 1 sh -c '
  first=$(git --git-dir="./$1.git" rev-list --max-parents=0 HEAD 2>/dev/null | tail -n 1)
  if [ -n "$first" ] && GIT_OBJECT_DIRECTORY="$OBJECTS" GIT_ALTERNATE_OBJECT_DIRECTORIES= git cat-file -e "$first" 2>/dev/null; then printf "%s\\0" "$1"; fi
' sh`;

/** So that a later save does not take the files' own modes for a change. */
const SET_MODES = `xargs -0 -n 200 sh -c 'for entry; do
  file="./\${entry#* }"
  case $entry in 100755*) [ -x "$file" ] || chmod +x "$file" ;; *) [ ! -x "$file" ] || chmod a-x "$file" ;; esac
done' sh`;

function indexLine({ mode, id, path }: IndexEntry): string {
  return `${mode} ${id}\t${path}`;
}

function parseEntry(line: string): IndexEntry {
  const id = /[0-9a-f]{40}/.exec(line)?.[0] ?? "";
  return { mode: line.slice(0, 6), id, path: line.slice(line.indexOf("\t") + 1) };
}

/** Git records a nested repository as a gitlink. Only a submodule stays one: the others become plain files. */
async function withoutNestedRepositories(
  stage: StagingArea,
  entries: IndexEntry[],
  before: IndexEntry[],
): Promise<IndexEntry[]> {
  const old = new Set(before.filter(({ mode }) => mode === GITLINK).map(({ path }) => path));
  const isNew = ({ mode, path }: IndexEntry) => mode === GITLINK && !old.has(path);
  if (!entries.some(isNew)) return entries;
  const declared = await stage.paths(
    `git config -z --no-includes --file .gitmodules --get-regexp '^submodule\\..*\\.path$' || true`,
  );
  const submodules = new Set(declared.map((line) => line.slice(line.indexOf("\n") + 1)));
  return entries.filter((entry) => !isNew(entry) || submodules.has(entry.path));
}

/**
 * Git walks into a nested repository once the index has a path in it. `git add` drops the stand-in again. Gives the
 * copies of this repository, which are ignored instead.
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
      .map((path) => ({ mode: "100644", id: EMPTY_BLOB, path: `${path}.coppice-stand-in` }));
  }
  return copies;
}

/** What a sparse checkout left out is not deleted. Unless `live`, it is put back, so that no later save takes it to be. */
async function fillSparse(stage: StagingArea, entries: IndexEntry[], live = false): Promise<void> {
  const sparse = new Set(entries.filter((entry) => entry.sparse).map(({ path }) => path));
  if (sparse.size === 0) return;
  const missing = (await stage.paths("git ls-files -z --deleted")).filter((path) => sparse.has(path));
  await stage.paths(live ? SKIP : "git checkout-index -z --stdin", missing);
}

/** The lines that turn an index with `first` into one with `entries`. Mode 0 takes a path out. */
function indexUpdates(first: IndexEntry[], entries: IndexEntry[]): string[] {
  const gone = new Map(first.map((entry) => [entry.path, entry]));
  const changed = entries.filter(({ mode, id, path }) => {
    const old = gone.get(path);
    return !gone.delete(path) || old?.id !== id || old.mode !== mode;
  });
  return [...[...gone.values()].map((entry) => ({ ...entry, mode: "0" })), ...changed].map(indexLine);
}

/** Starts from the first index. Nothing if that is damaged, or if other attributes call for every file to be read. */
async function addTouchedFiles(
  stage: StagingArea,
  first: IndexEntry[],
  entries: IndexEntry[],
): Promise<string[] | undefined> {
  const lines = indexUpdates(first, entries);
  const steps = [
    'mv "$GIT_DIR/first" "$GIT_DIR/index"',
    lines.length > 0 ? ADD_ENTRIES : "",
    ADD_UNLESS_NESTED,
  ];
  const added = await stage.paths(steps.join("\n"), lines).catch(() => []);
  const attributes = (all: IndexEntry[]) => all.filter(({ path }) => isAttributesFile(path));
  const now = added.filter((line) => line.endsWith(".gitattributes")).map(parseEntry);
  if (added.length > 0 && indexUpdates(attributes(first), attributes(now)).length === 0) return added;
  await stage.script('rm -f "$GIT_DIR/index" "$GIT_DIR/index.lock"');
  return undefined;
}

/** `added` is the tree, and then the lines of the index. `first` has the entries of the first index, if that is at hand. */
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
  site: CheckoutDirs,
  stage: StagingArea,
  { work, gitState: survey, borrow, live }: SnapshotInput,
  indexed?: string,
) {
  const { plumbing } = site.resources.mirror;
  const saved = await plumbing.entries(work.files);
  const first =
    indexed === work.files
      ? saved
      : indexed
        ? await plumbing.entries(indexed).catch(() => undefined)
        : undefined;
  const entries = await withMovedSubmodules(
    site,
    await withoutNestedRepositories(stage, survey?.entries ?? saved, saved),
  );
  const { added: lines, copies: ignored } = await addFiles(stage, entries, first, live);
  const [tree = "", ...staged] = lines;
  const added = staged.map(parseEntry);
  const before = work.head === work.files ? [saved] : [saved, await plumbing.entries(work.head)];
  const sound = borrow ? survey : undefined;
  const fromIndex = await findIndexOverrides(
    stage,
    { before, index: sound ? entries : saved, added },
    Boolean(sound),
  );
  const deleted = sound ? await findDeletedButPresent(stage, work.head, sound, added) : [];
  // An agent can stage an included file by force, or stop it from being ignored. Mode 0 takes it out.
  const included = new Set(site.extras.included.map(encodePath));
  const forced = added.filter(({ path }) => included.has(path));
  const mends = [...fromIndex, ...forced.map((entry) => ({ ...entry, mode: "0" }))];
  if (mends.length === 0) return { tree: objectId(tree), ignored, deleted };
  const [mended = ""] = await stage.paths(`${ADD_ENTRIES}\n${WRITE_TREE}`, mends.map(indexLine));
  if (!live && fromIndex.length > 0)
    await stage.paths(
      SET_MODES,
      fromIndex.map(({ mode, path }) => `${mode} ${path}`),
    );
  return { tree: objectId(mended), ignored, deleted };
}

/** The least that git takes for a git directory. The host writes it before any process has seen the folder. */
async function makeGitDirectory(folder: string, alternates: string[], exclude: Buffer): Promise<void> {
  for (const name of ["refs", "info", "objects/info"]) await mkdir(join(folder, name), { recursive: true });
  await writeFile(join(folder, "HEAD"), "ref: refs/heads/unused\n");
  await writeFile(join(folder, "info/exclude"), exclude);
  await writeFile(join(folder, "objects/info/alternates"), `${alternates.join("\n")}\n`);
}

function stagingAreaAt(site: CheckoutDirs, directory: string, mounts: Mount[]): StagingArea {
  const env = { GIT_DIR: directory, GIT_WORK_TREE: site.paths.WORK };
  const stage: StagingArea = {
    script: (source, options) =>
      site.script(source, { ...options, mounts, env: { ...env, ...options?.env } }),
    async paths(source, paths = [], env) {
      const input = Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
      return splitRecords((await stage.script(source, { input, env })).toString("latin1"));
    },
  };
  return stage;
}

/** For a site that is untouched, whose own index says what a snapshot would. */
export const ownStagingArea = (site: CheckoutDirs) => stagingAreaAt(site, site.paths.ADMIN, []);

export function withSnapshot<T>(
  site: CheckoutDirs,
  known: SnapshotInput,
  use: (snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  const { scratch, sandbox } = site.resources;
  return scratch.use(async (folder) => {
    const mount = { source: join(folder, "git"), target: "/coppice/snapshot", writable: true };
    const { OBJECTS, COMMON } = site.paths;
    const { gitState: survey } = known;
    // An older commit may not ignore what was built for the branch, nor know its submodules.
    const ownRules =
      survey?.descends === false
        ? [
            ...(await readIgnorePatterns(site.resources.mirror, known.work.head)),
            ...site.extras.submodules.map(({ path }) => toIgnorePattern(encodePath(path))),
          ]
        : [];
    await makeGitDirectory(
      mount.source,
      known.borrow ? [OBJECTS, `${COMMON}/objects`] : [OBJECTS],
      await buildExcludeFile(site, known.work, [
        ...ownRules,
        ...known.leftovers,
        ...(survey?.excludes ?? []),
      ]),
    );
    const indexed =
      site.indexed &&
      (await copyFirstIndex(site, join(mount.source, "first")).then(() => site.indexed, ifMissing));
    const stage = stagingAreaAt(site, sandbox.pathInside(mount), [mount]);
    return use({ ...stage, ...(await stageFiles(site, stage, known, indexed)) });
  });
}
