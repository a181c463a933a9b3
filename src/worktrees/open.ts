import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/contract.ts";
import { CheckoutDirs, type RepoResources } from "./checkout/dirs.ts";
import { readState } from "./checkout/state.ts";
import { createWriteQueue } from "./checkout/write-queue.ts";
import type { Sources, Worktrees } from "./contract.ts";
import { ExtrasCache, type LfsLimits } from "./extras/cache.ts";
import { readIncluded } from "./extras/included.ts";
import { KeyedMutex } from "./git/keyed-mutex.ts";
import { requireGit } from "./git/version.ts";
import { type BareMirror, openMirror } from "./mirror/mirror.ts";
import { finishPruning, prune, readMirrorTimes } from "./mirror/prune.ts";
import { MirrorUsage } from "./mirror/usage.ts";
import { CheckPool } from "./reuse/check-pool.ts";
import { openCleanCheckout } from "./reuse/clean-checkout.ts";
import { listFolder, Scratch } from "./scratch.ts";
import { SetupCache } from "./setup/cache.ts";
import { WarmPool, type WarmPoolSettings } from "./setup/warm-pool.ts";
import { openWorktree } from "./worktree.ts";

const REPO_ID = /^\d+$/;
const THREAD_ID = /^\w[\w-]*$/;

interface WorktreesSettings {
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
  const setupCache = new SetupCache(join(directory, "cache"), settings.cacheLimit, scratch);
  const extrasCache = new ExtrasCache(join(directory, "repos"), settings.lfs);
  const mirrors = new Map<number, Promise<BareMirror>>();
  const pool = new WarmPool(settings.spares, directory, scratch, getResources);
  const checkPool = new CheckPool(settings.spares, directory, scratch);
  const locks = new KeyedMutex();
  const usage = new MirrorUsage();
  /** One queue for each repository, so that a huge one does not delay the others. */
  const writeQueues = new Map<number, RepoResources["writeQueue"]>();

  const clearPools = (repo: number) => Promise.all([pool.clear(repo), checkPool.clear(repo)]);
  const repoName = (repo: number) => folderName(repo, REPO_ID, "repository");
  const repoFolder = (repo: number) => join(directory, "repos", repoName(repo));
  const threadFolder = (repo: number, thread: string) =>
    join(directory, "threads", repoName(repo), folderName(thread, THREAD_ID, "thread"));
  const mirrorFolder = (repo: number) => join(repoFolder(repo), "mirror.git");

  async function mirror(repo: number): Promise<BareMirror> {
    const opening =
      mirrors.get(repo) ??
      openMirror(mirrorFolder(repo))
        .then((opened) => finishPruning(opened).then(() => opened))
        .catch((error: unknown) => {
          mirrors.delete(repo);
          throw error;
        });
    mirrors.set(repo, opening);
    return opening;
  }

  async function getResources(repo: number, sources?: Sources): Promise<RepoResources> {
    const writeQueue = writeQueues.get(repo) ?? createWriteQueue();
    writeQueues.set(repo, writeQueue);
    const { sandbox } = settings;
    return {
      repo,
      mirror: await mirror(repo),
      sandbox,
      scratch,
      extrasCache,
      setupCache,
      writeQueue,
      sources,
    };
  }

  async function listRepos(folder: string): Promise<number[]> {
    return (await listFolder(join(directory, folder))).filter((name) => REPO_ID.test(name)).map(Number);
  }

  async function listThreads(repo: number): Promise<string[]> {
    const names = await listFolder(join(directory, "threads", String(repo)));
    return names.filter((name) => THREAD_ID.test(name));
  }

  return {
    mirror,
    async remove(repo, thread) {
      const folder = threadFolder(repo, thread);
      await locks.run(folder, async () => {
        await (await mirror(repo)).deleteThreadRefs(thread, (await readState(folder))?.branch);
        await scratch.discard(folder);
      });
    },
    async open(request) {
      const folder = threadFolder(request.repo, request.thread);
      const dirs = new CheckoutDirs(await getResources(request.repo, request.sources), folder);
      return openWorktree(dirs, request, pool, locks);
    },
    async checkout(repo, commit, sources, like) {
      const end = await usage.begin(repo);
      try {
        const checkout = await pool.pauseDuring(async () =>
          openCleanCheckout(await getResources(repo, sources), commit, checkPool, like),
        );
        return { ...checkout, remove: () => checkout.remove().finally(end) };
      } catch (error) {
        end();
        throw error;
      }
    },
    requestSpare: (request) => usage.during(request.repo, () => pool.request(request)),
    moveSpare: (spare, update) => usage.during(spare.repo, () => pool.move(spare, update)),
    async close() {
      await Promise.all([pool.close(), checkPool.close()]);
    },
    readIncluded: async (request) => readIncluded(await mirror(request.repo), settings.files, request),
    async list(only) {
      const found = [];
      for (const repo of only === undefined ? await listRepos("threads") : [only]) {
        found.push(...(await listThreads(repo)).map((thread) => ({ repo, thread })));
      }
      return found;
    },
    using: (repo, task) => usage.during(repo, task),
    async listMirrors() {
      const repos = await listRepos("repos");
      return Promise.all(
        repos.map(async (repo) => ({ repo, ...(await readMirrorTimes(mirrorFolder(repo))) })),
      );
    },
    async prune(repo, staleAfter) {
      const ifIdle = usage.whileIdle(repo);
      if (!ifIdle) return;
      await clearPools(repo);
      const resources = await getResources(repo);
      await prune(resources.mirror, {
        worktrees: (await listThreads(repo)).map(
          (thread) => new CheckoutDirs(resources, threadFolder(repo, thread)),
        ),
        staleAfter,
        minFreeBytes: settings.spares.minFreeBytes,
        ifStillIdle: (change) =>
          ifIdle(async () => {
            await change().finally(() => mirrors.delete(repo));
            await mirror(repo);
          }),
      });
    },
    async removeMirror(repo) {
      const ifIdle = usage.whileIdle(repo);
      if (!ifIdle || (await listThreads(repo)).length > 0) return;
      await clearPools(repo);
      await ifIdle(async () => {
        mirrors.delete(repo);
        extrasCache.forget(repo);
        await scratch.discard(repoFolder(repo));
      });
    },
    async cleanUp() {
      await scratch.sweep();
      await setupCache.trim();
      await extrasCache.trim();
      for (const repo of await listRepos("repos")) await (await mirror(repo)).compact();
    },
  };
}
