import { createReadStream } from "node:fs";
import type { Work } from "../contract.ts";
import { objectId } from "../git/git.ts";
import type { BareMirror } from "./mirror.ts";

const SIGNATURE = "# v2 git bundle";
const MAX_HEADER_LENGTH = 2 ** 20;
const LFS_REF = /^([0-9a-f]{40}) refs\/lfs\/([0-9a-f]{64})$/;

/** The objects of a range of `rev-list`, each with its path, and the LFS content that threads have made in it. */
async function listObjects({ git, lfs }: BareMirror, range: string[]) {
  const [lines, made] = await Promise.all([
    git.lines(["rev-list", "--objects", "--boundary", ...range]),
    lfs.findNew(range),
  ]);
  return {
    boundary: lines.flatMap((line) => (line.startsWith("-") ? line.slice(1, 41) : [])),
    objects: [...lines.filter((line) => !line.startsWith("-")), ...made.map(({ blob }) => blob)],
    made,
  };
}

/**
 * Writes the header itself, because `git bundle create` takes refs and not commits. It lists the objects itself too:
 * git leaves out only those of ancestors, and an earlier run's uncommitted files are in no ancestor.
 */
export async function packWork(
  mirror: BareMirror,
  work: Work,
  base: string,
  known: string[] = [],
): Promise<Buffer | undefined> {
  const { git } = mirror;
  const range = (tips: string[]) => [...tips.map(objectId), `^${objectId(base)}`];
  if (work.head === base && work.files === base) return undefined;
  const { boundary, objects, made } = await listObjects(mirror, range([work.head, work.files]));
  if (objects.length === 0) return undefined;

  const independent = known.length > 1 ? await git.lines(["merge-base", "--independent", ...known]) : known;
  // The newest first, since they make the best deltas.
  const tips = known.length > 1 ? await git.lines(["rev-list", "--no-walk", ...independent]) : known;
  const before = tips.length > 0 ? (await listObjects(mirror, range(tips))).objects : [];
  const had = new Set(before.map((line) => line.slice(0, 40)));
  const needs = [...new Set([...tips, ...boundary])].map((commit) => `-${commit}`);
  const added = objects.filter((line) => !had.has(line.slice(0, 40)));
  const { output } = await git.run(["pack-objects", "--stdout", "-q"], {
    input: [...needs, ...added, ""].join("\n"),
  });
  const header = [
    SIGNATURE,
    ...needs,
    `${work.head} refs/coppice/head`,
    `${work.files} refs/coppice/files`,
    ...made.filter(({ blob }) => !had.has(blob)).map(({ blob, oid }) => `${blob} refs/lfs/${oid}`),
  ];
  return Buffer.concat([Buffer.from(`${header.join("\n")}\n\n`), output]);
}

/**
 * Takes in a bundle's objects, and none of its refs. `git fetch` does not check the objects of a bundle before
 * git 2.46, so the pack goes to `index-pack --strict`, which refuses a malformed object and a missing one.
 */
export async function importBundle(mirror: BareMirror, bundle: Buffer | { file: string }): Promise<void> {
  const start = Buffer.isBuffer(bundle)
    ? bundle
    : Buffer.concat(await createReadStream(bundle.file, { end: MAX_HEADER_LENGTH }).toArray());
  const end = start.indexOf("\n\n");
  const [signature, ...header] = start.subarray(0, Math.max(end, 0)).toString().split("\n");
  if (signature !== SIGNATURE) throw new Error("This is not a git bundle.");

  for (const line of header.filter((entry) => entry.startsWith("-"))) {
    const commit = objectId(line.slice(1, 41));
    if (!(await mirror.has(commit))) {
      throw new Error(`The bundle builds on ${commit}, which is not in the mirror. Fetch its base first.`);
    }
  }
  await mirror.git.run(["index-pack", "--strict", "--fix-thin", "--stdin"], {
    input: Buffer.isBuffer(bundle)
      ? bundle.subarray(end + 2)
      : createReadStream(bundle.file, { start: end + 2 }),
  });
  // Only a worker's own bundle says which blob is which LFS object. One in a file comes from a sandbox.
  for (const line of Buffer.isBuffer(bundle) ? header : []) {
    const [, blob, oid] = LFS_REF.exec(line) ?? [];
    if (blob && oid) await mirror.lfs.record(oid, blob);
  }
}
