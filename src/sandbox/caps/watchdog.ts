import { readFile } from "node:fs/promises";
import type { Cap, Caps, ProcessList } from "../contract.ts";
import { readProcFile } from "./proc.ts";

const field = (text: string, name: string) =>
  Number(new RegExp(String.raw`^${name}:\s*(\d+)`, "m").exec(text)?.[1] ?? 0);
const total = (texts: string[], ...names: string[]) =>
  texts.reduce((sum, text) => names.reduce((more, name) => more + field(text, name), sum), 0);

/**
 * Counts only memory that the kernel could not free. That excludes the file cache, and address space that is only
 * reserved, as by Node and Go.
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

  // `status` counts shared pages again for each fork. `smaps_rollup` does not, but is slow, so it is read only now.
  const shares = [];
  for (const pid of pids) {
    const share = await readFile(`${proc}/${pid}/smaps_rollup`, "latin1").catch(() => "");
    shares.push(share.includes("Pss_Anon") ? share : readProcFile(`${proc}/${pid}/status`));
  }
  return isOver(shares) ? "memory" : undefined;
}
