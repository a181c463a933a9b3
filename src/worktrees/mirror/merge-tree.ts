import type { TreeMerge } from "../contract.ts";
import { type Git, mirrorEnvironment, objectId, splitRecords } from "../git/git.ts";

/** Without `--messages`, the first merge of a batch decides whether all the others print theirs. */
const MERGE = ["merge-tree", "--stdin", "-z", "--messages", "--allow-unrelated-histories"];
const VERSION = /^(\d{6}) ([0-9a-f]{40}) ([123])\t(.+)$/s;

function parseMerge(next: () => string): TreeMerge {
  // The reverse of the exit code of a single merge.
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

export async function mergeTrees(
  git: Git,
  pairs: [string, string][],
  attributes?: { file: string; text: string },
): Promise<TreeMerge[]> {
  if (pairs.length === 0) return [];
  const input = pairs.map((pair) => `${pair.map(objectId).join(" ")}\n`).join("");
  const env = mirrorEnvironment(git.directory, attributes ? { "core.attributesFile": attributes.file } : {});
  const output = await git.cached(MERGE, { input, env }, ["merge", input, attributes?.text]);
  const fields = splitRecords(output.toString("latin1")).values();
  return pairs.map(() => parseMerge(() => fields.next().value ?? ""));
}
