import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/contract.ts";
import { openCheckout } from "./clean-checkout.ts";
import type { Worktrees } from "./contract.ts";
import type { Sources } from "./extras/contract.ts";
import { Lanes } from "./checkout/priority-semaphore.ts";
import { type BareMirror, openMirror } from "./mirror/mirror.ts";
import { prune, timesOf } from "./mirror/prune.ts";
import { namesIn, Scratch } from "./scratch.ts";
import { SetupCache } from "./setup/cache.ts";
import { type Grounds, Site } from "./checkout/dirs.ts";
import { Spares, type SpareSettings } from "./setup/warm-pool.ts";
import { readState } from "./checkout/state.ts";
import { Depot, type LfsLimits } from "./extras/cache.ts";
import { readIncluded } from "./extras/included.ts";
import { Turns } from "./git/keyed-mutex.ts";
import { Users } from "./mirror/usage.ts";
import { requireGit } from "./git/version.ts";
import { openWorktree } from "./worktree.ts";

const REPO = /^\d+$/;
const THREAD = /^\w[\w-]*$/;

export interface WorktreesSettings {
  /** No other process may use it at the same time. */
  directory: string;
  sandbox: Sandbox;
  /** Bytes. */
  cacheLimit: number;
  lfs: LfsLimits;
  /** Holds the operator's folders for `.worktreeinclude`, by owner and name. */
  files: string;
  spares: SpareSettings;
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
  const depot = new Depot(join(directory, "repos"), settings.lfs);
  const mirrors = new Map<number, Promise<BareMirror>>();
  const spares = new Spares(settings.spares, directory, scratch, cache);
  const turns = new Turns();
  const users = new Users();
  /** For each repository, so that a huge one holds up no other. */
  const allLanes = new Map<number, Lanes>();

  const repoFolder = (repo: number) => join(directory, "repos", folderName(repo, REPO, "repository"));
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

  async function grounds(repo: number, sources?: Sources): Promise<Grounds> {
    const lanes = allLanes.get(repo) ?? new Lanes();
    allLanes.set(repo, lanes);
    return { repo, mirror: await mirror(repo), sandbox: settings.sandbox, scratch, depot, lanes, sources };
  }

  function threadFolder(repo: number, thread: string): string {
    return join(
      directory,
      "threads",
      folderName(repo, REPO, "repository"),
      folderName(thread, THREAD, "thread"),
    );
  }

  async function reposIn(folder: string): Promise<number[]> {
    return (await namesIn(join(directory, folder))).filter((name) => REPO.test(name)).map(Number);
  }

  async function threadsOf(repo: number): Promise<string[]> {
    return (await namesIn(join(directory, "threads", String(repo)))).filter((name) => THREAD.test(name));
  }

  async function remove(repo: number, thread: string): Promise<void> {
    const folder = threadFolder(repo, thread);
    await turns.take(folder, async () => {
      await (await mirror(repo)).forget(thread, (await readState(folder))?.branch);
      await scratch.discard(folder);
    });
  }

  return {
    mirror,
    remove,
    async open(request) {
      const folder = threadFolder(request.repo, request.thread);
      return openWorktree(new Site(await grounds(request.repo, request.sources), folder), request, {
        cache,
        spares,
        inTurn: (task) => turns.take(folder, task),
        remove: () => remove(request.repo, request.thread),
      });
    },
    async checkout(repo, commit, sources) {
      const end = await users.begin(repo);
      try {
        const checkout = await spares.yieldTo(async () =>
          openCheckout(await grounds(repo, sources), cache, commit),
        );
        return { ...checkout, remove: () => checkout.remove().finally(end) };
      } catch (error) {
        end();
        throw error;
      }
    },
    keepSpare: (request) =>
      users.during(request.repo, () => spares.want(request, () => grounds(request.repo, request.sources))),
    moveSpare: (of, update) =>
      users.during(of.repo, () => spares.follow(of, update, (sources) => grounds(of.repo, sources))),
    close: () => spares.close(),
    included: async (of) => readIncluded(await mirror(of.repo), settings.files, of),
    async list(only) {
      const found = [];
      for (const repo of only === undefined ? await reposIn("threads") : [only]) {
        found.push(...(await threadsOf(repo)).map((thread) => ({ repo, thread })));
      }
      return found;
    },
    using: (repo, task) => users.during(repo, task),
    async mirrors() {
      const repos = await reposIn("repos");
      return Promise.all(repos.map(async (repo) => ({ repo, ...(await timesOf(mirrorFolder(repo))) })));
    },
    async prune(repo, staleAfter) {
      const ifIdle = users.whileIdle(repo);
      if (!ifIdle) return;
      await spares.clear(repo);
      const shared = await grounds(repo);
      await prune(shared.mirror, {
        worktrees: (await threadsOf(repo)).map((thread) => new Site(shared, threadFolder(repo, thread))),
        staleAfter,
        room: settings.spares.room,
        ifUndisturbed: (change) =>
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
    async tidy() {
      await scratch.sweep();
      await cache.trim();
      await depot.trim();
      for (const repo of await reposIn("repos")) await (await mirror(repo)).compact();
    },
  };
}
