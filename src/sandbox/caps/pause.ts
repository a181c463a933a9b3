import { readdirSync, statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { sendSignal } from "../backend.ts";
import { listPids, readStat } from "./proc.ts";

/** Several rounds are needed: a process may fork before it stops, and it first finishes a write that it has started. */
const MAX_ROUNDS = 50;
const ROUND_MS = 10;

/** Includes `roots`, with parents first. Leaves out stopped and dead processes. */
function listRunningDescendants(roots: string[]): string[] {
  const all = listPids("/proc").map(readStat);
  const found = new Set(all.filter(({ pid }) => roots.includes(pid)));
  for (const { pid } of found) for (const other of all) if (other.parent === pid) found.add(other);
  return [...found].filter(({ state }) => state !== "T" && state !== "Z").map(({ pid }) => pid);
}

function statOpenFiles(pid: string) {
  try {
    const folder = `/proc/${pid}/fd`;
    return readdirSync(folder).flatMap(
      (name) => statSync(`${folder}/${name}`, { throwIfNoEntry: false }) ?? [],
    );
  } catch {
    return [];
  }
}

/** Stops `roots`, which are host pids, and their descendants. */
export async function pause(roots: string[]) {
  const stopped = new Set<string>();
  for (let round = 0; roots.length > 0 && round < MAX_ROUNDS; round++) {
    const more = listRunningDescendants(roots);
    if (more.length === 0) break;
    for (const pid of more) {
      stopped.add(pid);
      sendSignal(pid, "SIGSTOP");
    }
    await delay(ROUND_MS);
  }
  return {
    /** Bytes in deleted files of the disk `device` that the processes hold open. No walk of a folder finds those. */
    measureDeletedFiles(device: number) {
      const deleted = [...stopped]
        .flatMap(statOpenFiles)
        .filter(({ dev, nlink }) => dev === device && nlink === 0);
      const blocks = new Map(deleted.map(({ ino, blocks }) => [ino, blocks]));
      return 512 * [...blocks.values()].reduce((sum, count) => sum + count, 0);
    },
    resume() {
      // Children resume first, so that no shell sees one of its jobs stopped.
      for (const pid of [...stopped].toReversed()) sendSignal(pid, "SIGCONT");
      stopped.clear();
    },
  };
}
