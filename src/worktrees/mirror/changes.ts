import type { Change } from "../contract.ts";
import { type Git, objectId, records } from "../git/git.ts";

const MOST_PATCH = 200_000;
const CUT = "[The rest of this patch is left out.]\n";

const STATUS: Record<string, Change["status"]> = { A: "added", D: "deleted", R: "renamed" };

export async function listChanges(git: Git, from: string, to: string): Promise<Change[]> {
  const args = ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", objectId(from), objectId(to)];
  const fields = records((await git.settled(args)).toString()).values();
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

export async function patch(git: Git, from: string, to: string, paths: string[]): Promise<string> {
  const args = [
    "--literal-pathspecs",
    "diff-tree",
    "-p",
    "-M",
    "--no-ext-diff",
    "--no-textconv",
    objectId(from),
    objectId(to),
    "--",
    ...paths,
  ];
  // Measured after decoding, which makes three bytes of each one that is not UTF-8.
  const text = Buffer.from(await git.text(args, { enough: MOST_PATCH + 1 }));
  if (text.length <= MOST_PATCH) return text.toString();
  return text.toString("utf8", 0, text.lastIndexOf("\n", MOST_PATCH - CUT.length - 1) + 1) + CUT;
}
