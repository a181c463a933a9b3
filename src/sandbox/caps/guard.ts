import { existsSync } from "node:fs";
import type { Tree } from "../backend.ts";
import type { Ending, FreeDisk, Launch, Sandbox } from "../contract.ts";
import { claimCgroup, makeCgroup, type Whereabouts } from "./cgroup.ts";
import type { Cap, Caps, Enforcer } from "./contract.ts";
import { diskGauge } from "./disk.ts";
import { type FreeDiskGuard, freeDiskGuards } from "./free-disk-guard.ts";
import { capPassedBy } from "./watchdog.ts";

/** A launch that is over sooner is never looked at. */
const LOOK_EVERY = 500;
const TIME_TO_MEASURE = 10 * 60_000;

/** Holds one launch to the caps. */
export interface Guard {
  /** Goes before the launch's command. */
  entrance: string[];
  /** Called before the first process starts, with the launch's private folder. */
  prepare(scratch: string): void;
  watch(tree: Tree, end: (ending: Ending) => void, printed: () => number): void;
  /** Stops watching. Gives the ending, if the kernel stepped in or the launch filled the disk. */
  release(): Promise<Ending | undefined>;
}

export interface Guards {
  enforcer: Enforcer;
  of(launch: Launch, sandbox: Sandbox): Promise<Guard>;
}

export async function openGuards(caps: Caps, where: Whereabouts, freeDisk?: FreeDisk): Promise<Guards> {
  const own = await claimCgroup(where);
  const hasProc = existsSync("/proc/self/status");
  const guardDisk = freeDisk && freeDiskGuards(freeDisk);
  const endingAt = (limit: Cap): Ending => ({ kind: "limit", limit, amount: caps[limit] });

  async function of(launch: Launch, sandbox: Sandbox): Promise<Guard> {
    // Bare launches are Coppice's own scripts. They are many and short, and moving into a cgroup takes
    // milliseconds. They also save the work of a checkout that is too large.
    const cgroup = "folder" in own && !launch.bare ? await makeCgroup(own.folder, caps) : undefined;
    const released = new AbortController();
    const isTooLarge = launch.bare
      ? undefined
      : diskGauge(launch.place.cwd.source, caps.disk, () => sizeOf(launch, sandbox, released.signal));
    let disk: FreeDiskGuard | undefined;
    const timers = new Set<NodeJS.Timeout>();
    const looks = new Set<Promise<void>>();

    /** Each has its own round, so that a long walk of the disk does not hold up the others. */
    function keep(look: () => Promise<Cap | undefined>, end: (ending: Ending) => void): void {
      const timer = setTimeout(() => {
        const looking = look()
          .catch(() => undefined)
          .then((cap) => {
            looks.delete(looking);
            if (released.signal.aborted) return;
            if (cap) end(endingAt(cap));
            else timer.refresh();
          });
        looks.add(looking);
      }, LOOK_EVERY);
      timers.add(timer);
    }

    return {
      entrance: cgroup?.entrance ?? [],
      prepare(scratch) {
        disk = guardDisk?.(sandbox, launch, scratch);
      },
      watch(tree, end, printed) {
        disk?.watch(tree, end, printed);
        keep(async () => {
          if (cgroup) return cgroup.capReached();
          const found = hasProc ? await tree.members() : undefined;
          return found && capPassedBy(found, caps);
        }, end);
        if (isTooLarge) keep(async () => ((await isTooLarge()) ? "disk" : undefined), end);
      },
      async release() {
        released.abort();
        timers.forEach(clearTimeout);
        await Promise.all(looks);
        const cap = cgroup?.capReached();
        await cgroup?.remove();
        return (await disk?.release()) ?? (cap && endingAt(cap));
      },
    };
  }

  if ("folder" in own) return { enforcer: { by: "cgroup" }, of };
  return {
    enforcer: hasProc ? { by: "watchdog", why: own.why } : { by: "nothing", why: "this host has no /proc" },
    of,
  };
}

/** Bytes in all that the launch may write to. The host never looks inside a checkout, so `du` runs in a sandbox. */
async function sizeOf({ place }: Launch, sandbox: Sandbox, signal: AbortSignal): Promise<number | undefined> {
  const folders = [place.cwd, place.home, ...place.mounts]
    .filter(({ writable }) => writable)
    .map((mount) => sandbox.pathOf(mount));
  if (folders.length === 0) return undefined;
  // Files come and go meanwhile, so `du` may complain and still give the total.
  const { stdout } = await sandbox.run({
    command: ["du", "-skc", "--", ...folders],
    place,
    limits: { time: TIME_TO_MEASURE },
    bare: true,
    signal,
  });
  const kilobytes = /(\d+)\s+total\n$/.exec(stdout)?.[1];
  return kilobytes === undefined ? undefined : 1024 * Number(kilobytes);
}
