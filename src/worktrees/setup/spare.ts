import { rmSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CheckoutDirs, type RepoResources } from "../checkout/dirs.ts";
import { adoptFiles, type CheckoutTarget } from "../checkout/git-dir.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { SetupCommand, SpareSource } from "../contract.ts";
import type { Extras } from "../extras/fetch.ts";
import { AUTHOR } from "../git/git.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { computeSetupKey } from "./cache-key.ts";
import { type CleanOptions, createCleanDirs, runSetup } from "./setup.ts";

/** With fewer files, and fewer bytes made by `setup`, a checkout is about as quick as taking a spare. */
const MIN_SIZE = { files: 1000, bytes: 10 * 2 ** 20 };

/** The files of a base commit with `setup`'s output, as our own scripts wrote them. It has no git directory. */
export interface Spare {
  folder: string;
  commit: string;
  extras: PlacedExtras;
  setupKey: string;
  leftovers: string[];
}

const removeGitDir = (dirs: CheckoutDirs) => rmSync(dirs.gitFolder, { recursive: true });

interface MakeOptions extends Pick<CleanOptions, "findFiles"> {
  /** The last step, in which the sandbox can still be used. */
  finish?(this: void, dirs: CheckoutDirs): Promise<void>;
}

/** Undefined when the result of `setup` cannot be copied from the cache. */
export async function makeSpare(
  resources: RepoResources,
  { base, setup }: SpareSource,
  signal: AbortSignal,
  { findFiles, finish }: MakeOptions = {},
): Promise<Spare | undefined> {
  const setupKey = await computeSetupKey(resources, base, setup);
  if (setupKey === undefined) return undefined;
  const { dirs, state } = await createCleanDirs(resources, base, { findFiles });
  let spare: Spare | undefined;
  try {
    const done = setup && (await runSetup(dirs, state, { ...setup, base, signal }));
    if (done?.result.kind === "ran") return undefined;
    await finish?.(dirs);
    removeGitDir(dirs);
    const { folder, extras } = dirs;
    return (spare = { folder, commit: base, extras, setupKey, leftovers: done?.leftovers ?? [] });
  } finally {
    if (!spare) await resources.scratch.release(dirs.folder);
  }
}

export async function isWorthASpare(resources: RepoResources, { base, setup }: SpareSource) {
  if ((await summarizeTree(resources.mirror, base)).files >= MIN_SIZE.files) return true;
  const key = setup && (await computeSetupKey(resources, base, setup));
  return key !== undefined && (await resources.setupCache.measureLargest(key)) >= MIN_SIZE.bytes;
}

/** A move writes only the files that differ. That is not enough if the rules for the other files have changed. */
export async function canMove({ mirror }: RepoResources, from: string, to: string): Promise<boolean> {
  return (await summarizeTree(mirror, from)).rules === (await summarizeTree(mirror, to)).rules;
}

/** Whether moving the spare to `commit` gives the same result as checking out and setting up `dirs`. */
export async function isUsable(spare: Spare, dirs: CheckoutDirs, commit: string, setup?: SetupCommand) {
  const { resources, extras } = dirs;
  return (
    isDeepStrictEqual(spare.extras, extras) &&
    (await computeSetupKey(resources, commit, setup)) === spare.setupKey &&
    (await canMove(resources, spare.commit, commit))
  );
}

/** Moves the spare to `base`. Undefined if it is not usable there. After an error, the spare is damaged. */
export async function moveSpare(
  resources: RepoResources,
  spare: Spare,
  { base, setup }: SpareSource,
  extras: Extras | undefined,
): Promise<Spare | undefined> {
  const dirs = new CheckoutDirs(resources, spare.folder);
  if (extras) dirs.extras = extras.placed;
  if (extras?.missing.length || !(await isUsable(spare, dirs, base, setup))) return undefined;
  await adoptFiles(dirs, spare.commit, { work: { head: base, files: base }, author: AUTHOR, leftovers: [] });
  removeGitDir(dirs);
  return { ...spare, commit: base };
}

/** Renames the spare to the folder of `dirs`, which must not exist. */
export async function claimSpare(spare: Spare, dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await mkdir(dirname(dirs.folder), { recursive: true });
  await dirs.resources.scratch.handOver(spare.folder, dirs.folder);
  await adoptFiles(dirs, spare.commit, { ...to, leftovers: spare.leftovers });
}
