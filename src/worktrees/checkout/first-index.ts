import { copyFile, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutDirs } from "./dirs.ts";

/** The kernel stamps files by a clock that is a tick behind. */
const CLOCK_LAG_MS = 50;

/**
 * The index of a checkout as it was made, kept out of the sandbox's sight. It has each file's inode and ctime, which no
 * process can set, so a snapshot that starts from it reads only the files that were touched since.
 */
export const firstIndexPath = ({ folder }: CheckoutDirs) => join(folder, "first-index");

/** Git reads every file that is as new as the index, to the second. Only for a site that is still untouched. */
export async function touchFirstIndex(site: CheckoutDirs): Promise<void> {
  const now = new Date(Date.now() - CLOCK_LAG_MS);
  await utimes(firstIndexPath(site), now, now);
}

export async function copyFirstIndex(site: CheckoutDirs, to: string): Promise<void> {
  const { mtime } = await stat(firstIndexPath(site));
  await copyFile(firstIndexPath(site), to);
  const second = Math.floor(mtime.getTime() / 1000);
  await utimes(to, second, second);
}
