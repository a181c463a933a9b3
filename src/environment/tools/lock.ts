import { randomUUID } from "node:crypto";
import { mkdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { errorCode } from "../../text/errors.ts";

const RENEW_MS = 2000;
const ABANDONED_MS = 30_000;
const POLL_MS = 100;

/** Sets a file's time to now. False if it is not there. */
export const touch = (path: string) =>
  utimes(path, new Date(), new Date()).then(
    () => true,
    () => false,
  );

async function tryMkdir(folder: string): Promise<boolean> {
  try {
    await mkdir(folder);
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw error;
  }
}

/**
 * Runs a task while no other process does. The lock is a folder whose time its holder renews, since containers that
 * share the store cannot see each other's processes. A holder that was paused, as on a laptop that sleeps, can lose it: the
 * task asks `isHeld` before it changes what others rely on.
 */
export async function withLock<T>(
  lock: string,
  signal: AbortSignal,
  task: (isHeld: () => Promise<boolean>) => Promise<T>,
): Promise<T> {
  while (!(await tryMkdir(lock))) {
    const renewedAt = (await stat(lock).catch(() => undefined))?.mtimeMs ?? Date.now();
    // Only one waiter can make this folder, and making it renews the lock.
    const takeOver = () => tryMkdir(join(lock, `after-${renewedAt}`)).catch(() => false);
    if (renewedAt < Date.now() - ABANDONED_MS && (await takeOver())) break;
    await delay(POLL_MS, undefined, { signal });
  }
  const [holder, id] = [join(lock, "holder"), randomUUID()];
  await writeFile(holder, id);
  const isHeld = async () => (await readFile(holder, "utf8").catch(() => "")) === id;
  const renewal = setInterval(() => void touch(lock), RENEW_MS);
  try {
    return await task(isHeld);
  } finally {
    clearInterval(renewal);
    if (await isHeld()) await rm(lock, { recursive: true, force: true });
  }
}
