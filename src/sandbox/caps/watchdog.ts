import { readFile } from "node:fs/promises";
import type { Cap, Caps, ProcessList } from "./contract.ts";
import { readProcFile } from "./proc.ts";

const field = (text: string, name: string) =>
  Number(new RegExp(String.raw`^${name}:\s*(\d+)`, "m").exec(text)?.[1] ?? 0);
const total = (texts: string[], ...names: string[]) =>
  texts.reduce((sum, text) => names.reduce((more, name) => more + field(text, name), sum), 0);

/**
 * The cap that the processes are over, if any. Memory is what the kernel could not drop: neither addresses that
 * are only reserved, as by Node and Go, nor the cache of files.
 */
export async function findExceededCap(
  { proc, pids, tmpfsBytes }: ProcessList,
  caps: Caps,
): Promise<Cap | undefined> {
  if (pids.length > caps.processes) return "processes";
  const statuses = pids.map((pid) => readProcFile(`${proc}/${pid}/status`));
  if (total(statuses, "Threads") > caps.processes) return "processes";

  // Shared memory mostly lies in a tmpfs, where it is counted already.
  const isOver = (texts: string[]) =>
    1024 * total(texts, "RssAnon", "VmSwap", "Pss_Anon", "SwapPss") +
      Math.max(tmpfsBytes, 1024 * total(texts, "RssShmem", "Pss_Shmem")) >
    caps.memory;
  if (!isOver(statuses)) return undefined;

  // A status counts pages again for each fork that shares them. The true share costs a walk of the page tables.
  const shares = [];
  for (const pid of pids) {
    const share = await readFile(`${proc}/${pid}/smaps_rollup`, "latin1").catch(() => "");
    shares.push(share.includes("Pss_Anon") ? share : readProcFile(`${proc}/${pid}/status`));
  }
  return isOver(shares) ? "memory" : undefined;
}
