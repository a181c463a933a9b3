import { readdir, readFile, readlink, stat } from "node:fs/promises";
import { basename } from "node:path";
import type { Mount } from "./contract.ts";
import { contains } from "./file-system.ts";

const MAX = { processes: 20, characters: 200 };
const OWN_PROCESSES = /\/coppice\/context|^coppice-(bridge|tools|services)\b/;
/** The processes of a service have no common name, but they work in its folder. */
const SERVICES_FOLDER = "/.coppice-services/";

/** The command lines of the processes in a checkout, except for the sandbox's own. Empty if there is no /proc. */
export async function listCommandLines({ source, target }: Mount, confined: boolean): Promise<string[]> {
  const own = await stat(source);
  async function isInside(pid: string): Promise<boolean> {
    const cwd = await readlink(`/proc/${pid}/cwd`);
    if (cwd.includes(SERVICES_FOLDER)) return false;
    if (!confined) return contains(source, cwd);
    const { dev, ino } = await stat(`/proc/${pid}/root${target}`);
    return dev === own.dev && ino === own.ino;
  }
  const lines = new Set<string>();
  for (const pid of await readdir("/proc").catch(() => [])) {
    if (!/^\d+$/.test(pid) || !(await isInside(pid).catch(() => false))) continue;
    const words = (await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "")).split("\0");
    const line = words.join(" ").trim();
    if (line && basename(words[0] ?? "") !== "bwrap" && !OWN_PROCESSES.test(line))
      lines.add(line.replaceAll(/\s+/g, " ").slice(0, MAX.characters));
  }
  // The newest were started by the agent, and the oldest belong to its harness.
  return [...lines].slice(-MAX.processes);
}
