import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { PushResult, Remote } from "../contract.ts";
import { objectId } from "../git/git.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import type { RepoResources } from "../checkout/dirs.ts";
import type { Snapshot } from "../save/snapshot.ts";
import { RefusedError } from "../extras/addresses.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { findAddedPointers } from "./pointers.ts";
import { readLfsConfig } from "./settings.ts";
import { toLfsUrl, upload } from "./transfer.ts";

/** The last place is where git-lfs itself keeps content, for an agent that has put it in charge. */
const CONTENT = `
  for file in "$GIT_DIR/objects/lfs/$OID" "$COMMON/objects/lfs/$OID" "$COMMON/lfs/objects/$FOLDER/$OID"; do
    if [ -f "$file" ]; then exec head -c "$SIZE" "$file"; fi
  done
`;

/** Brings into the mirror the content of the pointers that the snapshot's files, and the commits up to `tip`, add. */
export async function importNewContent(
  { mirror, scratch }: RepoResources,
  snapshot: Snapshot,
  tip: string,
  start: string,
) {
  if (!(await summarizeTree(mirror, snapshot.tree)).lfs) return;
  const range = [snapshot.tree, tip, `^${start}`, `^${start}^{tree}`];
  for (const pointer of await findAddedPointers(mirror.git, range)) {
    if (await mirror.lfs.has(pointer)) continue;
    const { oid, size } = pointer;
    const env = { OID: oid, SIZE: String(size), FOLDER: `${oid.slice(0, 2)}/${oid.slice(2, 4)}` };
    await scratch.use(async (folder) => {
      const outputFile = join(folder, "content");
      await snapshot.script(CONTENT, { env, outputFile });
      // A pointer with no content here came in by a merge, or was written by hand. The next checkout finds out which.
      await mirror.lfs.add(pointer, createReadStream(outputFile), { made: true });
    });
  }
}

/** Uploads what a push of `commit` would point to. Gives the refusal, if there is one. */
export async function uploadNewContent(
  mirror: BareMirror,
  remote: Remote,
  commit: string,
): Promise<PushResult | undefined> {
  const made = await mirror.lfs.findNew([objectId(commit), "--not", "--glob=refs/coppice/fetched/*"]);
  if (made.length === 0) return undefined;
  try {
    const trusted = await mirror.fetch(remote, "HEAD");
    if (trusted && (await readLfsConfig(mirror, trusted, remote.url)).elsewhere)
      throw new RefusedError(".lfsconfig names a server to which Coppice may not write");
    const server = { ...remote, url: toLfsUrl(remote.url) };
    await upload(server, made, ({ blob }) => mirror.git.stream(["cat-file", "blob", blob]));
    return undefined;
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    const paths = made.slice(0, 10).map(({ path }) => path);
    return { kind: "refused", reason: `Could not upload ${paths.join(", ")} to Git LFS: ${error.message}.` };
  }
}
