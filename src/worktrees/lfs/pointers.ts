import type { Plumbing, TreeEntry } from "../contract.ts";
import { type Git, joinLatin1, objectId, splitLatin1 } from "../git/git.ts";
import { describeObjects, readObjects } from "../mirror/objects.ts";

const POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,15})\n$/;
const [MIN_POINTER_BYTES, MAX_POINTER_BYTES] = [126, 140];

export interface LfsObject {
  oid: string;
  size: number;
}

/** A blob that stands for an object. */
export interface Pointer extends LfsObject {
  id: string;
  path: string;
}

async function readPointers(git: Git, objects: { id: string; path: string }[]): Promise<Pointer[]> {
  const small = (await describeObjects(git, objects)).filter(
    ({ size }) => size >= MIN_POINTER_BYTES && size <= MAX_POINTER_BYTES,
  );
  return (await readObjects(git, small)).flatMap(({ id, path, content }) => {
    const [, oid, size] = POINTER.exec(content.toString("latin1")) ?? [];
    return oid ? { id, path, oid, size: Number(size) } : [];
  });
}

/** The pointers that a range of `rev-list` adds, in all of its history. */
export async function findAddedPointers(git: Git, range: string[], input?: string[]): Promise<Pointer[]> {
  const lines = await git.lines(["rev-list", "--objects", ...range], { input });
  const objects = lines.map((line) => ({ id: line.slice(0, 40), path: line.slice(41) }));
  return readPointers(git, objects);
}

export const isAttributesFile = (path: string) =>
  path === ".gitattributes" || path.endsWith("/.gitattributes");

export async function usesLfs(plumbing: Plumbing, entries: TreeEntry[]): Promise<boolean> {
  for (const { id, path, mode } of entries) {
    const isAttributes = mode.startsWith("100") && isAttributesFile(path);
    if (isAttributes && (await plumbing.readBlob(id)).includes("filter=lfs")) return true;
  }
  return false;
}

/** The pointers that a checkout replaces with content. `only` and `except` are patterns, as in `.gitignore`. */
export function findCheckoutPointers(
  git: Git,
  commit: string,
  entries: TreeEntry[],
  { only = [], except = [] }: { only?: string[]; except?: string[] } = {},
): Promise<Pointer[]> {
  return git.withTemporaryFile(async (index) => {
    const env = { GIT_INDEX_FILE: index, GIT_WORK_TREE: git.directory };
    const run = async (args: string[], input?: Buffer) =>
      splitLatin1((await git.run(args, { env, input })).output);
    async function matching(patterns: string[]) {
      const options = patterns.map((pattern) => `--exclude=${pattern}`);
      return new Set(patterns.length > 0 ? await run(["ls-files", "-zci", ...options]) : []);
    }
    await run(["read-tree", objectId(commit)]);
    const [wanted, unwanted] = [await matching(only), await matching(except)];
    const files = entries.filter(
      ({ mode, path }) =>
        mode.startsWith("100") && (only.length === 0 || wanted.has(path)) && !unwanted.has(path),
    );
    const paths = joinLatin1(files.map(({ path }) => path));
    // Each path gets three fields: itself, the attribute and the value.
    const fields = await run(["check-attr", "--cached", "-z", "--stdin", "filter"], paths);
    const filtered = files.filter((_, index) => fields[index * 3 + 2] === "lfs");
    return readPointers(git, filtered);
  });
}
