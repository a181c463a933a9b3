import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { CheckoutDirs } from "./dirs.ts";

/** A tar file with no entries is a block of zeros. */
const EMPTY_ARCHIVE = gzipSync(Buffer.alloc(10_240));

export function conversationFolder(dirs: CheckoutDirs): string {
  return join(dirs.folder, "conversation");
}

const toMounts = (source: string, writable = false) => ({
  FOLDER: { source, target: "/coppice/conversation", writable },
});

export async function packConversation(dirs: CheckoutDirs): Promise<Buffer> {
  // The folder is the host's own and no process can replace it, so its list of names is safe to read.
  const names = await readdir(conversationFolder(dirs)).catch(() => undefined);
  if (names?.length === 0) return Buffer.from(EMPTY_ARCHIVE);
  // tar exits with 1 if a running agent changed a file meanwhile.
  return dirs.script(`tar -c -z -f - -C "$FOLDER" . || [ $? = 1 ]`, {
    mounts: toMounts(conversationFolder(dirs)),
  });
}

/** Unpacks into a scratch folder first, so that a damaged archive loses nothing. */
export function unpackConversation(dirs: CheckoutDirs, archive: Buffer): Promise<void> {
  const { scratch } = dirs.resources;
  return scratch.use(async (folder) => {
    const unpacked = join(folder, "conversation");
    await mkdir(unpacked);
    if (!archive.equals(EMPTY_ARCHIVE))
      await dirs.script(`tar -x -z -f - --no-same-owner -C "$FOLDER"; chmod u+rwx "$FOLDER"`, {
        mounts: toMounts(unpacked, true),
        input: archive,
      });
    await scratch.discard(conversationFolder(dirs));
    await rename(unpacked, conversationFolder(dirs));
  });
}
