import { closeSync, openSync, statSync, unlinkSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { ProcessTree } from "../backend.ts";
import { type Ending, type FreeDisk, getWritableMounts, type Launch, type Sandbox } from "../contract.ts";
import { FreeDiskWatch } from "./free-disk.ts";

const RESERVE_BYTES = 2 ** 20;

interface Watched {
  tree: ProcessTree;
  end(this: void, ending: Ending): void;
  getOutputBytes(): number;
}

/** Ends one launch if it fills the disk. */
export interface FreeDiskGuard {
  watch(running: Watched): void;
  /** If the launch has filled the disk, frees space and returns the ending. */
  release(): Promise<Ending | undefined>;
}

/** Reserves some disk space in an unlinked file, and returns its descriptor. Undefined if the disk is full. */
function reserveSpace(folder: string): number | undefined {
  let descriptor;
  try {
    descriptor = openSync(join(folder, "reserve"), "w");
    unlinkSync(join(folder, "reserve"));
    writeSync(descriptor, Buffer.alloc(RESERVE_BYTES));
    return descriptor;
  } catch {
    if (descriptor !== undefined) closeSync(descriptor);
    return undefined;
  }
}

/** Without a namespace, a daemon is no descendant of the first process. */
async function findRootPids({ root, listProcesses }: ProcessTree, confined: boolean): Promise<string[]> {
  if (root.exitCode !== null || root.signalCode !== null) return [];
  return confined ? [String(root.pid)] : ((await listProcesses().catch(() => undefined))?.pids ?? []);
}

export function createFreeDiskGuards(settings: FreeDisk) {
  const ending: Ending = { kind: "limit", limit: "free-disk", amount: settings.minBytes };
  const watches = new Map<string, FreeDiskWatch>();
  /** One write can take all free space, but the launch that cleans up needs room for a temporary folder. */
  let reserve: number | undefined;

  return (sandbox: Sandbox, { mounts, internal }: Launch, scratch: string): FreeDiskGuard => {
    const started = Date.now();
    // With `sandbox: none`, its temporary files are in `scratch`.
    const folders = [...getWritableMounts(mounts).map(({ source }) => source), scratch];
    const device = statSync(mounts.home.source).dev;
    // Internal scripts save the work of a launch that was ended, so they may continue down to half of the limit.
    const minBytes = internal ? settings.minBytes / 2 : settings.minBytes;
    const watch = watches.get(`${device} ${minBytes}`) ?? new FreeDiskWatch(device, minBytes);
    watches.set(`${device} ${minBytes}`, watch);
    reserve ??= reserveSpace(scratch);
    let running: Watched | undefined;
    let hasFilled = false;

    const unwatch = watch.add({
      folders: folders.filter((folder) => statSync(folder, { throwIfNoEntry: false })?.dev === device),
      started,
      findRootPids: async () => (running ? findRootPids(running.tree, sandbox.confined) : []),
      // An internal script prints an archive or a pack, which the host writes to the disk.
      getOutputBytes: () => (internal && running ? running.getOutputBytes() : 0),
      end() {
        hasFilled = true;
        running?.end(ending);
      },
    });
    return {
      watch: (watched) => void (running = watched),
      async release() {
        // It may have filled the disk and exited between two checks.
        if (!internal && !hasFilled) await watch.check();
        unwatch();
        if (internal || !hasFilled) return undefined;
        if (reserve !== undefined) closeSync(reserve);
        reserve = undefined;
        // If this fails, the worker stays paused and reports a full disk. The run's work must still be saved.
        await settings.makeRoom(sandbox, mounts, started).catch(() => {});
        return ending;
      },
    };
  };
}
