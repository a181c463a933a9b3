import { existsSync } from "node:fs";
import {
  type Cap,
  type Caps,
  type Ending,
  type Enforcer,
  type FreeDisk,
  getWritableMounts,
  type Launch,
  type Sandbox,
} from "../contract.ts";
import { type CgroupContext, claimCgroup, makeCgroup } from "./cgroup.ts";
import { createDiskCheck } from "./disk.ts";
import { createFreeDiskGuards, type FreeDiskGuard } from "./free-disk-guard.ts";
import { findExceededCap } from "./watchdog.ts";

/** A shorter launch is never checked. */
const CHECK_INTERVAL_MS = 500;
const MEASURE_TIMEOUT_MS = 10 * 60_000;

/** Enforces the caps on one launch. `release` also returns the ending if the kernel enforced a cap. */
export interface Guard extends FreeDiskGuard {
  commandPrefix: string[];
}

export interface Guards {
  enforcer: Enforcer;
  /** `scratch` is the launch's private folder. */
  create(sandbox: Sandbox, launch: Launch, scratch: string): Promise<Guard>;
}

export async function openGuards(caps: Caps, context: CgroupContext, freeDisk?: FreeDisk): Promise<Guards> {
  const claimed = await claimCgroup(context);
  const hasProc = existsSync("/proc/self/status");
  const guardDisk = freeDisk && createFreeDiskGuards(freeDisk);
  const endingAt = (limit: Cap): Ending => ({ kind: "limit", limit, amount: caps[limit] });

  async function create(sandbox: Sandbox, launch: Launch, scratch: string): Promise<Guard> {
    const disk = guardDisk?.(sandbox, launch, scratch);
    // Internal launches get no cgroup and no disk cap. They are many and short, and entering a cgroup takes
    // milliseconds. They must also be able to save the work of a checkout that is too large.
    const cgroup =
      "folder" in claimed && !launch.internal ? await makeCgroup(claimed.folder, caps) : undefined;
    const released = new AbortController();
    const isTooLarge = launch.internal
      ? undefined
      : createDiskCheck(launch.mounts.cwd.source, caps.disk, () =>
          measureWritableMounts(launch, sandbox, released.signal),
        );
    const timers = new Set<NodeJS.Timeout>();
    const checks = new Set<Promise<void>>();

    /** Each check has its own timer, so that a slow disk measurement does not delay the others. */
    function poll(check: () => Promise<Cap | undefined>, end: (ending: Ending) => void): void {
      const timer = setTimeout(() => {
        const checking = check()
          .catch(() => undefined)
          .then((cap) => {
            checks.delete(checking);
            if (released.signal.aborted) return;
            if (cap) end(endingAt(cap));
            else timer.refresh();
          });
        checks.add(checking);
      }, CHECK_INTERVAL_MS);
      timers.add(timer);
    }

    return {
      commandPrefix: cgroup?.commandPrefix ?? [],
      watch(running) {
        const { tree, end } = running;
        disk?.watch(running);
        poll(async () => {
          if (cgroup) return cgroup.capReached();
          const found = hasProc ? await tree.listProcesses() : undefined;
          return found && findExceededCap(found, caps);
        }, end);
        if (isTooLarge) poll(async () => ((await isTooLarge()) ? "disk" : undefined), end);
      },
      async release() {
        released.abort();
        timers.forEach(clearTimeout);
        await Promise.all(checks);
        const cap = cgroup?.capReached();
        await cgroup?.remove();
        return (await disk?.release()) ?? (cap && endingAt(cap));
      },
    };
  }

  if ("folder" in claimed) return { enforcer: { by: "cgroup" }, create };
  if (hasProc) return { enforcer: { by: "watchdog", why: claimed.why }, create };
  return { enforcer: { by: "nothing", why: "this host has no /proc" }, create };
}

/** In bytes. The host never reads a checkout, so `du` runs in a sandbox. */
async function measureWritableMounts({ mounts }: Launch, sandbox: Sandbox, signal: AbortSignal) {
  const folders = getWritableMounts(mounts).map((mount) => sandbox.pathInside(mount));
  if (folders.length === 0) return undefined;
  // Files change meanwhile, so `du` may fail and still print the total.
  const { stdout } = await sandbox.run({
    command: ["du", "-skc", "--", ...folders],
    mounts,
    limits: { time: MEASURE_TIMEOUT_MS },
    internal: true,
    signal,
  });
  const kilobytes = /(\d+)\s+total\n$/.exec(stdout)?.[1];
  return kilobytes === undefined ? undefined : 1024 * Number(kilobytes);
}
