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

/** A record is a mode, an inode, a ctime and a path. A `.git` is written anew for each use, so it has only a path. */
const LIST = String.raw`
  list() { find "$1" -name .git -printf "- - - $2/%P\0" -prune -o -printf "%m %i %C@ $2/%P\0"; }
  list "$WORK" work
  list "$HOME" home
`;

/** The program ends before V8's optimising compiler and its threads would pay off. */
const MOVE = `
  (${LIST}) > "$TMPDIR/now"
  cd "$NEW"
  exec "$NODE" --no-opt --single-threaded -e "$PROGRAM" "$USED" < "$TMPDIR/now"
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
  const lost = await used.script(MOVE, {
    mounts: { NEW: { source: folder, target: "/coppice/new", writable: true } },
    env: { NODE, USED: used.folder.slice(folder.length + 1), PROGRAM: `(${move.toString()})("${LISTING}")` },
  });
  return splitLatin1(lost);
}

/**
 * Runs in the sandbox, from its source text, so it cannot use anything else in this module. Its input is the records of
 * the files as they are now. Paths are latin1.
 */
function move(listing: string): void {
  const fs = process.getBuiltinModule("node:fs");
  const from = `${process.argv[1]}/`;
  const toBytes = (path: string) => Buffer.from(path, "latin1");
  const getParent = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
  const read = (file: string | number) => fs.readFileSync(file, "latin1").split("\0").slice(0, -1);
  const now = new Set(read(0));
  // A file that was written in the same tick of the clock as the listing could change, and keep its ctime.
  const listedAt = Math.floor(fs.statSync(from + listing).ctimeMs) / 1000;

  /** What has changed, and the folders above it. */
  const changed = new Set([""]);
  const records = read(from + listing).map((text) => {
    const [, mode = "", ctime, path = ""] = /^(\S+) \S+ (\S+) (.*[^/])/s.exec(text) ?? [];
    if (!now.has(text) || !(Number(ctime) < listedAt))
      for (let above = path; !changed.has(above); above = getParent(above)) changed.add(above);
    return { text, mode, path, parent: getParent(path) };
  });

  // A changed folder may have got more than a new mode, such as an ACL. It is made again.
  const modes = new Map(
    records.filter(({ path }) => changed.has(path)).map(({ path, mode }) => [path, mode]),
  );
  const made = new Set([""]);
  function makeFolder(path: string): void {
    if (made.has(path)) return;
    makeFolder(getParent(path));
    fs.mkdirSync(toBytes(path));
    fs.chmodSync(toBytes(path), modes.get(path) ?? "");
    made.add(path);
  }
  for (const { path, parent } of records) {
    if (changed.has(path) || !changed.has(parent)) continue;
    makeFolder(parent);
    fs.renameSync(toBytes(from + path), toBytes(path));
  }

  const isKept = (path: string) => !changed.has(path) || made.has(path);
  function listAgain({ text, mode, path, parent }: (typeof records)[number]): string {
    if (!made.has(parent)) return `${text}\0`;
    const { ino, ctimeNs } = fs.lstatSync(toBytes(path), { bigint: true });
    // As `find` prints them: a time has ten decimals, and the two top folders end in a slash.
    return `${mode} ${ino} ${String(ctimeNs).replace(/\d{9}$/, ".$&0")} ${path}${parent ? "" : "/"}\0`;
  }
  fs.writeFileSync(
    listing,
    records
      .filter(({ path }) => isKept(path))
      .map(listAgain)
      .join(""),
    "latin1",
  );
  // The listing must be later than the renames, or the next reset would lose those files.
  const after = Date.now() + 2;
  while (fs.statSync(listing).ctimeMs < after && Date.now() < after + 50) fs.chmodSync(listing, 0o600);
  process.stdout.write(toBytes([...changed].map((path) => (isKept(path) ? "" : `${path}\0`)).join("")));
}
