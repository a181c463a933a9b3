import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rmdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { errorMessage } from "../../text/errors.ts";
import type { Cap, Caps } from "../contract.ts";
import { readProcFile } from "./proc.ts";

const CONTROLLERS = ["memory", "pids"];

export interface CgroupContext {
  root: string;
  /** The text of /proc/self/cgroup. */
  membership: string;
  pid: number;
  uid: number | undefined;
}

export const readCgroupContext = (): CgroupContext => ({
  root: "/sys/fs/cgroup",
  membership: readProcFile("/proc/self/cgroup"),
  pid: process.pid,
  uid: process.getuid?.(),
});

const readWords = (file: string) => readProcFile(file).split(/\s+/).filter(Boolean);

/** Prepares this process's cgroup to hold one child cgroup for each launch. It never writes outside that cgroup. */
export async function claimCgroup(context: CgroupContext): Promise<{ folder: string } | { why: string }> {
  const { root, membership, pid, uid } = context;
  const path = /^0::(\/.*)$/m.exec(membership)?.[1];
  if (!path || !existsSync(join(root, "cgroup.controllers")))
    return { why: "this host does not use cgroup v2" };
  const folder = join(root, path);
  // Root can write to any cgroup, so write access does not show that this one was delegated.
  if (uid === 0) return { why: "Coppice runs as root" };
  const owner = (await stat(folder).catch(() => undefined))?.uid;
  if (path.split("/").includes("..") || owner !== uid) return { why: "its cgroup is not delegated to it" };
  const missing = CONTROLLERS.filter((name) => !readWords(join(folder, "cgroup.controllers")).includes(name));
  if (missing.length > 0) return { why: `its cgroup has no ${missing.join(" or ")} controller` };
  if (readWords(join(folder, "cgroup.procs")).join() !== String(pid))
    return { why: "it shares its cgroup with other processes" };
  try {
    // A cgroup that enables controllers for its children cannot hold a process itself.
    await mkdir(join(folder, "coppice"), { recursive: true });
    await writeFile(join(folder, "coppice", "cgroup.procs"), String(pid));
    await writeFile(join(folder, "cgroup.subtree_control"), CONTROLLERS.map((name) => `+${name}`).join(" "));
    return { folder };
  } catch (error) {
    return { why: `its cgroup cannot be divided (${errorMessage(error)})` };
  }
}

/** Undefined if the kernel refuses another cgroup. */
export async function makeCgroup(parent: string, caps: Caps) {
  const folder = join(parent, `sandbox-${randomBytes(6).toString("hex")}`);
  const set = (name: string, value: number) => writeFile(join(folder, name), String(value));
  const hasEvent = (file: string, event: string) =>
    new RegExp(`^${event} [1-9]`, "m").test(readProcFile(join(folder, file)));
  // If it is still busy, systemd removes it with the service's cgroup.
  const remove = () => rmdir(folder).catch(() => {});
  try {
    await mkdir(folder);
    await Promise.all([
      set("memory.max", caps.memory),
      set("memory.oom.group", 1),
      set("pids.max", caps.processes),
      // A kernel that does not account for swap lacks this file.
      set("memory.swap.max", 0).catch(() => {}),
    ]);
  } catch {
    await remove();
    return undefined;
  }
  return {
    /** Moves a command into the cgroup before it can start any process. */
    commandPrefix: ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"', join(folder, "cgroup.procs")],
    /** The cap that the kernel has enforced, if any. */
    capReached(): Cap | undefined {
      // A kill without an `oom` event means that the whole machine ran out of memory.
      if (hasEvent("memory.events", "oom") && hasEvent("memory.events", "oom_kill")) return "memory";
      return hasEvent("pids.events", "max") ? "processes" : undefined;
    },
    remove,
  };
}
