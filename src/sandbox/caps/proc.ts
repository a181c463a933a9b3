import { readdirSync, readFileSync, statfsSync, statSync } from "node:fs";
import type { Members } from "./contract.ts";

// What is read here never waits for a disk, and a trip through the thread pool would cost more than the reading.

const TMPFS = 0x01021994;
/** /dev holds /dev/shm. */
const IN_MEMORY = ["/tmp", "/var/tmp", "/dev"];

export const pidsIn = (proc: string) => readdirSync(proc).filter((name) => /^\d+$/.test(name));

/** Empty for a process that has just ended. */
export function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

/** All in the pid namespace of `first`, by the sandbox's own /proc, which no daemon can leave. */
export function membersOfNamespace(first: string): Members | undefined {
  const root = `/proc/${first}/root`;
  try {
    // Until bubblewrap has changed its root, this is the host's.
    if (statSync(`${root}/proc`).dev === statSync("/proc").dev) return undefined;
    const inMemory = IN_MEMORY.map((folder) => statfsSync(root + folder))
      .filter(({ type }) => type === TMPFS)
      .reduce((sum, { blocks, bfree, bsize }) => sum + (blocks - bfree) * bsize, 0);
    return { proc: `${root}/proc`, pids: pidsIn(`${root}/proc`), inMemory };
  } catch {
    return undefined;
  }
}

/** Without a namespace: the session of `leader`, and daemons by their environment. Each process is judged once. */
export function followSession(leader: number | undefined, marker: string): () => Members {
  let known = new Map<string, boolean>();
  function belongs(pid: string): boolean {
    const stat = textOf(`/proc/${pid}/stat`);
    const [, , , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return Number(session) === leader || textOf(`/proc/${pid}/environ`).includes(marker);
  }
  return () => {
    known = new Map(pidsIn("/proc").map((pid) => [pid, known.get(pid) ?? belongs(pid)]));
    return { proc: "/proc", pids: [...known.keys()].filter((pid) => known.get(pid)), inMemory: 0 };
  };
}
