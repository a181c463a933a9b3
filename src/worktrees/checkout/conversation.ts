import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { CheckoutDirs } from "./dirs.ts";

/** A tar file with no entries is a block of zeros. */
const EMPTY_ARCHIVE = gzipSync(Buffer.alloc(10_240));

export function conversationFolder(site: CheckoutDirs): string {
  return join(site.folder, "conversation");
}

function mountOptions(site: CheckoutDirs, source: string, writable: boolean) {
  const mount = { source, target: "/coppice/conversation", writable };
  return { mounts: [mount], env: { FOLDER: site.resources.sandbox.pathInside(mount) } };
}

export async function packConversation(site: CheckoutDirs): Promise<Buffer> {
  // The folder is the host's own and no process can replace it, so its list of names is safe to read.
  const names = await readdir(conversationFolder(site)).catch(() => undefined);
  if (names?.length === 0) return Buffer.from(EMPTY_ARCHIVE);
  // Exit code 1 is for a file that a running agent added to meanwhile.
  return site.script(
    `tar -c -z -f - -C "$FOLDER" . || [ $? = 1 ]`,
    mountOptions(site, conversationFolder(site), false),
  );
}

/** Unpacks beside the folder first, so that a damaged archive costs nothing. */
export function unpackConversation(site: CheckoutDirs, archive: Buffer): Promise<void> {
  const { scratch } = site.resources;
  return scratch.use(async (folder) => {
    const unpacked = join(folder, "conversation");
    await mkdir(unpacked);
    if (!archive.equals(EMPTY_ARCHIVE))
      await site.script(`tar -x -z -f - --no-same-owner -C "$FOLDER"; chmod u+rwx "$FOLDER"`, {
        ...mountOptions(site, unpacked, true),
        input: archive,
      });
    await scratch.discard(conversationFolder(site));
    await rename(unpacked, conversationFolder(site));
  });
}
