import { mkdir, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { succeeded } from "../../sandbox/contract.ts";
import { CheckoutDirs, type RepoResources } from "../checkout/dirs.ts";
import { buildExcludeFile } from "../checkout/excludes.ts";
import { copyFirstIndex, touchFirstIndex } from "../checkout/first-index.ts";
import { adoptFiles, createCheckout } from "../checkout/git-dir.ts";
import { NO_EXTRAS, type PlacedExtras } from "../checkout/state.ts";
import type { MissingPart, SetupRequest, SetupResult, Work } from "../contract.ts";
import { withExtras } from "../extras/fetch.ts";
import { populate } from "../extras/populate.ts";
import { joinPaths, LIST_PRODUCED, separateLeftoversInSubmodules } from "../extras/submodules.ts";
import { AUTHOR } from "../git/git.ts";
import { toIgnorePattern } from "../git/ignore-patterns.ts";
import { readGitState } from "../save/git-state.ts";
import { withSnapshot } from "../save/snapshot.ts";
import { openStagingArea, type StagingArea, UNTRACKED, withStagingArea } from "../save/staging-area.ts";
import { findSharedKey } from "./cache-key.ts";
import { APPLY_GIT_SETUP, copyGitSetup, packGitSetup } from "./git-changes.ts";

const PACK_WORK = `
  git ls-files -z --others --directory > "$GIT_DIR/produced"
  if [ -n "$SUBMODULES" ]; then ${LIST_PRODUCED} >> "$GIT_DIR/produced"; fi
  tar -c -f - --null -T "$GIT_DIR/produced"
`;
const unpack = (options = "") => `
  tar -x -f "$ENTRY/work.tar" --no-same-owner ${options}
  tar -x -f "$ENTRY/home.tar" --no-same-owner ${options} -C "$HOME"
`;

/** Git reads every file that was written in the same second as the index. One that `tar` has replaced has other times. */
const TOUCH_INDEX = `touch "$ADMIN/index"`;

/** A new folder with more files than this is ignored whole, since git tries every pattern on every path. */
const MAX_FILES = 100;

/** Restores the files in the index. Unchanged files are not written, so they keep their mtimes. */
const RESTORE = `
  git diff-files -z --name-only --ignore-submodules > "$GIT_DIR/changed"
  git checkout-index -f -z --stdin < "$GIT_DIR/changed"
  rm "$GIT_DIR/changed"
`;

interface SetupState {
  work: Work;
  leftovers: string[];
  /** False after an earlier setup, whose stale files a copy would leave in place. */
  first: boolean;
}

export interface CleanOptions {
  tolerated?: MissingPart["cause"][];
  /** Offers a scratch folder to start from, for a checkout with these extras. See `adoptFiles`. */
  findFiles?(this: void, extras: PlacedExtras): Promise<{ folder: string; leftovers: string[] } | undefined>;
}

/** A checkout in a scratch folder, which the caller releases. */
export function createCleanDirs(
  resources: RepoResources,
  commit: string,
  { tolerated = ["undeclared"], findFiles }: CleanOptions = {},
) {
  return withExtras(resources, commit, { tolerated }, async (extras) => {
    const placed = extras?.placed ?? NO_EXTRAS;
    const found = await findFiles?.(placed);
    const dirs = new CheckoutDirs(resources, found?.folder ?? (await resources.scratch.make()));
    dirs.extras = placed;
    const work = { head: commit, files: commit };
    const state: SetupState = { work, leftovers: found?.leftovers ?? [], first: true };
    try {
      const to = { ...state, author: AUTHOR };
      await (found ? adoptFiles(dirs, to) : createCheckout(dirs, to));
      await populate(dirs, extras);
      return { dirs, state, missing: extras?.missing ?? [] };
    } catch (error) {
      await resources.scratch.release(dirs.folder);
      throw error;
    }
  });
}

/**
 * A cache entry gets only the included files of its first user, since its key covers only those. The fill runs at
 * normal priority, because other checkouts may wait for it.
 */
function resourcesForFill({ resources: own, extras }: CheckoutDirs): RepoResources {
  const resources = { ...own, background: undefined };
  const { sources } = resources;
  if (!sources) return resources;
  const files = sources.included.files.filter(({ path }) => extras.included.includes(path));
  return { ...resources, sources: { ...sources, included: { ...sources.included, files } } };
}

/** An untouched checkout needs no snapshot: a copy of its first index is enough. `setup` cannot change that copy. */
function withFirstIndex<T>(dirs: CheckoutDirs, work: Work, use: (before: StagingArea) => Promise<T>) {
  return withStagingArea(dirs, { work, leftovers: [] }, async (stage, folder) => {
    await copyFirstIndex(dirs, join(folder, "index"));
    return use(stage);
  });
}

const runCommand = (dirs: CheckoutDirs, { command, limits, signal, env, environment }: SetupRequest) =>
  dirs.run(command, limits, signal, { env, environment, step: 0 });

async function fillEntry(resources: RepoResources, setup: SetupRequest, entry: string) {
  // Parts that are permanently missing on the base are harmless: a checkout with the same key misses them too, or
  // `setup` does not read them.
  const { dirs, state } = await createCleanDirs(resources, setup.base, {
    tolerated: ["undeclared", "change", "default-branch"],
  });
  return withFirstIndex(dirs, state.work, async (before) => {
    const finished = await runCommand(dirs, setup);
    if (!succeeded(finished.ending)) return finished;
    const input = joinPaths(dirs.extras.submodules);
    const env = { SUBMODULES: input.length > 0 ? "yes" : "" };
    await before.script(PACK_WORK, { input, env, outputFile: join(entry, "work.tar") });
    await dirs.script(`tar -c -f - -C "$HOME" .`, { outputFile: join(entry, "home.tar") });
    await packGitSetup(dirs, entry);
    return undefined;
  }).finally(() => resources.scratch.release(dirs.folder));
}

const mountEntry = (source: string) => ({ mounts: { ENTRY: { source, target: "/coppice/cache" } } });

async function copyEntry(dirs: CheckoutDirs, entry: string): Promise<void> {
  await copyGitSetup(dirs, entry);
  await dirs.queueWrite(() =>
    dirs.script(unpack() + APPLY_GIT_SETUP + (dirs.untouched ? TOUCH_INDEX : ""), mountEntry(entry)),
  );
}

/** For files with no git directory that once had a copy of the entry. With `files`, it adds those that they now lack. */
export async function copyAgain(
  dirs: CheckoutDirs,
  key: string,
  { files }: { files: boolean },
): Promise<void> {
  const entry = dirs.resources.setupCache.locate(key);
  await mkdir(dirs.originFolder);
  await copyGitSetup(dirs, entry);
  if (!files) return;
  await dirs.make();
  // Every launch mounts it.
  await mkdir(dirs.gitFolder);
  await dirs.script(unpack("--skip-old-files"), mountEntry(entry));
  await rmdir(dirs.gitFolder);
}

/** Undoes `setup`'s edits to the files of `before`. Returns ignore patterns for the files that it added: its leftovers. */
async function separateLeftovers(before: StagingArea): Promise<string[]> {
  const files = await before.paths(`${RESTORE}\n${UNTRACKED}`);
  if (files.length <= MAX_FILES) return files.map(toIgnorePattern);
  const tops = await before.paths(`${UNTRACKED} --directory --no-empty-directory`);
  return tops
    .flatMap((top) => {
      const inside = top.endsWith("/") ? files.filter((path) => path.startsWith(top)) : [top];
      return inside.length > MAX_FILES ? [top] : inside;
    })
    .map(toIgnorePattern);
}

export async function runSetup(dirs: CheckoutDirs, state: SetupState, setup: SetupRequest) {
  const { resources } = dirs;
  const { signal } = setup;

  /** The cache key, if the checkout's files may use the entry that the base fills. */
  async function sharedKey(tree: string): Promise<string | undefined> {
    if (!state.first || tree !== (await resources.mirror.tree(state.work.files))) return undefined;
    return findSharedKey(resources, tree, dirs.extras, setup);
  }

  async function perform(before: StagingArea, key: string | undefined, excludes: string[] = []) {
    const finished = await (key === undefined
      ? runCommand(dirs, setup)
      : resources.setupCache.use(key, {
          signal,
          fill: (entry) => fillEntry(resourcesForFill(dirs), setup, entry),
          copy: (entry) => copyEntry(dirs, entry),
        }));
    const leftovers = [...new Set([...state.leftovers, ...(await separateLeftovers(before))])];
    if (key === undefined) await packGitSetup(dirs, dirs.originFolder);
    await separateLeftoversInSubmodules(dirs, state.first);
    // Makes the agent's own `git add` ignore the leftovers too. An untouched checkout with none has the right file.
    if (leftovers.length > 0 || !dirs.untouched)
      await dirs.script(`mkdir -p "$COMMON/info"; cat > "$COMMON/info/exclude"`, {
        input: await buildExcludeFile(dirs, state.work, [...leftovers, ...excludes]),
      });
    if (dirs.untouched) await touchFirstIndex(dirs);
    dirs.untouched = false;
    const result: SetupResult = finished === undefined ? { kind: "copied" } : { kind: "ran", finished };
    return { result, leftovers };
  }

  if (dirs.untouched && state.first) {
    const key = await sharedKey(await resources.mirror.tree(state.work.files));
    // A copy runs none of the repository's code, so the checkout's own git directory can still be trusted.
    if (key !== undefined) return perform(openStagingArea(dirs), key);
    if (state.leftovers.length === 0)
      return withFirstIndex(dirs, state.work, (before) => perform(before, key));
  }
  const found = await readGitState(dirs, state);
  return withSnapshot(dirs, { ...state, gitState: found, borrow: true }, async (before) =>
    perform(before, await sharedKey(before.tree), found?.excludes),
  );
}
