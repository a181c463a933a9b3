import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { align, build, move, unlock } from "./attach.ts";
import type { Worktree, WorktreeRequest } from "./contract.ts";
import { conversationFolder, packConversation, unpackConversation } from "./conversation.ts";
import { copyFiles, saveWork } from "./save.ts";
import type { SetupCache } from "./setup-cache.ts";
import { isManifest } from "./setup-key.ts";
import { setUpSite, succeeded } from "./setup.ts";
import type { Site } from "./site.ts";
import { dropState, readState, type State, writeState } from "./state.ts";

/** Makes the folder hold the request's work, with as little change as its state allows. */
async function prepare(site: Site, request: WorktreeRequest, ref: string) {
  const { mirror, sandbox, scratch } = site.grounds;
  const { work, branch, author } = request;
  const path = sandbox.pathOf(site.place.cwd);
  const old = await readState(site.folder);

  // The worker died between a save and storing its result, so what was saved is still only here.
  if (old?.before && old.before.token === request.token && old.before.files === work.files) {
    await unlock(site);
    return { state: { ...old, token: old.before.token }, reused: true };
  }

  if (old === undefined || old.token !== request.token || !(await mirror.has(old.work.files))) {
    await scratch.discard(site.folder);
    await build(site, { work, ref, author, leftovers: [] });
    await mkdir(conversationFolder(site));
    const state: State = { token: randomUUID(), branch, path, work, leftovers: [], setup: "never" };
    return { state, reused: false };
  }

  const to = { work, ref, author, leftovers: old.leftovers };
  let due = old.path !== path;
  if (old.work.head !== work.head || old.work.files !== work.files) {
    await dropState(site.folder);
    await move(site, old.work, to);
    due ||= (await mirror.changes(old.work.files, work.files)).some((change) => isManifest(change.path));
  } else if (old.branch !== branch || old.path !== path) {
    await align(site, to, { sound: false });
  } else {
    await unlock(site);
  }
  const setup = due && old.setup === "done" ? "due" : old.setup;
  const state: State = { ...old, branch, path, work, setup, before: undefined };
  return { state, reused: setup !== "due" };
}

export interface Keeper {
  cache: SetupCache;
  /** Runs a task while nothing else changes this thread's folder. */
  inTurn<T>(task: () => Promise<T>): Promise<T>;
  remove(): Promise<void>;
}

export async function openWorktree(site: Site, request: WorktreeRequest, keeper: Keeper): Promise<Worktree> {
  const { mirror } = site.grounds;
  const { thread, author } = request;
  const ref = await mirror.branchRef(request.branch);
  const prepared = await keeper.inTurn(async () => {
    // This fails for work that the mirror lacks, before anything on disk has changed.
    await mirror.keep(thread, request.work);
    const result = await prepare(site, request, ref);
    await writeState(site.folder, result.state);
    return result;
  });
  let { state } = prepared;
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
    get token() {
      return state.token;
    },
    conversationFolder: conversationFolder(site),
    setUp: (setup) =>
      whileOurs(async () => {
        // Until its leftovers are known, they could not be told from the agent's work.
        await dropState(site.folder);
        const standing = { ...state, first: state.setup === "never" };
        const { result, leftovers } = await setUpSite(site, keeper.cache, standing, setup);
        await record({
          leftovers,
          setup: result.kind === "copied" || succeeded(result.finished) ? "done" : "due",
        });
        return result;
      }),
    run: (...launch) => site.run(...launch),
    save: (options) =>
      whileOurs(async () => {
        const saved = await saveWork(site, thread, { ...state, ref, author }, options);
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
    packConversation: () => whileOurs(() => packConversation(site)),
    unpackConversation: (archive) => whileOurs(() => unpackConversation(site, archive)),
    remove: () => keeper.remove(),
  };
}
