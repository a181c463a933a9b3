import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { findAside, putAside } from "./save/set-aside.ts";
import { align, type Attachment, beginMerge, build, move, reopen } from "./checkout/git-dir.ts";
import type { Recipe, Worktree, WorktreeRequest } from "./contract.ts";
import { conversationFolder, packConversation, unpackConversation } from "./checkout/conversation.ts";
import { writeOrigin } from "./checkout/origin.ts";
import { copyFiles, gather, type Gathered, saveWork } from "./save/save.ts";
import type { SetupCache } from "./setup/cache.ts";
import { isManifest } from "./setup/cache-key.ts";
import { setUpSite, succeeded } from "./setup/setup.ts";
import type { Site } from "./checkout/dirs.ts";
import { occupy } from "./setup/spare.ts";
import type { Spares } from "./setup/warm-pool.ts";
import { dropState, readState, type State, writeState } from "./checkout/state.ts";
import { furnish, type Furnished, furnishedWith, UNFURNISHED } from "./extras/populate.ts";
import { type Supplies, withSupplies } from "./extras/fetch.ts";
import { requireWhole } from "./extras/incomplete.ts";
import { survey } from "./save/git-state.ts";

/**
 * What a worktree holds once it is reused, or nothing if it must be built anew: what `setup` made of other included
 * files must not stay, and only a new checkout gets the LFS content that was lacking. Unsaved files put that off.
 */
async function refurnished(
  site: Site,
  old: State & Attachment,
  wanted: Furnished | undefined,
  moves: boolean,
) {
  const { fingerprint, included } = old.furnished;
  if (!wanted) return moves ? { ...old.furnished, fingerprint: "unknown" } : old.furnished;
  if (wanted.fingerprint === fingerprint) return wanted;
  site.furnished = old.furnished;
  if (moves || (await copyFiles(site, old)) === (await site.grounds.mirror.tree(old.work.files)))
    return undefined;
  return { ...wanted, fingerprint, included: [...new Set([...included, ...wanted.included])] };
}

/** Makes the folder anew. If it was a spare, which is set up already, gives the patterns for what that left. */
async function create(
  site: Site,
  request: WorktreeRequest,
  to: Attachment,
  supplies: Supplies | undefined,
  spares: Spares,
): Promise<string[] | undefined> {
  await site.grounds.scratch.discard(site.folder);
  const spare = await spares.take(site, request);
  if (
    spare &&
    (await occupy(spare, site, to).then(
      () => true,
      (error: unknown) => spares.warn(error),
    ))
  ) {
    await furnish(site, supplies && { ...supplies, included: [] });
    return spare.leftovers;
  }
  if (spare) await site.grounds.scratch.discard(site.folder);
  await build(site, to);
  await furnish(site, supplies);
  return undefined;
}

/** Gives a new git directory what the last one had besides the work. */
async function restoreGit(site: Site, { merge, aside = [] }: WorktreeRequest): Promise<void> {
  if (merge) await beginMerge(site, merge);
  await putAside(site, aside);
}

/** Makes the folder hold the request's work, with as little change as its state allows. */
async function prepare(
  site: Site,
  request: WorktreeRequest,
  ref: string,
  supplies: Supplies | undefined,
  spares: Spares,
): Promise<{ state: State; reused: boolean; isSetUp?: boolean }> {
  const { mirror, sandbox } = site.grounds;
  const { work, branch, author } = request;
  const path = sandbox.pathOf(site.place.cwd);
  const old = await readState(site.folder);
  site.indexed = old?.indexed;
  const refs = request.sources?.refs;
  const known = refs && { base: refs.branches.get(refs.base), shared: [...refs.branches.keys()] };
  if (old) await writeOrigin(site, ref);

  // The worker died between a save and storing its result, so what was saved is still only here.
  if (old?.before && old.before.token === request.token && old.before.files === work.files) {
    site.furnished = old.furnished;
    await reopen(site);
    return { state: { ...old, ...known, token: old.before.token }, reused: true };
  }

  const wanted = supplies && furnishedWith(supplies);
  const moves = old?.work.head !== work.head || old.work.files !== work.files;
  const isOurs = old !== undefined && old.token === request.token && (await mirror.has(old.work.files));
  const furnished = isOurs && (await refurnished(site, { ...old, ref, author }, wanted, moves));
  if (!furnished) {
    site.furnished = wanted ?? UNFURNISHED;
    const leftovers = await create(site, request, { work, ref, author, leftovers: [] }, supplies, spares);
    const isSetUp = leftovers !== undefined && request.setup !== undefined;
    await mkdir(conversationFolder(site));
    await restoreGit(site, request);
    const state: State = {
      token: randomUUID(),
      branch,
      path,
      work,
      leftovers: leftovers ?? [],
      indexed: site.indexed,
      furnished: site.furnished,
      setup: isSetUp ? "done" : "never",
      ...known,
    };
    return { state, reused: false, isSetUp };
  }

  const to = { work, ref, author, leftovers: old.leftovers };
  let due = old.path !== path;
  site.furnished = furnished;
  if (moves) {
    await dropState(site.folder);
    await move(site, old.work, to);
    await restoreGit(site, request);
    due ||= (await mirror.changes(old.work.files, work.files)).some((change) => isManifest(change.path));
  } else if (old.branch !== branch || old.path !== path) {
    const excludes = (await survey(site, old))?.excludes ?? [];
    await align(site, { ...to, leftovers: [...to.leftovers, ...excludes] }, { sound: false });
    await restoreGit(site, request);
  } else {
    await reopen(site);
  }
  await furnish(site, supplies, moves ? undefined : old.furnished);
  const setup = due && old.setup === "done" ? "due" : old.setup;
  const state: State = { ...old, ...known, branch, path, work, furnished, setup, before: undefined };
  return { state, reused: true };
}

const isSameRecipe = (one: Recipe, other?: Recipe) =>
  isDeepStrictEqual([one.command, one.env], [other?.command, other?.env]);

export interface Keeper {
  cache: SetupCache;
  spares: Spares;
  /** Runs a task while nothing else changes this thread's folder. */
  inTurn<T>(task: () => Promise<T>): Promise<T>;
  remove(): Promise<void>;
}

export async function openWorktree(site: Site, request: WorktreeRequest, keeper: Keeper): Promise<Worktree> {
  const { mirror } = site.grounds;
  const { thread, author } = request;
  const ref = await mirror.branchRef(request.branch);
  const { cache, spares } = keeper;

  const fill = () =>
    withSupplies(site.grounds, { commit: request.work.files, refresh: true }, async (supplies) => {
      requireWhole(supplies?.lacks, "undeclared", "change");
      const result = await prepare(site, request, ref, supplies, spares);
      await writeState(site.folder, result.state);
      return { ...result, lacks: supplies?.lacks ?? [] };
    });

  async function open() {
    const isHere = (await mirror.has(request.work.head)) && (await mirror.has(request.work.files));
    const keeping = mirror.keep(thread, request.work);
    // That fails for work that the mirror lacks, before anything on disk has changed.
    if (!isHere) await keeping;
    const filling = fill();
    await Promise.allSettled([keeping, filling]);
    await keeping;
    return filling;
  }

  const prepared = await spares.yieldTo(() => keeper.inTurn(open));
  let { state } = prepared;
  let lastCheckpoint: Gathered | undefined;
  let lastSnapshot = request.work.files;

  async function record(change: Partial<State>): Promise<void> {
    await writeState(site.folder, { ...state, ...change });
    state = { ...state, ...change };
  }

  /** A worktree that was opened again belongs to the later opener. */
  function whileOurs<T>(task: () => Promise<T>): Promise<T> {
    return keeper.inTurn(async () => {
      const now = await readState(site.folder);
      if (now?.token !== state.token || now.work.files !== state.work.files) {
        throw new Error(`The worktree of ${thread} has been replaced or removed since it was opened.`);
      }
      return task();
    });
  }

  return {
    place: site.place,
    reused: prepared.reused,
    needsSetUp: !prepared.reused || state.setup === "due",
    lacks: prepared.lacks,
    hasSubmodules: site.furnished.submodules.length > 0,
    secrets: request.sources?.included.secrets.map(({ value }) => value) ?? [],
    get token() {
      return state.token;
    },
    conversationFolder: conversationFolder(site),
    setUp: (setup) =>
      whileOurs(async () => {
        if (prepared.isSetUp && site.untouched && isSameRecipe(setup, request.setup))
          return { kind: "copied" };
        // Until its leftovers are known, they could not be told from the agent's work.
        await dropState(site.folder);
        const standing = { ...state, first: state.setup === "never" };
        const { result, leftovers } = await spares.yieldTo(() => setUpSite(site, cache, standing, setup));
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
        lastCheckpoint = await gather(
          site,
          { ...state, ref, author },
          { ...options, live: true },
          lastCheckpoint,
        );
        const { work, survey: found } = lastCheckpoint;
        if (!found) return work;
        return { ...work, aside: (await findAside(mirror, found, lastCheckpoint, state.shared ?? [])).aside };
      }),
    packConversation: () => whileOurs(() => packConversation(site)),
    unpackConversation: (archive) => whileOurs(() => unpackConversation(site, archive)),
    remove: () => keeper.remove(),
  };
}
