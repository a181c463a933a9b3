import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { findSetAside, restoreSetAside } from "./save/set-aside.ts";
import {
  resetToWork,
  type CheckoutTarget,
  beginMerge,
  createCheckout,
  moveCheckout,
  refreshRefs,
} from "./checkout/git-dir.ts";
import type { SetupCommand, Worktree, WorktreeRequest } from "./contract.ts";
import { conversationFolder, packConversation, unpackConversation } from "./checkout/conversation.ts";
import { writeOrigin } from "./checkout/origin.ts";
import { copyFiles, commitWork, type CommittedWork, saveWork } from "./save/save.ts";
import type { SetupCache } from "./setup/cache.ts";
import { isManifest } from "./setup/cache-key.ts";
import { runSetup, succeeded } from "./setup/setup.ts";
import type { CheckoutDirs } from "./checkout/dirs.ts";
import { claimSpare } from "./setup/spare.ts";
import type { WarmPool } from "./setup/warm-pool.ts";
import { dropState, readState, type WorktreeState, writeState } from "./checkout/state.ts";
import { populate, type PlacedExtras, toPlacedExtras, NO_EXTRAS } from "./extras/populate.ts";
import { type Extras, withExtras } from "./extras/fetch.ts";
import { requireComplete } from "./extras/incomplete.ts";
import { readGitState } from "./save/git-state.ts";

/**
 * What a worktree holds once it is reused, or nothing if it must be built anew: what `setup` made of other included
 * files must not stay, and only a new checkout gets the LFS content that was lacking. Unsaved files put that off.
 */
async function extrasAfterReuse(
  site: CheckoutDirs,
  old: WorktreeState & CheckoutTarget,
  wanted: PlacedExtras | undefined,
  moves: boolean,
) {
  const { fingerprint, included } = old.furnished;
  if (!wanted) return moves ? { ...old.furnished, fingerprint: "unknown" } : old.furnished;
  if (wanted.fingerprint === fingerprint) return wanted;
  site.extras = old.furnished;
  if (moves || (await copyFiles(site, old)) === (await site.resources.mirror.tree(old.work.files)))
    return undefined;
  return { ...wanted, fingerprint, included: [...new Set([...included, ...wanted.included])] };
}

/** Makes the folder anew. If it was a spare, which is set up already, gives the patterns for what that left. */
async function create(
  site: CheckoutDirs,
  request: WorktreeRequest,
  to: CheckoutTarget,
  supplies: Extras | undefined,
  spares: WarmPool,
): Promise<string[] | undefined> {
  await site.resources.scratch.discard(site.folder);
  const spare = await spares.take(site, request);
  if (
    spare &&
    (await claimSpare(spare, site, to).then(
      () => true,
      (error: unknown) => spares.warn(error),
    ))
  ) {
    await populate(site, supplies && { ...supplies, included: [] });
    return spare.leftovers;
  }
  if (spare) await site.resources.scratch.discard(site.folder);
  await createCheckout(site, to);
  await populate(site, supplies);
  return undefined;
}

/** Gives a new git directory what the last one had besides the work. */
async function restoreGit(site: CheckoutDirs, { merge, aside = [] }: WorktreeRequest): Promise<void> {
  if (merge) await beginMerge(site, merge);
  await restoreSetAside(site, aside);
}

/** Makes the folder hold the request's work, with as little change as its state allows. */
async function prepare(
  site: CheckoutDirs,
  request: WorktreeRequest,
  ref: string,
  supplies: Extras | undefined,
  spares: WarmPool,
): Promise<{ state: WorktreeState; reused: boolean; isSetUp?: boolean }> {
  const { mirror, sandbox } = site.resources;
  const { work, branch, author } = request;
  const path = sandbox.pathInside(site.mounts.cwd);
  const old = await readState(site.folder);
  site.indexed = old?.indexed;
  const refs = request.sources?.refs;
  const known = refs && { base: refs.branches.get(refs.base), shared: [...refs.branches.keys()] };
  if (old) await writeOrigin(site, ref);

  // The worker died between a save and storing its result, so what was saved is still only here.
  if (old?.before && old.before.token === request.token && old.before.files === work.files) {
    site.extras = old.furnished;
    await refreshRefs(site);
    return { state: { ...old, ...known, token: old.before.token }, reused: true };
  }

  const wanted = supplies && toPlacedExtras(supplies);
  const moves = old?.work.head !== work.head || old.work.files !== work.files;
  const isOurs = old !== undefined && old.token === request.token && (await mirror.has(old.work.files));
  const furnished = isOurs && (await extrasAfterReuse(site, { ...old, ref, author }, wanted, moves));
  if (!furnished) {
    site.extras = wanted ?? NO_EXTRAS;
    const leftovers = await create(site, request, { work, ref, author, leftovers: [] }, supplies, spares);
    const isSetUp = leftovers !== undefined && request.setup !== undefined;
    await mkdir(conversationFolder(site));
    await restoreGit(site, request);
    const state: WorktreeState = {
      token: randomUUID(),
      branch,
      path,
      work,
      leftovers: leftovers ?? [],
      indexed: site.indexed,
      furnished: site.extras,
      setup: isSetUp ? "done" : "never",
      ...known,
    };
    return { state, reused: false, isSetUp };
  }

  const to = { work, ref, author, leftovers: old.leftovers };
  let due = old.path !== path;
  site.extras = furnished;
  if (moves) {
    await dropState(site.folder);
    await moveCheckout(site, old.work, to);
    await restoreGit(site, request);
    due ||= (await mirror.changes(old.work.files, work.files)).some((change) => isManifest(change.path));
  } else if (old.branch !== branch || old.path !== path) {
    const excludes = (await readGitState(site, old))?.excludes ?? [];
    await resetToWork(site, { ...to, leftovers: [...to.leftovers, ...excludes] }, { intact: false });
    await restoreGit(site, request);
  } else {
    await refreshRefs(site);
  }
  await populate(site, supplies, moves ? undefined : old.furnished);
  const setup = due && old.setup === "done" ? "due" : old.setup;
  const state: WorktreeState = { ...old, ...known, branch, path, work, furnished, setup, before: undefined };
  return { state, reused: true };
}

const isSameSetup = (one: SetupCommand, other?: SetupCommand) =>
  isDeepStrictEqual([one.command, one.env], [other?.command, other?.env]);

export interface WorktreeDeps {
  cache: SetupCache;
  spares: WarmPool;
  /** Runs a task while nothing else changes this thread's folder. */
  withLock<T>(task: () => Promise<T>): Promise<T>;
  remove(): Promise<void>;
}

export async function openWorktree(
  site: CheckoutDirs,
  request: WorktreeRequest,
  keeper: WorktreeDeps,
): Promise<Worktree> {
  const { mirror } = site.resources;
  const { thread, author } = request;
  const ref = await mirror.branchRef(request.branch);
  const { cache, spares } = keeper;

  const fill = () =>
    withExtras(site.resources, { commit: request.work.files, refresh: true }, async (supplies) => {
      requireComplete(supplies?.missing, "undeclared", "change");
      const result = await prepare(site, request, ref, supplies, spares);
      await writeState(site.folder, result.state);
      return { ...result, lacks: supplies?.missing ?? [] };
    });

  async function open() {
    const isHere = (await mirror.has(request.work.head)) && (await mirror.has(request.work.files));
    const keeping = mirror.setThreadRefs(thread, request.work);
    // That fails for work that the mirror lacks, before anything on disk has changed.
    if (!isHere) await keeping;
    const filling = fill();
    await Promise.allSettled([keeping, filling]);
    await keeping;
    return filling;
  }

  const prepared = await spares.pauseDuring(() => keeper.withLock(open));
  let { state } = prepared;
  let lastCheckpoint: CommittedWork | undefined;
  let lastSnapshot = request.work.files;

  async function record(change: Partial<WorktreeState>): Promise<void> {
    await writeState(site.folder, { ...state, ...change });
    state = { ...state, ...change };
  }

  /** A worktree that was opened again belongs to the later opener. */
  function whileOurs<T>(task: () => Promise<T>): Promise<T> {
    return keeper.withLock(async () => {
      const now = await readState(site.folder);
      if (now?.token !== state.token || now.work.files !== state.work.files) {
        throw new Error(`The worktree of ${thread} has been replaced or removed since it was opened.`);
      }
      return task();
    });
  }

  return {
    mounts: site.mounts,
    reused: prepared.reused,
    needsSetUp: !prepared.reused || state.setup === "due",
    missing: prepared.lacks,
    hasSubmodules: site.extras.submodules.length > 0,
    secrets: request.sources?.included.secrets.map(({ value }) => value) ?? [],
    get token() {
      return state.token;
    },
    conversationFolder: conversationFolder(site),
    setUp: (setup) =>
      whileOurs(async () => {
        if (prepared.isSetUp && site.untouched && isSameSetup(setup, request.setup))
          return { kind: "copied" };
        // Until its leftovers are known, they could not be told from the agent's work.
        await dropState(site.folder);
        const standing = { ...state, first: state.setup === "never" };
        const { result, leftovers } = await spares.pauseDuring(() => runSetup(site, cache, standing, setup));
        await record({
          leftovers,
          setup: result.kind === "copied" || succeeded(result.finished) ? "done" : "due",
        });
        return result;
      }),
    run: (...launch) => site.run(...launch),
    save: (options) =>
      whileOurs(async () => {
        const saved = await saveWork(site, thread, { ...state, ref, author, aside: request.aside }, options);
        const before = { token: state.token, files: request.work.files };
        await record({ work: saved.work, token: randomUUID(), before });
        return { ...saved, token: state.token };
      }),
    snapshot: () =>
      whileOurs(async () => {
        const { head, files } = request.work;
        const tree = await copyFiles(site, { ...state, ref, author });
        if (tree === (await mirror.tree(files))) return files;
        if (tree !== (await mirror.tree(lastSnapshot))) {
          lastSnapshot = await mirror.commit(tree, [head], "Uncommitted files", author);
        }
        return lastSnapshot;
      }),
    checkpoint: (options) =>
      whileOurs(async () => {
        lastCheckpoint = await commitWork(
          site,
          { ...state, ref, author },
          { ...options, live: true },
          lastCheckpoint,
        );
        const { work, survey: found } = lastCheckpoint;
        if (!found) return work;
        return {
          ...work,
          aside: (await findSetAside(mirror, found, lastCheckpoint, state.shared ?? [])).aside,
        };
      }),
    packConversation: () => whileOurs(() => packConversation(site)),
    unpackConversation: (archive) => whileOurs(() => unpackConversation(site, archive)),
    remove: () => keeper.remove(),
  };
}
