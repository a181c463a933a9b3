import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../sandbox/contract.ts";
import { openCheckout } from "./checkout.ts";
import type { Worktrees } from "./contract.ts";
import type { Sources } from "./supplies/contract.ts";
import { Lanes } from "./lanes.ts";
import { type BareMirror, openMirror } from "./mirror.ts";
import { namesIn, Scratch } from "./scratch.ts";
import { SetupCache } from "./setup-cache.ts";
import { type Grounds, Site } from "./site.ts";
import { Spares, type SpareSettings } from "./spares.ts";
import { readState } from "./state.ts";
import { Depot, type LfsLimits } from "./supplies/depot.ts";
import { readIncluded } from "./supplies/included.ts";
import { Turns } from "./turns.ts";
import { requireGit } from "./version.ts";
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
  /** For each repository, so that a huge one holds up no other. */
  const allLanes = new Map<number, Lanes>();

  async function mirror(repo: number): Promise<BareMirror> {
    const opening =
      mirrors.get(repo) ??
      openMirror(join(directory, "repos", folderName(repo, REPO, "repository"), "mirror.git")).catch(
        (error: unknown) => {
          mirrors.delete(repo);
          throw error;
        },
      );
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
    checkout: (repo, commit, sources) =>
      spares.yieldTo(async () => openCheckout(await grounds(repo, sources), cache, commit)),
    keepSpare: (request) => spares.want(request, () => grounds(request.repo, request.sources)),
    moveSpare: (of, update) => spares.follow(of, update, (sources) => grounds(of.repo, sources)),
    close: () => spares.close(),
    included: async (of) => readIncluded(await mirror(of.repo), settings.files, of),
    async list(only) {
      const found = [];
      for (const repo of only === undefined ? await reposIn("threads") : [only]) {
        const threads = await namesIn(join(directory, "threads", String(repo)));
        found.push(...threads.filter((name) => THREAD.test(name)).map((thread) => ({ repo, thread })));
      }
      return found;
    },
    async tidy() {
      await scratch.sweep();
      await cache.trim();
      await depot.trim();
      for (const repo of await reposIn("repos")) await (await mirror(repo)).compact();
    },
  };
}
