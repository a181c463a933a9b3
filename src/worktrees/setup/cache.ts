import { mkdir, rename, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Finished } from "../../sandbox/contract.ts";
import { KeyedMutex } from "../git/keyed-mutex.ts";
import { ifMissing, listFolder, type Scratch, touch } from "../scratch.ts";

const STOPPED: Finished = { ending: { kind: "stopped" }, refusedHosts: [], stdout: "", log: "" };

/** Resolves to the run of `setup` if that failed. */
type Fill = Promise<Finished | undefined>;

interface CacheUse {
  /** Writes the entry's files into a folder. Ends when `signal` fires. */
  fill(folder: string): Fill;
  copy(folder: string): Promise<void>;
  signal: AbortSignal;
}

function unlessStopped(fill: Fill, signal: AbortSignal): Fill {
  return new Promise((resolve, reject) => {
    const stop = () => resolve(STOPPED);
    signal.addEventListener("abort", stop, { once: true });
    fill.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** Results of `setup`, one folder for each key. A folder appears atomically, and its mtime is its last use. */
export class SetupCache {
  readonly #fills = new Map<string, Fill>();
  readonly #users = new Set<{ key: string }>();
  readonly #locks = new KeyedMutex();

  constructor(
    private readonly root: string,
    private readonly limit: number,
    private readonly scratch: Scratch,
  ) {}

  /** Copies the entry, and fills it first if it is missing. If the fill fails, every waiting caller gets the failed run. */
  async use(key: string, use: CacheUse) {
    const user = { key };
    this.#users.add(user);
    try {
      const failed = await this.#ensure(key, use);
      if (failed === undefined) await use.copy(this.locate(key));
      return failed;
    } finally {
      this.#users.delete(user);
      await this.trim();
    }
  }

  async #ensure(key: string, use: CacheUse) {
    while (!use.signal.aborted) {
      const shared = this.#fills.get(key);
      if (shared === undefined) {
        const fill = this.#locks.run(key, () => this.#fill(key, use)).finally(() => this.#fills.delete(key));
        this.#fills.set(key, fill);
        return fill;
      }
      // If the caller that started the fill is stopped, another takes over.
      const failed = await unlessStopped(shared, use.signal);
      if (failed?.ending.kind !== "stopped") return failed;
    }
    return STOPPED;
  }

  async #fill(key: string, use: CacheUse) {
    const entry = this.locate(key);
    if (await touch(entry)) return undefined;
    return this.scratch.use(async (folder) => {
      const failed = await use.fill(folder);
      if (failed !== undefined) return failed;
      await mkdir(this.root, { recursive: true });
      await rename(folder, entry);
      return undefined;
    });
  }

  /** The entry's folder. It may be removed at any time, except during `use`. */
  locate(key: string): string {
    return join(this.root, key);
  }

  /** Differs each time that the entry is filled. Undefined if it is missing. This counts as a use. */
  async identify(key: string): Promise<string | undefined> {
    const entry = this.locate(key);
    const found = (await touch(entry)) ? await stat(entry).catch(ifMissing) : undefined;
    return found && `${found.ino} ${found.birthtimeMs}`;
  }

  /** The size in bytes of the largest entry whose key starts with `prefix`. */
  async measureLargest(prefix: string): Promise<number> {
    const keys = (await listFolder(this.root)).filter((key) => key.startsWith(prefix));
    const entries = await Promise.all(keys.map((key) => this.#measure(key).catch(ifMissing)));
    return Math.max(0, ...entries.map((entry) => entry?.size ?? 0));
  }

  /** Removes the least recently used entries until the rest fits. Entries in use stay. */
  trim(): Promise<void> {
    return this.#locks.run(":trim", async () => {
      const entries = await Promise.all((await listFolder(this.root)).map((key) => this.#measure(key)));
      // An entry that can never fit goes first, so that it does not push out the others.
      const age = ({ size, used }: { size: number; used: number }) => (size > this.limit ? 0 : used);
      let total = entries.reduce((sum, { size }) => sum + size, 0);
      for (const { key, size } of entries.toSorted((one, other) => age(one) - age(other))) {
        if (total <= this.limit) break;
        total -= size;
        // It is removed by the trim that follows its last use.
        if ([...this.#users].some((user) => user.key === key)) continue;
        await this.#locks.run(key, () => this.scratch.discard(this.locate(key)));
      }
    });
  }

  async #measure(key: string) {
    const entry = this.locate(key);
    const files = await Promise.all((await listFolder(entry)).map((name) => stat(join(entry, name))));
    return { key, used: (await stat(entry)).mtimeMs, size: files.reduce((sum, { size }) => sum + size, 0) };
  }
}
