import { mkdtempSync, statSync } from "node:fs";
import { lstat, mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorCode } from "../text/errors.ts";

/** Containers can share the folder, and a process id means something only in its own namespace. */
const PID_NAMESPACE = (statSync("/proc/self/ns/pid", { throwIfNoEntry: false })?.ino ?? 0).toString(36);
const FOLDER_NAME = new RegExp(`^coppice-[a-z]+-${PID_NAMESPACE}-(\\d+)-\\w{6}$`);

const getPrefix = (kind: string) => join(tmpdir(), `coppice-${kind}-${PID_NAMESPACE}-${process.pid}-`);

/**
 * A private folder, which the caller removes. Its name holds the pid, so that it can be found if this process is
 * killed.
 */
export const makeTempFolder = (kind: string) => mkdtemp(getPrefix(kind));
export const makeTempFolderSync = (kind: string) => mkdtempSync(getPrefix(kind));

export async function withTempFolder<T>(kind: string, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await makeTempFolder(kind);
  try {
    return await use(folder);
  } finally {
    await removeFolder(folder);
  }
}

/** An agent can leave files that cannot be removed. That must not fail the caller. */
export const removeFolder = (folder: string) => rm(folder, { recursive: true, force: true }).catch(() => {});

function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}

/** Removes the folders that killed processes of this user have left. */
export async function removeOrphanedTempFolders(): Promise<void> {
  for (const name of await readdir(tmpdir())) {
    const [, pid] = FOLDER_NAME.exec(name) ?? [];
    if (!pid || !isGone(Number(pid))) continue;
    const folder = join(tmpdir(), name);
    // Another worker may have just removed it.
    const found = await lstat(folder).catch(() => undefined);
    if (found && found.uid === process.getuid?.()) await removeFolder(folder);
  }
}
