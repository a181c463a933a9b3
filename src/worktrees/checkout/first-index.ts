import { copyFile, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutDirs } from "./dirs.ts";

/** The kernel's clock for file times is slightly behind the real one. */
const CLOCK_LAG_MS = 50;

/**
 * A copy of the index from when the checkout was made, which the sandbox cannot see. It has each file's inode and
 * ctime, which no process can fake, so a snapshot that starts from it reads only the files that were touched since.
 */
export const FIRST_INDEX = "first-index";

export const firstIndexPath = ({ folder }: CheckoutDirs) => join(folder, FIRST_INDEX);

/** Git rereads every file written in the same second as the index. A later mtime avoids that. Only for untouched files. */
export async function touchFirstIndex(dirs: CheckoutDirs): Promise<void> {
  const now = new Date(Date.now() - CLOCK_LAG_MS);
  await utimes(firstIndexPath(dirs), now, now);
}

export async function copyFirstIndex(dirs: CheckoutDirs, to: string): Promise<void> {
  const { mtime } = await stat(firstIndexPath(dirs));
  await copyFile(firstIndexPath(dirs), to);
  const second = Math.floor(mtime.getTime() / 1000);
  await utimes(to, second, second);
}
