// Git stores the objects of a small push as one file each ("loose"). Those are read here with no git process.

import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import type { Repo } from "../state/state.ts";
import { writeAtomically } from "./refs.ts";
import { runGit } from "./run.ts";

type ObjectType = "blob" | "tree" | "commit";

const toPath = (sha: string) => `objects/${sha.slice(0, 2)}/${sha.slice(2)}`;

/** Undefined if the object is packed, missing, or of another type. */
export function readLooseObject(repo: Repo, type: ObjectType, sha: string) {
  const file = join(repo.gitDir, toPath(sha));
  if (!existsSync(file)) return undefined;
  const bytes = inflateSync(readFileSync(file));
  return bytes.toString("ascii", 0, type.length) === type ? bytes.subarray(bytes.indexOf(0) + 1) : undefined;
}

export const readObject = (repo: Repo, type: ObjectType, sha: string) =>
  readLooseObject(repo, type, sha) ?? runGit(repo, ["cat-file", type, sha]).stdout;

/** Returns the object's id. */
export function writeObject(repo: Repo, type: ObjectType, content: Buffer) {
  const bytes = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  const sha = createHash("sha1").update(bytes).digest("hex");
  writeAtomically(repo, toPath(sha), deflateSync(bytes));
  return sha;
}

/** The entry at `path` below a tree. Each entry is stored as `MODE NAME\0` and an id of 20 bytes. */
export function findInTree(
  repo: Repo,
  tree: string,
  path: string,
): { mode: string; sha: string } | undefined {
  const [name, ...rest] = path.split("/");
  const bytes = readObject(repo, "tree", tree);
  for (let start = 0; start < bytes.length; start = bytes.indexOf(0, start) + 21) {
    const [space, end] = [bytes.indexOf(" ", start), bytes.indexOf(0, start)];
    if (bytes.toString("utf8", space + 1, end) !== name) continue;
    const mode = bytes.toString("ascii", start, space).padStart(6, "0");
    const sha = bytes.toString("hex", end + 1, end + 21);
    if (rest.length === 0) return { mode, sha };
    return mode === "040000" ? findInTree(repo, sha, rest.join("/")) : undefined;
  }
  return undefined;
}
