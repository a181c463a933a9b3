import { mkdtempSync, statSync } from "node:fs";
import { lstat, mkdtemp, readdir, readlink, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { errorCode } from "../text/errors.ts";
import { sendSignal } from "./backend.ts";
import { listPids, readProcFile } from "./caps/proc.ts";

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

/** Whether a folder of this name belongs to a process that has ended. */
function isOrphaned(name: string): boolean {
  const [, pid] = FOLDER_NAME.exec(name) ?? [];
  try {
    return pid !== undefined && !process.kill(Number(pid), 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}

/** Removes the folders that killed processes of this user have left. */
export async function removeOrphanedTempFolders(): Promise<void> {
  for (const name of await readdir(tmpdir())) {
    if (!isOrphaned(name)) continue;
    const folder = join(tmpdir(), name);
    // Another worker may have just removed it.
    const found = await lstat(folder).catch(() => undefined);
    if (found && found.uid === process.getuid?.()) await removeFolder(folder);
  }
}

/**
 * If a process is killed while it starts a sandbox, bubblewrap ends too, but its child waits for it for ever. That child
 * has run nothing. It is known by its output, which is a pipe of the killed process.
 */
export async function endOrphanedLaunches(): Promise<void> {
  if (process.platform !== "linux") return;
  for (const pid of listPids("/proc").filter((one) => readProcFile(`/proc/${one}/comm`) === "bwrap\n")) {
    const output = await readlink(`/proc/${pid}/fd/1`).catch(() => "");
    if (isOrphaned(basename(dirname(output)))) sendSignal(pid, "SIGKILL");
  }
}
