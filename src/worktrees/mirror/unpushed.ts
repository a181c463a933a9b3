import { readObjects } from "./objects.ts";
import type { InspectRequest, Unpushed } from "../contract.ts";
import { type Git, objectId } from "../git/git.ts";
import type { BareMirror } from "./mirror.ts";

/** Bytes of objects that are read into memory at once. */
const CHUNK_BYTES = 2 ** 25;

/** Of a merge, the paths that differ from all of its parents. */
const LIST_CHANGED_PATHS = ["log", "-z", "--format=", "--name-only", "--no-renames", "--root", "-c"];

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
  { git, lfs }: BareMirror,
  { commit, published, maxSize: mostSize, secrets, withPaths }: InspectRequest,
): Promise<Unpushed> {
  const range = [objectId(commit), ...published.map((tip) => `^${objectId(tip)}`)];
  const input = [...range, ""].join("\n");
  const listed = await git.lines(["rev-list", "--objects", "--boundary", "--stdin"], { input });
  const boundary = listed.filter((line) => line.startsWith("-")).map((line) => line.slice(1, 41));
  const names = listed.filter((line) => !line.startsWith("-"));
  if (names.length === 0) return { parents: [commit], paths: [], large: [], secrets: [] };

  const format = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)";
  const objects = (await git.lines(["cat-file", format], { input: `${names.join("\n")}\n` })).map((line) => {
    const [id = "", type, size, ...path] = line.split(" ");
    return { id, size: Number(size), path: type === "blob" ? path.join(" ") : "" };
  });
  const isLarge = ({ size, path }: GitObject) => path !== "" && size > mostSize;

  const found: Unpushed["secrets"] = [];
  for (const chunk of secrets.length > 0
    ? splitIntoChunks(objects.filter((object) => !isLarge(object)))
    : []) {
    for (const { path, content } of await readObjects(git, chunk)) {
      // `base64` breaks its lines, and so does much else.
      const joined = content.toString("latin1").replaceAll(/\r?\n[ \t]*/g, "");
      for (const secret of secrets)
        if (content.includes(secret) || joined.includes(secret)) found.push({ path, secret });
    }
  }
  // LFS content is there to be large, so it is read in pieces that overlap.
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
  // The objects do not tell: each has one name there, and the copy of a published file has none.
  const touched = withPaths ? await git.text([...LIST_CHANGED_PATHS, "--stdin"], { input }) : "";
  return {
    parents,
    paths: [...new Set(touched.split("\0").filter(Boolean))],
    large: objects.filter(isLarge).map(({ path, size }) => ({ path, size })),
    secrets: found,
  };
}

/** Whether any file of the commit holds the text. It goes by standard input, since anyone can read a command line. */
export async function containsText(git: Git, commit: string, text: string): Promise<boolean> {
  const { code } = await git.run(["grep", "-q", "-F", "-f", "-", objectId(commit)], {
    input: `${text}\n`,
    okCodes: [1],
  });
  return code === 0;
}
