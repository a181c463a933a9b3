import { rm, writeFile } from "node:fs/promises";
import { listDifferences, writeDrafts } from "./objects.ts";
import type { CommitInfo, Plumbing, TreeEntry } from "../contract.ts";
import { type Git, objectId, splitRecords, temporaryPath } from "../git/git.ts";
import { mergeTrees } from "./merge-tree.ts";

const NOTHING = { mode: "0", id: "0".repeat(40) };

async function withTemporaryFile<T>(git: Git, use: (file: string) => Promise<T>): Promise<T> {
  const file = temporaryPath(git.directory);
  return use(file).finally(() => rm(file, { force: true }));
}

async function cachedLines(git: Git, args: string[], input: string): Promise<string[]> {
  return splitRecords((await git.cached(args, { input })).toString(), "\n");
}

async function describe(git: Git, commits: string[]): Promise<Map<string, CommitInfo>> {
  const lookUp = () =>
    git.lines(["cat-file", "--batch-check=%(objectname)"], {
      input: commits.map((commit) => `${objectId(commit)}^{commit}\n`).join(""),
    });
  const known = commits.flatMap((commit) => git.cache.get(`has ${commit}`) ?? []);
  const lines = known.length === commits.length ? known : await lookUp();
  const missing = commits.find((_, index) => lines[index]?.includes(" "));
  if (missing !== undefined) throw new Error(`The mirror has no commit ${missing}.`);
  const args = ["rev-list", "--no-walk", "--no-commit-header", "--format=%H %T %ct", "--stdin"];
  const facts = await cachedLines(git, args, lines.map((line) => `${line}\n`).join(""));
  return new Map(
    facts.flatMap((line) => {
      const [commit = "", tree = "", time] = line.split(" ");
      const spellings = commits.filter((_, index) => lines[index] === commit);
      return spellings.map((given) => [given, { commit, tree, time: Number(time) }] as const);
    }),
  );
}

function editTree(git: Git, tree: string, remove: string[], add: TreeEntry[]): Promise<string> {
  const entries = [...remove.map((path) => ({ ...NOTHING, path })), ...add];
  const input = Buffer.from(
    entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join(""),
    "latin1",
  );
  return withTemporaryFile(git, async (file) => {
    const env = { GIT_INDEX_FILE: file };
    await git.run(["read-tree", objectId(tree)], { env });
    await git.run(["update-index", "-z", "--index-info"], { env, input });
    return git.line(["write-tree"], { env });
  });
}

async function listEntries(git: Git, tree: string): Promise<TreeEntry[]> {
  const output = await git.cached(["ls-tree", "-r", "-z", objectId(tree)]);
  return splitRecords(output.toString("latin1")).map((line) => {
    const tab = line.indexOf("\t");
    return { mode: line.slice(0, 6), id: line.slice(tab - 40, tab), path: line.slice(tab + 1) };
  });
}

export function openPlumbing(git: Git): Plumbing {
  return {
    describe: (commits) => describe(git, commits),
    async history(base, tips) {
      const input = [`^${objectId(base)}`, ...tips.map(objectId), ""].join("\n");
      const lines = await cachedLines(git, ["rev-list", "--parents", "--stdin"], input);
      return new Map(lines.map((line) => [line.slice(0, 40), line.split(" ").slice(1)]));
    },
    mergePairs(pairs, options) {
      if (options === undefined) return mergeTrees(git, pairs);
      return withTemporaryFile(git, async (file) => {
        const text = `* conflict-marker-size=${options.markerSize}\n`;
        await writeFile(file, text);
        return mergeTrees(git, pairs, { file, text });
      });
    },
    writeDrafts: (drafts) => writeDrafts(git, drafts),
    diffPairs: (pairs) => listDifferences(git, pairs),
    entries: (tree) => listEntries(git, tree),
    readBlob: async (id) => git.cached(["cat-file", "blob", objectId(id)]),
    writeBlob: (input) =>
      git.cache.getOrRun(`blob ${input.toString("latin1")}`, () =>
        git.line(["hash-object", "-w", "--no-filters", "--stdin"], { input }),
      ),
    editTree: (tree, remove, add) =>
      git.cache.getOrRun(JSON.stringify(["edit", tree, remove, add]), () => editTree(git, tree, remove, add)),
  };
}
