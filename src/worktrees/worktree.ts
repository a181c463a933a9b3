import { createHash, randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { succeeded } from "../sandbox/contract.ts";
import { conversationFolder, packConversation, unpackConversation } from "./checkout/conversation.ts";
import type { CheckoutDirs } from "./checkout/dirs.ts";
import {
  beginMerge,
  type CheckoutTarget,
  createCheckout,
  refreshRefs,
  resetToWork,
} from "./checkout/git-dir.ts";
import { writeOrigin } from "./checkout/origin.ts";
import {
  dropState,
  NO_EXTRAS,
  type PlacedExtras,
  readState,
  type WorktreeState,
  writeState,
} from "./checkout/state.ts";
import type { SetupCommand, Worktree, WorktreeRequest } from "./contract.ts";
import { type Extras, type ExtrasOptions, withExtras } from "./extras/fetch.ts";
import { populate } from "./extras/populate.ts";
import type { KeyedMutex } from "./git/keyed-mutex.ts";
import { readGitState } from "./save/git-state.ts";
import { type CommittedWork, commitWork, copyFiles, saveWork } from "./save/save.ts";
import { findSetAside, restoreSetAside } from "./save/set-aside.ts";
import { isManifest } from "./setup/cache-key.ts";
import { runSetup } from "./setup/setup.ts";
import { claimSpare } from "./setup/spare.ts";
import type { WarmPool } from "./setup/warm-pool.ts";

/**
 * The extras that a reused worktree will have. Undefined if it must be rebuilt: `setup` output made from other included
 * files must not stay, and only a new checkout gets LFS content that was missing. Unsaved files postpone the rebuild.
 */
async function extrasAfterReuse(
  dirs: CheckoutDirs,
  old: WorktreeState & CheckoutTarget,
  wanted: PlacedExtras | undefined,
  workChanged: boolean,
) {
  const { fingerprint, included } = old.extras;
  if (!wanted) return workChanged ? { ...old.extras, fingerprint: "unknown" } : old.extras;
  if (wanted.fingerprint === fingerprint) return wanted;
  dirs.extras = old.extras;
  if (workChanged || (await copyFiles(dirs, old)) === (await dirs.resources.mirror.tree(old.work.files)))
    return undefined;
  return { ...wanted, fingerprint, included: [...new Set([...included, ...wanted.included])] };
}

/** Recreates the folder. If it used a spare, which is set up already, returns the ignore patterns for `setup`'s files. */
async function create(
  dirs: CheckoutDirs,
  request: WorktreeRequest,
  to: CheckoutTarget,
  extras: Extras | undefined,
  pool: WarmPool,
): Promise<string[] | undefined> {
  await dirs.resources.scratch.discard(dirs.folder);
  const spare = await pool.take(dirs, request);
  if (spare) {
    const claimed = await claimSpare(spare, dirs, to).then(
      () => true,
      (error: unknown) => pool.warn(error),
    );
    if (claimed) {
      await populate(dirs, extras && { ...extras, files: [] });
      return spare.leftovers;
    }
    await dirs.resources.scratch.discard(dirs.folder);
  }
  await createCheckout(dirs, to);
  await populate(dirs, extras);
  return undefined;
}

async function restoreGit(dirs: CheckoutDirs, { merge, aside = [] }: WorktreeRequest): Promise<void> {
  if (merge) await beginMerge(dirs, merge);
  await restoreSetAside(dirs, aside);
}

/** Brings the folder to the requested work, reusing as much as its state allows. */
async function prepare(
  dirs: CheckoutDirs,
  request: WorktreeRequest,
  ref: string,
  extras: Extras | undefined,
  pool: WarmPool,
): Promise<{ state: WorktreeState; reused: boolean; isSetUp?: boolean }> {
  const { mirror, sandbox } = dirs.resources;
  const { work, branch, author } = request;
  const path = sandbox.pathInside(dirs.mounts.cwd);
  const old = await readState(dirs.folder);
  dirs.indexed = old?.indexed;
  const refs = request.sources?.refs;
  const remote = refs && { base: refs.branches.get(refs.base), shared: [...refs.branches.keys()] };
  if (old) writeOrigin(dirs, ref);

  // The worker died between a save and storing its result, so what was saved is still only here.
  if (old?.before && old.before.token === request.token && old.before.files === work.files) {
    dirs.extras = old.extras;
    await refreshRefs(dirs);
    return { state: { ...old, ...remote, token: old.before.token }, reused: true };
  }

  const wanted = extras?.placed;
  const workChanged = old?.work.head !== work.head || old.work.files !== work.files;
  const isReusable = old !== undefined && old.token === request.token && (await mirror.has(old.work.files));
  const placed = isReusable && (await extrasAfterReuse(dirs, { ...old, ref, author }, wanted, workChanged));
  if (!placed) {
    dirs.extras = wanted ?? NO_EXTRAS;
    const leftovers = await create(dirs, request, { work, ref, author, leftovers: [] }, extras, pool);
    const isSetUp = leftovers !== undefined && request.setup !== undefined;
    await mkdir(conversationFolder(dirs));
    await restoreGit(dirs, request);
    const state: WorktreeState = {
      token: randomUUID(),
      branch,
      path,
      work,
      leftovers: leftovers ?? [],
      indexed: dirs.indexed,
      extras: dirs.extras,
      setup: isSetUp ? "done" : "never",
      setUpWith: isSetUp && request.setup ? identify(request.setup) : undefined,
      ...remote,
    };
    return { state, reused: false, isSetUp };
  }

  const to = { work, ref, author, leftovers: old.leftovers };
  let isSetupStale = old.path !== path;
  dirs.extras = placed;
  if (workChanged) {
    await dropState(dirs.folder);
    await resetToWork(dirs, to, { intact: false, from: old.work.files });
    await restoreGit(dirs, request);
    isSetupStale ||= (await mirror.changes(old.work.files, work.files)).some((change) =>
      isManifest(change.path),
    );
  } else if (old.branch !== branch || old.path !== path) {
    const excludes = (await readGitState(dirs, old))?.excludes ?? [];
    await resetToWork(dirs, { ...to, leftovers: [...to.leftovers, ...excludes] }, { intact: false });
    await restoreGit(dirs, request);
  } else {
    await refreshRefs(dirs);
  }
  await populate(dirs, extras, workChanged ? undefined : old.extras);
  const setup = isSetupStale && old.setup === "done" ? "due" : old.setup;
  return {
    state: { ...old, ...remote, branch, path, work, extras: placed, setup, before: undefined },
    reused: true,
  };
}

const identify = ({ command, env, environment }: SetupCommand) =>
  createHash("sha256")
    .update(JSON.stringify([command, env, environment?.id]))
    .digest("hex");

const differs = (setup?: SetupCommand, id?: string) => Boolean(setup && id && identify(setup) !== id);

export async function openWorktree(
  dirs: CheckoutDirs,
  request: WorktreeRequest,
  pool: WarmPool,
  locks: KeyedMutex,
): Promise<Worktree> {
  const { mirror } = dirs.resources;
  const { thread, author } = request;
  const ref = await mirror.branchRef(request.branch);

  // The agent can fix what its own changes need, and may want a submodule's newest branches.
  const extrasOptions: ExtrasOptions = { tolerated: ["undeclared", "change"], refresh: true };
  const fill = () =>
    withExtras(dirs.resources, request.work.files, extrasOptions, async (extras) => {
      const result = await prepare(dirs, request, ref, extras, pool);
      await writeState(dirs.folder, result.state);
      return { ...result, missing: extras?.missing ?? [] };
    });

  async function open() {
    const { head, files } = request.work;
    // The base's tip has a ref already. Setting one fails if the mirror lacks the work, before anything on disk has changed.
    const refs = request.sources?.refs;
    if (head !== files || head !== refs?.branches.get(refs.base))
      await mirror.setThreadRefs(thread, request.work);
    return fill();
  }

  const prepared = await pool.pauseDuring(() => locks.run(dirs.folder, open));
  let { state } = prepared;
  let lastCheckpoint: CommittedWork | undefined;
  let lastSnapshot = request.work.files;

  async function record(change: Partial<WorktreeState>): Promise<void> {
    await writeState(dirs.folder, { ...state, ...change });
    state = { ...state, ...change };
  }

  /** A worktree that was opened again belongs to the later opener. */
  function whileOwner<T>(task: () => Promise<T>): Promise<T> {
    return locks.run(dirs.folder, async () => {
      const now = await readState(dirs.folder);
      if (now?.token !== state.token || now.work.files !== state.work.files) {
        throw new Error(`The worktree of ${thread} has been replaced or removed since it was opened.`);
      }
      return task();
    });
  }

  return {
    mounts: dirs.mounts,
    reused: prepared.reused,
    needsSetUp:
      !prepared.reused ||
      state.setup === "due" ||
      (state.setup === "never" && request.setup !== undefined) ||
      differs(request.setup, state.setUpWith),
    missing: prepared.missing,
    hasSubmodules: dirs.extras.submodules.length > 0,
    secrets: request.sources?.included.secrets.map(({ value }) => value) ?? [],
    get token() {
      return state.token;
    },
    conversationFolder: conversationFolder(dirs),
    setUp: (setup) =>
      whileOwner(async () => {
        if (prepared.isSetUp && dirs.untouched && state.setUpWith === identify(setup))
          return { kind: "copied" };
        // After a crash here, `setup`'s files would look like the agent's work. With no state, the folder is rebuilt.
        await dropState(dirs.folder);
        const setupState = { ...state, first: state.setup === "never" };
        const { result, leftovers } = await pool.pauseDuring(() => runSetup(dirs, setupState, setup));
        await record({
          leftovers,
          setUpWith: identify(setup),
          setup: result.kind === "copied" || succeeded(result.finished.ending) ? "done" : "due",
        });
        return result;
      }),
    run: (...launch) => dirs.run(...launch),
    save: (options) =>
      whileOwner(async () => {
        const at = { ...state, ref, author, aside: request.aside };
        const saved = await pool.pauseDuring(() => saveWork(dirs, thread, at, options));
        const before = { token: state.token, files: request.work.files };
        await record({ work: saved.work, token: randomUUID(), before });
        return { ...saved, token: state.token };
      }),
    snapshot: () =>
      whileOwner(async () => {
        const { head, files } = request.work;
        const tree = await copyFiles(dirs, { ...state, ref, author });
        if (tree === (await mirror.tree(files))) return files;
        if (tree !== (await mirror.tree(lastSnapshot))) {
          lastSnapshot = await mirror.commit(tree, [head], "Uncommitted files", author);
        }
        return lastSnapshot;
      }),
    checkpoint: (options) =>
      whileOwner(async () => {
        const at = { ...state, ref, author };
        lastCheckpoint = await commitWork(dirs, at, { ...options, live: true }, lastCheckpoint);
        const { work, gitState } = lastCheckpoint;
        if (!gitState) return work;
        const { aside } = await findSetAside(mirror, gitState, lastCheckpoint, state.shared);
        return { ...work, aside };
      }),
    packConversation: () => whileOwner(() => packConversation(dirs)),
    unpackConversation: (archive) => whileOwner(() => unpackConversation(dirs, archive)),
  };
}
