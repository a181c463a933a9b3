import { readdirSync, readFileSync, statfsSync, statSync } from "node:fs";
import type { ProcessList } from "../contract.ts";

// These calls are synchronous: /proc never waits for a disk, and the thread pool would cost more than the read.

const TMPFS = 0x01021994;
/** /dev holds /dev/shm. */
const TMPFS_FOLDERS = ["/tmp", "/var/tmp", "/dev"];

export const listPids = (proc: string) => readdirSync(proc).filter((name) => /^\d+$/.test(name));

/** Empty for a process that has just ended. */
export function readProcFile(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

/** The fields after the name, which may itself contain spaces and brackets. */
export function readStat(pid: string) {
  const stat = readProcFile(`/proc/${pid}/stat`);
  const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { pid, state, parent, session };
}

/** Reads the sandbox's own /proc, which lists a pid namespace that no daemon can leave. */
export function listNamespaceProcesses(firstPid: string): ProcessList | undefined {
  const root = `/proc/${firstPid}/root`;
  try {
    // Until bubblewrap has changed its root, this is the host's.
    if (statSync(`${root}/proc`).dev === statSync("/proc").dev) return undefined;
    const tmpfsBytes = TMPFS_FOLDERS.map((folder) => statfsSync(root + folder))
      .filter(({ type }) => type === TMPFS)
      .reduce((sum, { blocks, bfree, bsize }) => sum + (blocks - bfree) * bsize, 0);
    return { proc: `${root}/proc`, pids: listPids(`${root}/proc`), tmpfsBytes };
  } catch {
    return undefined;
  }
}

/** With no namespace: `leader`'s session, and daemons with `marker` in their variables. Checks each pid once. */
export function followSession(leader: number | undefined, marker: string): () => ProcessList {
  let known = new Map<string, boolean>();
  const belongs = (pid: string) =>
    Number(readStat(pid).session) === leader || readProcFile(`/proc/${pid}/environ`).includes(marker);
  return () => {
    known = new Map(listPids("/proc").map((pid) => [pid, known.get(pid) ?? belongs(pid)]));
    return { proc: "/proc", pids: [...known.keys()].filter((pid) => known.get(pid)), tmpfsBytes: 0 };
  };
}
