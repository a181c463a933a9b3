import type { TreeMerge } from "../contract.ts";
import { objectId, splitRecords } from "../git/git.ts";

const VERSION = /^(\d{6}) ([0-9a-f]{40}) ([123])\t(.+)$/s;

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

/** Parses the output of `git merge-tree --stdin -z --messages`. */
export function parseMerges(output: Buffer, count: number): TreeMerge[] {
  const fields = splitRecords(output.toString("latin1")).values();
  return Array.from({ length: count }, () => parseMerge(() => fields.next().value ?? ""));
}
