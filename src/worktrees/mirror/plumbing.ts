import { writeFile } from "node:fs/promises";
import type { FileEdit, Plumbing, TreeDiff, TreeMerge } from "../contract.ts";
import {
  type Git,
  joinLatin1,
  mirrorEnvironment,
  objectId,
  parseParents,
  splitLatin1,
  toRange,
} from "../git/git.ts";
import { FOLDER, indexLine, parseEntry, removalLine } from "../git/paths.ts";
import type { Trees } from "./trees.ts";

const SCRATCH_REF = "refs/coppice/scratch";
/** Git repeats each pair of trees on a line, and then lists its entries. */
const PAIR_OR_ENTRY = /[0-9a-f]{40} [0-9a-f]{40}\n|:(\d{6}) (\d{6}) [^\0]+\0([^\0]+)\0/gy;
/** Without `--messages`, the first merge of a batch decides whether all the others print theirs. */
const MERGE = ["merge-tree", "--stdin", "-z", "--messages", "--allow-unrelated-histories"];
const VERSION = /^(\d{6}) ([0-9a-f]{40}) ([123])\t(.+)$/s;

const pairLines = (pairs: string[][]) => pairs.map((pair) => `${pair.map(objectId).join(" ")}\n`).join("");

/** Parses the output of `MERGE` for one pair. */
function parseMerge(next: () => string): TreeMerge {
  // Here 1 means clean, unlike the exit code of a single merge.
  const clean = next() === "1";
  const merge: TreeMerge = { clean, tree: objectId(next()), versions: [], conflicts: [], mergedByLines: [] };
  for (let field = next(); field !== ""; field = next()) {
    const [, mode = "", id = "", stage, path = ""] = VERSION.exec(field) ?? [];
    const side = stage === "1" ? "base" : stage === "2" ? "ours" : "theirs";
    merge.versions.push({ mode, id: objectId(id), side, path });
  }
  // The field that ends the messages is empty, or holds advice on submodules.
  for (let count = next(); /^\d+$/.test(count); count = next()) {
    const paths = Array.from({ length: Number(count) }, next);
    const type = next();
    const kind = /^CONFLICT ?\((.*)\)/.exec(type)?.[1];
    if (type === "Auto-merging") merge.mergedByLines.push(...paths);
    next();
    if (kind !== undefined && !clean) merge.conflicts.push({ kind, paths });
  }
  return merge;
}

/** A command of `fast-import`, in latin1. */
function editCommand(edit: FileEdit): string {
  const path = edit.path.replaceAll(
    /[^\w./-]/g,
    (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  if ("id" in edit) return `M ${edit.mode} ${objectId(edit.id)} "${path}"`;
  return `M ${edit.mode} inline "${path}"\ndata ${edit.content.length}\n${edit.content.toString("latin1")}`;
}

/** The content of a blob. Undefined if the mirror has no such blob. */
async function findBlob(git: Git, id: string | undefined): Promise<Buffer | undefined> {
  const object = id === undefined ? undefined : await git.objects.find(objectId(id));
  return object?.type === "blob" ? object.content : undefined;
}

/** Follows no link. `path` is latin1. */
async function readFile(git: Git, trees: Trees, tree: string, path: string): Promise<Buffer | undefined> {
  const entry = await trees.find(tree, path);
  return entry?.path === path ? findBlob(git, entry.id) : undefined;
}

/** Git 2.39 reads attributes from no commit, only from an index. That is slow to fill, so it is done only if it can matter. */
async function readMergeDrivers(git: Git, trees: Trees, commit: string, paths: string[]): Promise<string> {
  const folders = paths.flatMap((path) => [
    "",
    ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1)),
  ]);
  const files = await Promise.all(
    [...new Set(folders)].map((folder) => readFile(git, trees, commit, `${folder}.gitattributes`)),
  );
  if (!files.some((text) => text?.includes("merge") || text?.includes("binary"))) return "";
  return git.withTemporaryFile(async (file) => {
    const env = { GIT_INDEX_FILE: file };
    await git.run(["read-tree", commit], { env });
    const args = ["check-attr", "--cached", "--stdin", "-z", "merge"];
    return (await git.run(args, { env, input: joinLatin1(paths) })).output.toString("latin1");
  });
}

export function openPlumbing(git: Git, trees: Trees): Plumbing {
  const cachedLines = (args: string[], input: string[]) => git.cachedRecords(args, { input }, "\n");

  return {
    async describe(commits) {
      const names = commits.map((commit) => `${objectId(commit)}^{commit}`);
      const found = await git.findIds(names);
      const missing = commits.find((_, index) => !found[index]);
      if (missing !== undefined) throw new Error(`The mirror has no commit ${missing}.`);
      const ids = found.filter((id) => id !== undefined);
      const args = ["rev-list", "--no-walk", "--no-commit-header", "--format=%H %T %ct", "--stdin"];
      return new Map(
        (await cachedLines(args, ids)).flatMap((line) => {
          const [commit = "", tree = "", time] = line.split(" ");
          const given = commits.filter((_, index) => ids[index] === commit);
          return given.map((id) => [id, { commit, tree, time: Number(time) }] as const);
        }),
      );
    },

    async history(base, tips) {
      return parseParents(await cachedLines(["rev-list", "--parents", "--stdin"], toRange(tips, [base])));
    },

    async mergePairs(pairs, options) {
      if (pairs.length === 0) return [];
      const input = pairLines(pairs);
      async function merge(env = {}) {
        const fields = splitLatin1(
          await git.cached(MERGE, { input, env }, ["merge", input, options]),
        ).values();
        return pairs.map(() => parseMerge(() => fields.next().value ?? ""));
      }
      if (!options) return merge();
      return git.withTemporaryFile(async (file) => {
        await writeFile(file, `* conflict-marker-size=${options.markerSize}\n`);
        return merge(mirrorEnvironment(git.directory, { "core.attributesFile": file }));
      });
    },

    async writeScratchCommits(commits) {
      if (commits.length === 0) return [];
      const commands = commits.flatMap(({ tree, parents: [ours, theirs], time }) => [
        `commit ${SCRATCH_REF}`,
        "mark :1",
        `committer Coppice <> ${time} +0000`,
        "data 0",
        `from ${objectId(ours)}`,
        `merge ${objectId(theirs)}`,
        `M ${FOLDER} ${objectId(tree)} ""`,
        "",
        "get-mark :1",
      ]);
      // A branch that ends up empty is not written, so no ref is made and none is locked.
      return cachedLines(["fast-import", "--quiet"], [...commands, `reset ${SCRATCH_REF}`]);
    },

    async diffPairs(pairs) {
      if (pairs.length === 0) return [];
      const args = ["diff-tree", "--stdin", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none"];
      const output = (await git.cached(args, { input: pairLines(pairs) })).toString("latin1");
      const diffs: TreeDiff[] = [];
      for (const [, before, after, path] of output.matchAll(PAIR_OR_ENTRY)) {
        if (path === undefined) diffs.push({ files: [], removedFolders: [] });
        else if (before !== FOLDER && after !== FOLDER) diffs.at(-1)?.files.push(path);
        else if (after !== FOLDER) diffs.at(-1)?.removedFolders.push(path);
      }
      return diffs;
    },

    entries: (tree) => trees.listAll(tree),

    async readBlob(id) {
      return (await git.objects.read(`${objectId(id)}^{blob}`)).content;
    },

    async readBlobs(ids) {
      const found = await Promise.all(
        [...new Set(ids)].map(async (id) => [id, await findBlob(git, id)] as const),
      );
      return new Map(found.flatMap(([id, content]) => (content ? [[id, content]] : [])));
    },

    readPath: (all, path) => Promise.all(all.map((tree) => readFile(git, trees, tree, path))),

    async mergeDrivers(commit, paths) {
      const read = () => readMergeDrivers(git, trees, objectId(commit), paths);
      const output = await git.cachedAs(`drivers ${commit} ${paths.join("\0")}`, read);
      const records = [...output.matchAll(/([^\0]+)\0merge\0([^\0]*)\0/g)];
      return new Map(
        records.flatMap(([, path = "", driver = ""]) => (driver === "unspecified" ? [] : [[path, driver]])),
      );
    },

    async replaceFiles(all) {
      const changed = all.filter(({ edits }) => edits.length > 0);
      const commands = changed.flatMap(({ tree, edits }) => [
        `commit ${SCRATCH_REF}`,
        "committer Coppice <> 1 +0000",
        "data 0",
        `M ${FOLDER} ${objectId(tree)} ""`,
        ...edits.map(editCommand),
        'ls ""',
        "",
      ]);
      const input = joinLatin1([...commands, `reset ${SCRATCH_REF}`], "\n");
      const lines = changed.length > 0 ? await git.lines(["fast-import", "--quiet"], { input }) : [];
      return all.map(({ tree, edits }) =>
        edits.length > 0 ? objectId(parseEntry(lines.shift() ?? "").id) : tree,
      );
    },

    writeBlob(input) {
      const write = () => git.line(["hash-object", "-w", "--no-filters", "--stdin"], { input });
      return git.cachedAs(`blob ${input.toString("latin1")}`, write);
    },

    editTree(tree, remove, add) {
      const lines = [...remove.map(removalLine), ...add.map(indexLine)];
      const edit = async (file: string) => {
        const env = { GIT_INDEX_FILE: file };
        await git.run(["read-tree", objectId(tree)], { env });
        await git.run(["update-index", "-z", "--index-info"], { env, input: joinLatin1(lines) });
        return git.line(["write-tree"], { env });
      };
      return git.cachedAs(`edit ${tree} ${lines.join("\0")}`, () => git.withTemporaryFile(edit));
    },
  };
}
