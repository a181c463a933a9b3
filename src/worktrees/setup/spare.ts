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
import { createCleanDirs, runSetup } from "./setup.ts";

/** With fewer files, and fewer bytes made by `setup`, a checkout is about as quick as taking a spare. */
const MIN_SIZE = { files: 1000, bytes: 10 * 2 ** 20 };

/** The files of a base commit with `setup`'s output, as our own scripts wrote them. It has no git directory. */
export interface Spare {
  folder: string;
  commit: string;
  extras: PlacedExtras;
  setupKey: string;
  rules: string;
  leftovers: string[];
}

const removeGitDir = (dirs: CheckoutDirs) => rmSync(dirs.gitFolder, { recursive: true });

/** Undefined when the result of `setup` cannot be copied from the cache. `finish` is the last step with a git directory. */
export async function makeSpare(
  resources: RepoResources,
  { base, setup }: SpareSource,
  signal: AbortSignal,
  finish?: (dirs: CheckoutDirs) => Promise<void>,
): Promise<Spare | undefined> {
  const setupKey = await computeSetupKey(resources, base, setup);
  if (setupKey === undefined) return undefined;
  const { dirs, state } = await createCleanDirs(resources, base);
  let spare: Spare | undefined;
  try {
    const done = setup && (await runSetup(dirs, state, { ...setup, base, signal }));
    if (done?.result.kind === "ran") return undefined;
    await finish?.(dirs);
    removeGitDir(dirs);
    const { folder, extras } = dirs;
    const rules = await readRules(resources, base);
    return (spare = { folder, commit: base, extras, setupKey, rules, leftovers: done?.leftovers ?? [] });
  } finally {
    if (!spare) await resources.scratch.release(dirs.folder);
  }
}

export async function isWorthASpare(resources: RepoResources, { base, setup }: SpareSource) {
  if ((await summarizeTree(resources.mirror, base)).files >= MIN_SIZE.files) return true;
  const key = setup && (await computeSetupKey(resources, base, setup));
  return key !== undefined && (await resources.setupCache.measureLargest(key)) >= MIN_SIZE.bytes;
}

/** A move writes only the files that differ. That is right only between commits with the same rules. */
export const readRules = async ({ mirror }: RepoResources, commit: string) =>
  (await summarizeTree(mirror, commit)).rules;

/** Whether moving the spare to `commit` gives the same result as checking out and setting up `dirs`. */
export async function isUsable(spare: Spare, dirs: CheckoutDirs, commit: string, setup?: SetupCommand) {
  const { resources, extras } = dirs;
  return (
    isDeepStrictEqual(spare.extras, extras) &&
    (await computeSetupKey(resources, commit, setup)) === spare.setupKey &&
    (await readRules(resources, commit)) === spare.rules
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
  await adoptFiles(dirs, { work: { head: base, files: base }, author: AUTHOR, leftovers: [] }, spare.commit);
  removeGitDir(dirs);
  return { ...spare, commit: base };
}

/** Renames the spare to the folder of `dirs`, which must not exist. */
export async function claimSpare(spare: Spare, dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await mkdir(dirname(dirs.folder), { recursive: true });
  await dirs.resources.scratch.handOver(spare.folder, dirs.folder);
  await adoptFiles(dirs, { ...to, leftovers: spare.leftovers }, spare.commit);
}
