import type { InspectRequest, Unpushed } from "../contract.ts";
import { toRange } from "../git/git.ts";
import type { Stores } from "../lfs/store.ts";
import { describeObjects, listObjects, readObjects } from "./objects.ts";

/** Bytes of objects that are read into memory at once. */
const CHUNK_BYTES = 2 ** 25;

interface GitObject {
  id: string;
  size: number;
  path: string;
}

function splitIntoChunks(objects: GitObject[]): GitObject[][] {
  const chunks: GitObject[][] = [];
  let room = 0;
  for (const object of objects) {
    if (object.size > room || chunks.length === 0) {
      chunks.push([]);
      room = CHUNK_BYTES;
    }
    chunks.at(-1)?.push(object);
    room -= object.size;
  }
  return chunks;
}

/** Looks at every object that a push of `commit` would add to the `published` commits, in all of its history. */
export async function inspectUnpushed(
  { git, lfs }: Stores,
  { commit, published, maxSize, secrets, withPaths }: InspectRequest,
): Promise<Unpushed> {
  const range = toRange([commit], published);
  const { boundary, objects: names } = await listObjects(git, range);
  if (names.length === 0) return { parents: [commit], paths: [], large: [], secrets: [] };

  const named = names.map((line) => ({ id: line.slice(0, 40), path: line.slice(41) }));
  const objects = (await describeObjects(git, named)).map(({ id, type, size, path }) => ({
    id,
    size,
    path: type === "blob" ? path : "",
  }));
  const isLarge = ({ size, path }: GitObject) => path !== "" && size > maxSize;

  const found: Unpushed["secrets"] = [];
  const searched = secrets.length > 0 ? objects.filter((object) => !isLarge(object)) : [];
  for (const chunk of splitIntoChunks(searched)) {
    for (const { path, content } of await readObjects(git, chunk)) {
      // Also search with line breaks removed, since `base64` and others wrap long lines.
      const joined = content.toString("latin1").replaceAll(/\r?\n[ \t]*/g, "");
      for (const secret of secrets)
        if (content.includes(secret) || joined.includes(secret)) found.push({ path, secret });
    }
  }
  // LFS content can be large, so it is read in overlapping pieces.
  const overlap = Math.max(0, ...secrets.map((secret) => Buffer.byteLength(secret)));
  for (const { blob, path } of await lfs.findNew(range)) {
    const seen = new Set<string>();
    let window = Buffer.alloc(0);
    for await (const piece of git.stream(["cat-file", "blob", blob])) {
      window = Buffer.concat([window.subarray(Math.max(0, window.length - overlap)), piece]);
      for (const secret of secrets) if (window.includes(secret)) seen.add(secret);
    }
    found.push(...[...seen].map((secret) => ({ path, secret })));
  }
  const parents =
    boundary.length > 1 ? await git.lines(["merge-base", "--independent", ...boundary]) : boundary;
  // The object list is not enough: it has one path for each object, and none for a copy of a published file.
  // With `-c`, a merge lists the paths that differ from all of its parents.
  const args = ["log", "-z", "--format=", "--name-only", "--no-renames", "--root", "-c", "--stdin"];
  const touched = withPaths ? await git.text(args, { input: range }) : "";
  return {
    parents,
    paths: [...new Set(touched.split("\0").filter(Boolean))],
    large: objects.filter(isLarge).map(({ path, size }) => ({ path, size })),
    secrets: found,
  };
}
