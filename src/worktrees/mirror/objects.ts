import { type Git, objectId, splitRecords } from "../git/git.ts";
import type { TreeDiff, DraftCommit } from "../contract.ts";

const FOLDER = "040000";
const DRAFTS = "refs/coppice/drafts";
/** Git repeats each question on a line, and then lists its entries. */
const PAIR_OR_ENTRY = /[0-9a-f]{40} [0-9a-f]{40}\n|:(\d{6}) (\d{6}) [^\0]+\0([^\0]+)\0/gy;

export async function writeDrafts(git: Git, drafts: DraftCommit[]): Promise<string[]> {
  if (drafts.length === 0) return [];
  const commands = drafts.flatMap(({ tree, parents: [ours, theirs], time }) => [
    `commit ${DRAFTS}`,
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
  const input = [...commands, `reset ${DRAFTS}`, ""].join("\n");
  return splitRecords((await git.cached(["fast-import", "--quiet"], { input })).toString(), "\n");
}

export async function listDifferences(git: Git, pairs: [string, string][]): Promise<TreeDiff[]> {
  if (pairs.length === 0) return [];
  const args = ["diff-tree", "--stdin", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none"];
  const input = pairs.map((pair) => `${pair.map(objectId).join(" ")}\n`).join("");
  const output = (await git.cached(args, { input })).toString("latin1");
  const differences: TreeDiff[] = [];
  for (const [, before, after, path] of output.matchAll(PAIR_OR_ENTRY)) {
    if (path === undefined) differences.push({ files: [], removedFolders: [] });
    else if (before !== FOLDER && after !== FOLDER) differences.at(-1)?.files.push(path);
    else if (after !== FOLDER) differences.at(-1)?.removedFolders.push(path);
  }
  return differences;
}

/** What `cat-file` takes in a batch. */
export const idLines = (objects: { id: string }[]) => objects.map(({ id }) => `${id}\n`).join("");

/** The content of each object, in one process. */
export async function readObjects<Sized extends { id: string; size: number }>(git: Git, objects: Sized[]) {
  const { output } = await git.run(["cat-file", "--batch=."], { input: idLines(objects) });
  let end = -1;
  return objects.map((object) => {
    // Each is a line with the dot, the content, and a line end.
    const start = end + 3;
    end = start + object.size;
    return { ...object, content: output.subarray(start, end) };
  });
}
