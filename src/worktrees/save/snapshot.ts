import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Mount } from "../../sandbox/contract.ts";
import type { Work } from "../contract.ts";
import { excludeFile, ignoredBy } from "../checkout/excludes.ts";
import { copyFirstIndex } from "../checkout/first-index.ts";
import { objectId, records } from "../git/git.ts";
import { deletedButPresent, indexedOverFiles } from "./index-overrides.ts";
import { patternFor } from "../setup/leftovers.ts";
import { holdsAttributes } from "../lfs/pointers.ts";
import { asBytes, GITLINK } from "../git/paths.ts";
import { ifMissing } from "../scratch.ts";
import type { ScriptOptions, Site } from "../checkout/dirs.ts";
import { withMoves } from "../extras/submodules.ts";
import type { Entry, Survey } from "./git-state.ts";

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const MOST_NESTING = 20;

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

export interface Known {
  work: Work;
  leftovers: string[];
  survey?: Survey;
  /** Whether the objects of the checkout's own git directory are in reach, besides the mirror's. */
  borrow?: boolean;
  /** Whether an agent may be at work, so that no file may be written. */
  live?: boolean;
}

export type Stage = Omit<Snapshot, "tree" | "ignored" | "deleted">;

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
const ADD_PLAINLY = `
  git ls-files --others --exclude-standard > "$GIT_DIR/untracked"
  if grep -q -E '/"?$' "$GIT_DIR/untracked"; then exit; fi
  ${ADD_FILES}
`;

/** Prints the nested repositories that have a first commit in common with this one, as a worktree or a clone has. */
const COPIES = `xargs -0 -n 1 sh -c '
  first=$(git --git-dir="./$1.git" rev-list --max-parents=0 HEAD 2>/dev/null | tail -n 1)
  if [ -n "$first" ] && GIT_OBJECT_DIRECTORY="$OBJECTS" GIT_ALTERNATE_OBJECT_DIRECTORIES= git cat-file -e "$first" 2>/dev/null; then printf "%s\\0" "$1"; fi
' sh`;

/** So that a later save does not take the files' own modes for a change. */
const SET_MODES = `xargs -0 -n 200 sh -c 'for entry; do
  file="./\${entry#* }"
  case $entry in 100755*) [ -x "$file" ] || chmod +x "$file" ;; *) [ ! -x "$file" ] || chmod a-x "$file" ;; esac
done' sh`;

function indexLine({ mode, id, path }: Entry): string {
  return `${mode} ${id}\t${path}`;
}

function readEntry(line: string): Entry {
  const id = /[0-9a-f]{40}/.exec(line)?.[0] ?? "";
  return { mode: line.slice(0, 6), id, path: line.slice(line.indexOf("\t") + 1) };
}

/** Git records a nested repository as a gitlink. Only a submodule stays one: the others become plain files. */
async function withoutNestedRepositories(stage: Stage, entries: Entry[], before: Entry[]): Promise<Entry[]> {
  const old = new Set(before.filter(({ mode }) => mode === GITLINK).map(({ path }) => path));
  const isNew = ({ mode, path }: Entry) => mode === GITLINK && !old.has(path);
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
async function fillIndex(stage: Stage, entries: Entry[]): Promise<string[]> {
  const copies: string[] = [];
  let adding = entries;
  for (let depth = 0; depth === 0 || (adding.length > 0 && depth < MOST_NESTING); depth++) {
    const untracked = await stage.paths(`${ADD_ENTRIES}\n${UNTRACKED}`, adding.map(indexLine));
    const nested = untracked.filter((path) => path.endsWith("/"));
    const found = nested.length > 0 ? await stage.paths(COPIES, nested) : [];
    if (found.length > 0)
      await stage.paths(`tr '\\0' '\\n' >> "$GIT_DIR/info/exclude"`, found.map(patternFor));
    copies.push(...found);
    adding = nested
      .filter((path) => !found.includes(path))
      .map((path) => ({ mode: "100644", id: EMPTY_BLOB, path: `${path}.coppice-stand-in` }));
  }
  return copies;
}

/** What a sparse checkout left out is not deleted. Unless `live`, it is put back, so that no later save takes it to be. */
async function fillSparse(stage: Stage, entries: Entry[], live = false): Promise<void> {
  const sparse = new Set(entries.filter((entry) => entry.sparse).map(({ path }) => path));
  if (sparse.size === 0) return;
  const missing = (await stage.paths("git ls-files -z --deleted")).filter((path) => sparse.has(path));
  await stage.paths(live ? SKIP : "git checkout-index -z --stdin", missing);
}

/** The lines that turn an index with `first` into one with `entries`. Mode 0 takes a path out. */
function differences(first: Entry[], entries: Entry[]): string[] {
  const gone = new Map(first.map((entry) => [entry.path, entry]));
  const changed = entries.filter(({ mode, id, path }) => {
    const old = gone.get(path);
    return !gone.delete(path) || old?.id !== id || old.mode !== mode;
  });
  return [...[...gone.values()].map((entry) => ({ ...entry, mode: "0" })), ...changed].map(indexLine);
}

/** Starts from the first index. Nothing if that is damaged, or if other attributes call for every file to be read. */
async function addTouchedFiles(
  stage: Stage,
  first: Entry[],
  entries: Entry[],
): Promise<string[] | undefined> {
  const lines = differences(first, entries);
  const steps = ['mv "$GIT_DIR/first" "$GIT_DIR/index"', lines.length > 0 ? ADD_ENTRIES : "", ADD_PLAINLY];
  const added = await stage.paths(steps.join("\n"), lines).catch(() => []);
  const attributes = (all: Entry[]) => all.filter(({ path }) => holdsAttributes(path));
  const now = added.filter((line) => line.endsWith(".gitattributes")).map(readEntry);
  if (added.length > 0 && differences(attributes(first), attributes(now)).length === 0) return added;
  await stage.script('rm -f "$GIT_DIR/index" "$GIT_DIR/index.lock"');
  return undefined;
}

/** `added` is the tree, and then the lines of the index. `first` has the entries of the first index, if that is at hand. */
async function addFiles(stage: Stage, entries: Entry[], first?: Entry[], live?: boolean) {
  const gitlinks = entries.filter(({ mode }) => mode === GITLINK).map(({ path }) => path);
  if (gitlinks.length === 0 && !entries.some(({ sparse }) => sparse)) {
    const added =
      (first && (await addTouchedFiles(stage, first, entries))) ??
      (await stage.paths(`${ADD_ENTRIES}\n${ADD_PLAINLY}`, entries.map(indexLine)));
    if (added.length > 0) return { added, copies: [] };
  }
  const copies = await fillIndex(stage, entries);
  await fillSparse(stage, entries, live);
  return { added: await stage.paths(`${SKIP}\n${ADD_FILES}`, gitlinks), copies };
}

async function stageFiles(site: Site, stage: Stage, { work, survey, borrow, live }: Known, indexed?: string) {
  const { plumbing } = site.grounds.mirror;
  const saved = await plumbing.entries(work.files);
  const first =
    indexed === work.files
      ? saved
      : indexed
        ? await plumbing.entries(indexed).catch(() => undefined)
        : undefined;
  const entries = await withMoves(
    site,
    await withoutNestedRepositories(stage, survey?.entries ?? saved, saved),
  );
  const { added: lines, copies: ignored } = await addFiles(stage, entries, first, live);
  const [tree = "", ...staged] = lines;
  const added = staged.map(readEntry);
  const before = work.head === work.files ? [saved] : [saved, await plumbing.entries(work.head)];
  const sound = borrow ? survey : undefined;
  const fromIndex = await indexedOverFiles(
    stage,
    { before, index: sound ? entries : saved, added },
    Boolean(sound),
  );
  const deleted = sound ? await deletedButPresent(stage, work.head, sound, added) : [];
  // An agent can stage an included file by force, or stop it from being ignored. Mode 0 takes it out.
  const included = new Set(site.furnished.included.map(asBytes));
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

function stageAt(site: Site, directory: string, mounts: Mount[]): Stage {
  const env = { GIT_DIR: directory, GIT_WORK_TREE: site.paths.WORK };
  const stage: Stage = {
    script: (source, options) =>
      site.script(source, { ...options, mounts, env: { ...env, ...options?.env } }),
    async paths(source, paths = [], env) {
      const input = Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
      return records((await stage.script(source, { input, env })).toString("latin1"));
    },
  };
  return stage;
}

/** For a site that is untouched, whose own index says what a snapshot would. */
export const ownStage = (site: Site) => stageAt(site, site.paths.ADMIN, []);

export function withSnapshot<T>(
  site: Site,
  known: Known,
  use: (snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  const { scratch, sandbox } = site.grounds;
  return scratch.use(async (folder) => {
    const mount = { source: join(folder, "git"), target: "/coppice/snapshot", writable: true };
    const { OBJECTS, COMMON } = site.paths;
    const { survey } = known;
    // An older commit may not ignore what was built for the branch, nor know its submodules.
    const ownRules =
      survey?.descends === false
        ? [
            ...(await ignoredBy(site.grounds.mirror, known.work.head)),
            ...site.furnished.submodules.map(({ path }) => patternFor(asBytes(path))),
          ]
        : [];
    await makeGitDirectory(
      mount.source,
      known.borrow ? [OBJECTS, `${COMMON}/objects`] : [OBJECTS],
      await excludeFile(site, known.work, [...ownRules, ...known.leftovers, ...(survey?.excludes ?? [])]),
    );
    const indexed =
      site.indexed &&
      (await copyFirstIndex(site, join(mount.source, "first")).then(() => site.indexed, ifMissing));
    const stage = stageAt(site, sandbox.pathOf(mount), [mount]);
    return use({ ...stage, ...(await stageFiles(site, stage, known, indexed)) });
  });
}
