import type { Change } from "../contract.ts";
import { type Git, objectId } from "../git/git.ts";

const MAX_PATCH_BYTES = 200_000;
const CUT_NOTE = "[The rest of this patch is left out.]\n";

const STATUS: Record<string, Change["status"]> = { A: "added", D: "deleted", R: "renamed" };

export async function listChanges(git: Git, from: string, to: string): Promise<Change[]> {
  const trees = [git.treeIfKnown(from), git.treeIfKnown(to)];
  const args = ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", ...trees];
  const fields = (await git.cachedRecords(args)).values();
  const next = () => fields.next().value ?? "";

  // Git lists every file with its status, and then every file again, in the same order, with its counts.
  const changes: Change[] = [];
  let field = next();
  for (; field.startsWith(":"); field = next()) {
    const status = STATUS[field.split(" ")[4]?.[0] ?? ""] ?? "modified";
    changes.push(status === "renamed" ? { from: next(), path: next(), status } : { path: next(), status });
  }
  for (const change of changes) {
    const [added, removed] = field.split("\t");
    if (added !== "-") change.lines = { added: Number(added), removed: Number(removed) };
    if (change.status === "renamed") {
      next();
      next();
    }
    field = next();
  }
  return changes;
}

export async function readPatch(git: Git, from: string, to: string, paths: string[]): Promise<string> {
  const options = ["-p", "-M", "--no-ext-diff", "--no-textconv"];
  // By default git prints each byte of a name that is not ASCII in octal.
  const settings = ["-c", "core.quotePath=false", "--literal-pathspecs"];
  const args = [...settings, "diff-tree", ...options, objectId(from), objectId(to), "--", ...paths];
  // Measured after decoding, which makes three bytes of each one that is not UTF-8.
  const text = Buffer.from(await git.text(args, { maxOutput: MAX_PATCH_BYTES + 1 }));
  if (text.length <= MAX_PATCH_BYTES) return text.toString();
  const end = text.lastIndexOf("\n", MAX_PATCH_BYTES - CUT_NOTE.length - 1) + 1;
  return text.toString("utf8", 0, end) + CUT_NOTE;
}
