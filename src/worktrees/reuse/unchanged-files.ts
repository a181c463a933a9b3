import { statfs } from "node:fs/promises";
import { join } from "node:path";
import { NODE } from "../../sandbox/variables.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { splitLatin1 } from "../git/git.ts";

// Every change to a file or a folder sets its ctime, and no process in the sandbox can set that back. So a file is as we
// wrote it if its path, its inode and its ctime are the same as before.

/** The numbers of ext4, XFS, Btrfs, ZFS and F2FS. On tmpfs, a write through `mmap` can leave the ctime as it is. */
const KEEP_CTIME = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010];

const LISTING = "listing";

/** A record is a mode, a stamp and a path. A `.git` is written anew for each use, so its stamp matches nothing. */
const LIST = String.raw`
  list() { find "$1" -name .git -printf "0 - $2/%P\0" -prune -o -printf "%m %i,%C@ $2/%P\0"; }
  list "$WORK" work
  list "$HOME" home
`;

export const showsEveryChange = async (folder: string) => KEEP_CTIME.includes((await statfs(folder)).type);

/** Records the files of a checkout in which only our own scripts have run. No command can see the record. */
export async function listFiles(dirs: CheckoutDirs): Promise<void> {
  await dirs.script(LIST, { outputFile: join(dirs.folder, LISTING) });
}

/**
 * Moves the listed files that are unchanged from `used` to `folder`, which contains it, and lists them there. So nothing
 * has to be found or undone: what a command has added or touched is left behind. Returns the listed paths that are too.
 */
export async function moveUnchangedFiles(used: CheckoutDirs, folder: string): Promise<string[]> {
  const lost = await used.script(`cd "$NEW"; exec "$NODE" -e "$PROGRAM" "$USED"`, {
    mounts: { NEW: { source: folder, target: "/coppice/new", writable: true } },
    env: { NODE, USED: used.folder.slice(folder.length + 1), PROGRAM: `(${move.toString()})("${LISTING}")` },
  });
  return splitLatin1(lost);
}

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. Paths are latin1. */
function move(listing: string): void {
  const fs = process.getBuiltinModule("node:fs");
  const from = `${process.argv[1]}/`;
  const toBytes = (path: string) => Buffer.from(path, "latin1");
  const getParent = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
  const look = (path: string) => fs.lstatSync(toBytes(path), { bigint: true, throwIfNoEntry: false });
  // `find` prints a time in seconds, with ten decimals.
  const toStamp = (found: ReturnType<typeof look>) => `${found?.ino},${found?.ctimeNs}0`;
  // A file that was written in the same tick of the clock as the listing could change, and keep its ctime.
  const listedAt = look(from + listing)?.ctimeNs ?? 0n;
  const text = fs.readFileSync(from + listing, "latin1");
  const records = Array.from(
    text.matchAll(/(\d+) (\S+) ([^\0]*?)\/?\0/g),
    ([, mode = "", stamp = "", path = ""]) => ({
      mode,
      stamp: stamp.replace(".", ""),
      path,
      parent: getParent(path),
      isSame: false,
    }),
  );

  /** The folders that are still folders, with their modes. Only these are entered, so no link is followed. */
  const folders = new Map([["", ""]]);
  /** What has changed, and the folders above it. */
  const changed = new Set([""]);
  for (const record of records) {
    const { mode, stamp, path, parent } = record;
    if (!folders.has(parent)) continue;
    const found = look(from + path);
    if (found?.isDirectory()) folders.set(path, mode);
    record.isSame = found !== undefined && toStamp(found) === stamp && found.ctimeNs < listedAt;
    for (let above = path; !record.isSame && !changed.has(above); above = getParent(above))
      changed.add(above);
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
  const isKept = ({ isSame, path }: (typeof records)[number]) =>
    (isSame && !changed.has(path)) || made.has(path);
  for (const { path, parent } of records.filter((record) => isKept(record) && changed.has(record.parent))) {
    makeFolder(parent);
    fs.renameSync(toBytes(from + path), toBytes(path));
  }

  const kept = records.filter(isKept).map(({ mode, stamp, path, parent }) => {
    return `${mode} ${made.has(parent) ? toStamp(look(path)) : stamp} ${path}\0`;
  });
  // The listing must be later than the renames, or the next reset would lose those files.
  const after = Date.now() + 1;
  fs.writeFileSync(listing, kept.join(""), "latin1");
  while (fs.statSync(listing).ctimeMs <= after && Date.now() < after + 50) fs.chmodSync(listing, 0o600);
  process.stdout.write(toBytes(records.map((record) => (isKept(record) ? "" : `${record.path}\0`)).join("")));
}
