import { rename, statfs } from "node:fs/promises";
import { join } from "node:path";
import { NODE } from "../../sandbox/variables.ts";
import { CheckoutDirs } from "../checkout/dirs.ts";
import { FIRST_INDEX } from "../checkout/first-index.ts";

// Every change to a file or a folder sets its ctime, and no process in the sandbox can set that back. So a file is as we
// wrote it if its path, its inode and its ctime are the same as before.

/** The numbers of ext4, XFS, Btrfs, ZFS and F2FS. On tmpfs, a write through `mmap` can leave the ctime as it is. */
const KEEP_CTIME = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010];

const LISTING = "listing";

/** A `.git` is written anew for each use. It gets a stamp that matches nothing. */
const LIST = String.raw`
  list() { find "$1" -name .git -printf "0 - $2/%P\0" -prune -o -printf "%m %i,%C@ $2/%P\0"; }
  list "$WORK" work
  list "$HOME" home
`;

export const showsEveryChange = async (folder: string) => KEEP_CTIME.includes((await statfs(folder)).type);

/** Records the files of a checkout in which only our own scripts have run. No sandbox can see the record. */
export async function listFiles(dirs: CheckoutDirs): Promise<void> {
  await dirs.script(LIST, { outputFile: join(dirs.folder, LISTING) });
}

/**
 * Returns a new scratch folder with the listed files that are unchanged, and erases the used one. So nothing has to be
 * found or undone: what a command has added or touched is simply not taken along.
 */
export async function keepUnchangedFiles(dirs: CheckoutDirs): Promise<string> {
  const { scratch } = dirs.resources;
  const folder = await scratch.make();
  try {
    const used = join(folder, "used");
    await scratch.handOver(dirs.folder, used);
    await new CheckoutDirs(dirs.resources, used).script(`cd "$NEW"; exec "$NODE" -e "$PROGRAM"`, {
      mounts: { NEW: { source: folder, target: "/coppice/new", writable: true } },
      env: { NODE, PROGRAM: `(${moveUnchanged.toString()})("used/", "${LISTING}")` },
    });
    await rename(join(used, FIRST_INDEX), join(folder, FIRST_INDEX));
    await scratch.discard(used);
    return folder;
  } catch (error) {
    await scratch.release(folder);
    throw error;
  }
}

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. Paths are latin1. */
function moveUnchanged(from: string, listing: string): void {
  const fs = process.getBuiltinModule("node:fs");
  const toBytes = (path: string) => Buffer.from(path, "latin1");
  const getParent = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
  // A file that was written in the same tick of the clock as the listing could change, and keep its ctime.
  const listedAt = fs.statSync(from + listing, { bigint: true }).ctimeNs;
  const records = fs.readFileSync(from + listing, "latin1").matchAll(/(\d+) (\S+) ([^\0]*?)\/?\0/g);

  /** The folders that are still folders, with their modes. Only these are entered, so no link is followed. */
  const folders = new Map([["", ""]]);
  /** Changed files and folders, and the folders above them. */
  const changed = new Set([""]);
  const unchanged: string[] = [];
  for (const [, mode = "", stamp, path = ""] of records) {
    if (!folders.has(getParent(path))) continue;
    const found = fs.lstatSync(toBytes(from + path), { bigint: true, throwIfNoEntry: false });
    if (found?.isDirectory()) folders.set(path, mode);
    // `find` prints a time in seconds, with ten decimals.
    const isSame = found && `${found.ino},${found.ctimeNs}0` === stamp?.replace(".", "");
    if (isSame && found.ctimeNs < listedAt) unchanged.push(path);
    else for (let above = path; !changed.has(above); above = getParent(above)) changed.add(above);
  }

  // A changed folder may have got more than a new mode, such as an ACL. It is made again.
  const made = new Set([""]);
  function makeFolder(path: string): void {
    if (made.has(path)) return;
    makeFolder(getParent(path));
    fs.mkdirSync(toBytes(path));
    fs.chmodSync(toBytes(path), folders.get(path) ?? "");
    made.add(path);
  }
  for (const path of unchanged) {
    if (changed.has(path) || !changed.has(getParent(path))) continue;
    makeFolder(getParent(path));
    fs.renameSync(toBytes(from + path), toBytes(path));
  }
}
