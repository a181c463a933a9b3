import { writeFile } from "node:fs/promises";
import type { Plumbing, TreeDiff, TreeMerge } from "../contract.ts";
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
  const merge: TreeMerge = { clean, tree: objectId(next()), versions: [], conflicts: [] };
  for (let field = next(); field !== ""; field = next()) {
    const [, mode = "", id = "", stage, path = ""] = VERSION.exec(field) ?? [];
    const side = stage === "1" ? "base" : stage === "2" ? "ours" : "theirs";
    merge.versions.push({ mode, id: objectId(id), side, path });
  }
  // The field that ends the messages is empty, or holds advice on submodules.
  for (let count = next(); /^\d+$/.test(count); count = next()) {
    const paths = Array.from({ length: Number(count) }, next);
    const kind = /^CONFLICT ?\((.*)\)/.exec(next())?.[1];
    next();
    if (kind !== undefined && !clean) merge.conflicts.push({ kind, paths });
  }
  return merge;
}

export function openPlumbing(git: Git): Plumbing {
  const cachedLines = (args: string[], input: string[]) => git.cachedRecords(args, { input }, "\n");

  return {
    async describe(commits) {
      const names = commits.map((commit) => `${objectId(commit)}^{commit}`);
      let ids = commits.flatMap((commit) => git.cache.get(`has ${commit}`) ?? []);
      if (ids.length < commits.length) ids = await git.findIds(names);
      const missing = commits.find((_, index) => ids[index]?.includes(" "));
      if (missing !== undefined) throw new Error(`The mirror has no commit ${missing}.`);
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

    async entries(tree) {
      const output = await git.cached(["ls-tree", "-r", "-z", git.treeIfKnown(tree)]);
      return splitLatin1(output).map(parseEntry);
    },

    readBlob: async (id) => git.cached(["cat-file", "blob", objectId(id)]),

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
