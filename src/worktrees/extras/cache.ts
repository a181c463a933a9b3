import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { KeyedMutex } from "../git/keyed-mutex.ts";
import { requireRemote } from "../git/network.ts";
import { type BareMirror, openMirror } from "../mirror/mirror.ts";
import { FETCH } from "../mirror/ref-fetcher.ts";
import { ifMissing, listFolder } from "../scratch.ts";
import type { Origin } from "./addresses.ts";

const FETCH_ALL = [...FETCH, "--prune", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

/** Bytes of LFS content: in one checkout, and in the cache of all repositories. */
export interface LfsLimits {
  checkout: number;
  cache: number;
}

/** A worker's mirrors of submodules, and its LFS cache. Repositories share neither, since their rights differ. */
export class ExtrasCache {
  readonly #mirrors = new Map<string, BareMirror>();
  readonly #pins = new Set<Set<string>>();
  readonly locks = new KeyedMutex();

  constructor(
    private readonly repos: string,
    readonly limits: LfsLimits,
  ) {}

  mirrorName({ key }: Origin): string {
    return createHash("sha256").update(key).digest("hex").slice(0, 32);
  }

  mirrorFolder(repo: number, name: string): string {
    return join(this.repos, String(repo), "modules", name);
  }

  mirror(repo: number, name: string): Promise<BareMirror> {
    const folder = this.mirrorFolder(repo, name);
    return this.locks.run(folder, async () => {
      const mirror = this.#mirrors.get(folder) ?? (await openMirror(folder));
      this.#mirrors.set(folder, mirror);
      return mirror;
    });
  }

  forget(repo: number): void {
    for (const folder of this.#mirrors.keys())
      if (folder.startsWith(`${this.mirrorFolder(repo, "")}/`)) this.#mirrors.delete(folder);
  }

  /** Fetches every branch and tag, so that an agent can move the submodule. */
  async refresh({ git }: BareMirror, origin: Origin): Promise<void> {
    await this.locks.run(`fetch ${git.directory}`, () =>
      requireRemote(git.directory, origin, FETCH_ALL, "fetch it"),
    );
  }

  /** The LFS objects that `task` adds to `pinned` stay in the cache until it ends. */
  async withPins<Result>(task: (pinned: Set<string>) => Promise<Result>): Promise<Result> {
    const pinned = new Set<string>();
    this.#pins.add(pinned);
    try {
      return await task(pinned);
    } finally {
      this.#pins.delete(pinned);
      if (pinned.size > 0) await this.trim();
    }
  }

  /** Removes the least recently used LFS objects until the rest fits. */
  trim(): Promise<void> {
    return this.locks.run(":trim", async () => {
      const objects = [];
      for (const cache of await this.#listLfsFolders()) {
        for (const oid of await listFolder(cache)) {
          const found = await stat(join(cache, oid)).catch(ifMissing);
          if (found) objects.push({ file: join(cache, oid), oid, size: found.size, used: found.mtimeMs });
        }
      }
      let total = objects.reduce((sum, { size }) => sum + size, 0);
      for (const { file, oid, size } of objects.toSorted((one, other) => one.used - other.used)) {
        if (total <= this.limits.cache) break;
        if ([...this.#pins].some((pinned) => pinned.has(oid))) continue;
        // Synchronous, so that no checkout can pin it between the check and the removal.
        rmSync(file, { force: true });
        total -= size;
      }
    });
  }

  async #listLfsFolders(): Promise<string[]> {
    const mirrors = [];
    for (const repo of (await listFolder(this.repos)).map((name) => join(this.repos, name))) {
      const modules = await listFolder(join(repo, "modules"));
      mirrors.push(join(repo, "mirror.git"), ...modules.map((name) => join(repo, "modules", name)));
    }
    return mirrors.map((mirror) => join(mirror, "objects", "lfs"));
  }
}
