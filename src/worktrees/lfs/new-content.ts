import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { RepoResources } from "../checkout/dirs.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import type { Snapshot } from "../save/snapshot.ts";
import { findAddedPointers } from "./pointers.ts";

/** The last path is git-lfs's own store, for an agent that has installed git-lfs. */
const CONTENT = `
  for file in "$GIT_DIR/objects/lfs/$OID" "$COMMON/objects/lfs/$OID" "$COMMON/lfs/objects/$FOLDER/$OID"; do
    if [ -f "$file" ]; then exec head -c "$SIZE" "$file"; fi
  done
`;

/** Imports the content of the pointers that the snapshot's files, and the commits up to `tip`, add. */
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
      // A pointer with no content here came from a merge, or was written by hand. The next checkout finds out which.
      await mirror.lfs.add(pointer, createReadStream(outputFile), { isNew: true });
    });
  }
}
