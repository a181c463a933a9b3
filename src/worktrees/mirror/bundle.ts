import { createReadStream } from "node:fs";
import type { Mirror, Work } from "../contract.ts";
import { objectId, toRange } from "../git/git.ts";
import type { Stores } from "../lfs/store.ts";
import { listObjects } from "./objects.ts";

const SIGNATURE = "# v2 git bundle";
const MAX_HEADER_LENGTH = 2 ** 20;
const LFS_REF = /^([0-9a-f]{40}) refs\/lfs\/([0-9a-f]{64})$/;

async function listContent({ git, lfs }: Stores, range: string[]) {
  const [{ boundary, objects }, newLfs] = await Promise.all([listObjects(git, range), lfs.findNew(range)]);
  return { boundary, objects: [...objects, ...newLfs.map(({ blob }) => blob)], newLfs };
}

/**
 * Writes the header itself, because `git bundle create` takes refs and not commits. It also lists the objects itself:
 * git omits only those of ancestors, and an earlier run's uncommitted files are in no ancestor.
 */
export async function packWork(mirror: Stores, work: Work, base: string, known: string[] = []) {
  const { git } = mirror;
  if (work.head === base && work.files === base) return undefined;
  const { boundary, objects, newLfs } = await listContent(mirror, toRange([work.head, work.files], [base]));
  if (objects.length === 0) return undefined;

  const independent = known.length > 1 ? await git.lines(["merge-base", "--independent", ...known]) : known;
  // The newest first, since they make the best deltas.
  const tips = known.length > 1 ? await git.lines(["rev-list", "--no-walk", ...independent]) : known;
  const before = tips.length > 0 ? (await listContent(mirror, toRange(tips, [base]))).objects : [];
  const had = new Set(before.map((line) => line.slice(0, 40)));
  const needs = [...new Set([...tips, ...boundary])].map((commit) => `-${commit}`);
  const added = objects.filter((line) => !had.has(line.slice(0, 40)));
  const { output } = await git.run(["pack-objects", "--stdout", "-q"], { input: [...needs, ...added] });
  const header = [
    SIGNATURE,
    ...needs,
    `${work.head} refs/coppice/head`,
    `${work.files} refs/coppice/files`,
    ...newLfs.filter(({ blob }) => !had.has(blob)).map(({ blob, oid }) => `${blob} refs/lfs/${oid}`),
  ];
  return Buffer.concat([Buffer.from(`${header.join("\n")}\n\n`), output]);
}

/**
 * Imports a bundle's objects, and none of its refs. `git fetch` does not check a bundle's objects before git 2.46, so
 * the pack goes to `index-pack --strict`, which refuses malformed and missing objects.
 */
export async function importBundle(
  mirror: Stores & Pick<Mirror, "has">,
  bundle: Buffer | { file: string },
): Promise<void> {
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
  // Only a worker's own bundle is trusted to map blobs to LFS objects. A bundle in a file comes from a sandbox.
  for (const line of Buffer.isBuffer(bundle) ? header : []) {
    const [, blob, oid] = LFS_REF.exec(line) ?? [];
    if (blob && oid) await mirror.lfs.record(oid, blob);
  }
}
