import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Site } from "./dirs.ts";

/** A tar file with no entries is a block of zeros. */
const EMPTY = gzipSync(Buffer.alloc(10_240));

export function conversationFolder(site: Site): string {
  return join(site.folder, "conversation");
}

function mounted(site: Site, source: string, writable: boolean) {
  const mount = { source, target: "/coppice/conversation", writable };
  return { mounts: [mount], env: { FOLDER: site.grounds.sandbox.pathOf(mount) } };
}

export async function packConversation(site: Site): Promise<Buffer> {
  // The folder is the host's own and no process can replace it, so its list of names is safe to read.
  const names = await readdir(conversationFolder(site)).catch(() => undefined);
  if (names?.length === 0) return Buffer.from(EMPTY);
  // Exit code 1 is for a file that a running agent added to meanwhile.
  return site.script(
    `tar -c -z -f - -C "$FOLDER" . || [ $? = 1 ]`,
    mounted(site, conversationFolder(site), false),
  );
}

/** Unpacks beside the folder first, so that a damaged archive costs nothing. */
export function unpackConversation(site: Site, archive: Buffer): Promise<void> {
  const { scratch } = site.grounds;
  return scratch.use(async (folder) => {
    const unpacked = join(folder, "conversation");
    await mkdir(unpacked);
    if (!archive.equals(EMPTY))
      await site.script(`tar -x -z -f - --no-same-owner -C "$FOLDER"; chmod u+rwx "$FOLDER"`, {
        ...mounted(site, unpacked, true),
        input: archive,
      });
    await scratch.discard(conversationFolder(site));
    await rename(unpacked, conversationFolder(site));
  });
}
