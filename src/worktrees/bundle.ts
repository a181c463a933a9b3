import { createReadStream } from "node:fs";
import type { Work } from "./contract.ts";
import { objectId } from "./git.ts";
import type { BareMirror } from "./mirror.ts";

const SIGNATURE = "# v2 git bundle";
const LONGEST_HEADER = 2 ** 20;
const LFS_REF = /^([0-9a-f]{40}) refs\/lfs\/([0-9a-f]{64})$/;

/** Writes the header itself, because `git bundle create` takes refs and not commits. */
export async function packWork(
  { git, lfs }: BareMirror,
  work: Work,
  base: string,
): Promise<Buffer | undefined> {
  const range = [objectId(work.head), objectId(work.files), `^${objectId(base)}`];
  if (work.head === base && work.files === base) return undefined;
  const commits = await git.lines(["rev-list", "--boundary", ...range]);
  if (commits.length === 0) return undefined;
  const made = await lfs.madeIn(range);
  const { output } = await git.run(["pack-objects", "--revs", "--thin", "--stdout", "-q"], {
    input: `${[...range, ...made.map(({ blob }) => blob)].join("\n")}\n`,
  });
  const header = [
    SIGNATURE,
    ...commits.filter((line) => line.startsWith("-")),
    `${work.head} refs/coppice/head`,
    `${work.files} refs/coppice/files`,
    ...made.map(({ blob, oid }) => `${blob} refs/lfs/${oid}`),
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
    : Buffer.concat(await createReadStream(bundle.file, { end: LONGEST_HEADER }).toArray());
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
