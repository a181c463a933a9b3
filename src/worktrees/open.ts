import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/contract.ts";
import { openCleanCheckout } from "./clean-checkout.ts";
import type { Worktrees } from "./contract.ts";
import type { Sources } from "./extras/contract.ts";
import { PrioritySemaphore } from "./checkout/priority-semaphore.ts";
import { type BareMirror, openMirror } from "./mirror/mirror.ts";
import { prune, readMirrorTimes } from "./mirror/prune.ts";
import { listFolder, Scratch } from "./scratch.ts";
import { SetupCache } from "./setup/cache.ts";
import { type RepoResources, CheckoutDirs } from "./checkout/dirs.ts";
import { WarmPool, type WarmPoolSettings } from "./setup/warm-pool.ts";
import { readState } from "./checkout/state.ts";
import { ExtrasCache, type LfsLimits } from "./extras/cache.ts";
import { readIncluded } from "./extras/included.ts";
import { KeyedMutex } from "./git/keyed-mutex.ts";
import { MirrorUsage } from "./mirror/usage.ts";
import { requireGit } from "./git/version.ts";
import { openWorktree } from "./worktree.ts";

const REPO_ID = /^\d+$/;
const THREAD_ID = /^\w[\w-]*$/;

export interface WorktreesSettings {
  /** No other process may use it at the same time. */
  directory: string;
  sandbox: Sandbox;
  /** Bytes. */
  cacheLimit: number;
  lfs: LfsLimits;
  /** Holds the operator's folders for `.worktreeinclude`, by owner and name. */
  files: string;
  spares: WarmPoolSettings;
}

function folderName(name: string | number, pattern: RegExp, kind: string): string {
  if (!pattern.test(String(name))) throw new Error(`${JSON.stringify(name)} is not the id of a ${kind}.`);
  return String(name);
}

export async function openWorktrees(settings: WorktreesSettings): Promise<Worktrees> {
  await requireGit();
  await mkdir(settings.directory, { recursive: true, mode: 0o700 });
  const directory = await realpath(settings.directory);
  const scratch = new Scratch(join(directory, "scratch"));
  const cache = new SetupCache(join(directory, "cache"), settings.cacheLimit, scratch);
  const depot = new ExtrasCache(join(directory, "repos"), settings.lfs);
  const mirrors = new Map<number, Promise<BareMirror>>();
  const spares = new WarmPool(settings.spares, directory, scratch, cache);
  const turns = new KeyedMutex();
  const users = new MirrorUsage();
  /** For each repository, so that a huge one holds up no other. */
  const allLanes = new Map<number, PrioritySemaphore>();

  const repoFolder = (repo: number) => join(directory, "repos", folderName(repo, REPO_ID, "repository"));
  const mirrorFolder = (repo: number) => join(repoFolder(repo), "mirror.git");

  async function mirror(repo: number): Promise<BareMirror> {
    const opening =
      mirrors.get(repo) ??
      openMirror(mirrorFolder(repo)).catch((error: unknown) => {
        mirrors.delete(repo);
        throw error;
      });
    mirrors.set(repo, opening);
    return opening;
  }

  async function grounds(repo: number, sources?: Sources): Promise<RepoResources> {
    const lanes = allLanes.get(repo) ?? new PrioritySemaphore();
    allLanes.set(repo, lanes);
    return {
      repo,
      mirror: await mirror(repo),
      sandbox: settings.sandbox,
      scratch,
      extrasCache: depot,
      writeSlots: lanes,
      sources,
    };
  }

  function threadFolder(repo: number, thread: string): string {
    return join(
      directory,
      "threads",
      folderName(repo, REPO_ID, "repository"),
      folderName(thread, THREAD_ID, "thread"),
    );
  }

  async function reposIn(folder: string): Promise<number[]> {
    return (await listFolder(join(directory, folder))).filter((name) => REPO_ID.test(name)).map(Number);
  }

  async function threadsOf(repo: number): Promise<string[]> {
    return (await listFolder(join(directory, "threads", String(repo)))).filter((name) =>
      THREAD_ID.test(name),
    );
  }

  async function remove(repo: number, thread: string): Promise<void> {
    const folder = threadFolder(repo, thread);
    await turns.run(folder, async () => {
      await (await mirror(repo)).deleteThreadRefs(thread, (await readState(folder))?.branch);
      await scratch.discard(folder);
    });
  }

  return {
    mirror,
    remove,
    async open(request) {
      const folder = threadFolder(request.repo, request.thread);
      return openWorktree(new CheckoutDirs(await grounds(request.repo, request.sources), folder), request, {
        cache,
        spares,
        withLock: (task) => turns.run(folder, task),
        remove: () => remove(request.repo, request.thread),
      });
    },
    async checkout(repo, commit, sources) {
      const end = await users.begin(repo);
      try {
        const checkout = await spares.pauseDuring(async () =>
          openCleanCheckout(await grounds(repo, sources), cache, commit),
        );
        return { ...checkout, remove: () => checkout.remove().finally(end) };
      } catch (error) {
        end();
        throw error;
      }
    },
    requestSpare: (request) =>
      users.during(request.repo, () => spares.request(request, () => grounds(request.repo, request.sources))),
    moveSpare: (of, update) =>
      users.during(of.repo, () => spares.follow(of, update, (sources) => grounds(of.repo, sources))),
    close: () => spares.close(),
    readIncluded: async (of) => readIncluded(await mirror(of.repo), settings.files, of),
    async list(only) {
      const found = [];
      for (const repo of only === undefined ? await reposIn("threads") : [only]) {
        found.push(...(await threadsOf(repo)).map((thread) => ({ repo, thread })));
      }
      return found;
    },
    using: (repo, task) => users.during(repo, task),
    async listMirrors() {
      const repos = await reposIn("repos");
      return Promise.all(
        repos.map(async (repo) => ({ repo, ...(await readMirrorTimes(mirrorFolder(repo))) })),
      );
    },
    async prune(repo, staleAfter) {
      const ifIdle = users.whileIdle(repo);
      if (!ifIdle) return;
      await spares.clear(repo);
      const shared = await grounds(repo);
      await prune(shared.mirror, {
        worktrees: (await threadsOf(repo)).map(
          (thread) => new CheckoutDirs(shared, threadFolder(repo, thread)),
        ),
        staleAfter,
        room: settings.spares.room,
        ifStillIdle: (change) =>
          ifIdle(async () => {
            await change().finally(() => mirrors.delete(repo));
            await mirror(repo);
          }),
      });
    },
    async removeMirror(repo) {
      const ifIdle = users.whileIdle(repo);
      if (!ifIdle || (await threadsOf(repo)).length > 0) return;
      await spares.clear(repo);
      await ifIdle(async () => {
        mirrors.delete(repo);
        depot.forget(repo);
        await scratch.discard(repoFolder(repo));
      });
    },
    async cleanUp() {
      await scratch.sweep();
      await cache.trim();
      await depot.trim();
      for (const repo of await reposIn("repos")) await (await mirror(repo)).compact();
    },
  };
}
