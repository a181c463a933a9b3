import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CheckoutDirs, type RepoResources } from "../checkout/dirs.ts";
import { adoptSpare, type CheckoutTarget, WRITE_FILES } from "../checkout/git-dir.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { SetupCommand, SpareRequest } from "../contract.ts";
import type { Extras } from "../extras/fetch.ts";
import { objectId } from "../git/git.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";
import { computeSetupKey } from "./cache-key.ts";
import { createCleanDirs, runSetup } from "./setup.ts";

/** With fewer files, and fewer bytes made by `setup`, a checkout is about as quick as taking a spare. */
const MIN_SIZE = { files: 1000, bytes: 10 * 2 ** 20 };

/** A spare cannot move past a change to these. They affect how unchanged files are written, and which are ignored. */
const RULE_FILES = [".gitattributes", ".gitignore", ".lfsconfig"].map((name) => `:(glob)**/${name}`);

/** Updates the index's timestamps, so that neither a move nor the agent's first `git status` rereads every file. */
const REFRESH = "git update-index -q --refresh";

/** A checkout of a base commit that is made in advance, with `setup`'s output. Only our own scripts have run in it. */
export interface Spare {
  folder: string;
  branch: string;
  commit: string;
  extras: PlacedExtras;
  setupKey: string;
  leftovers: string[];
}

/** Undefined when the result of `setup` cannot be copied from the cache. */
export async function makeSpare(
  resources: RepoResources,
  { branch, base, setup }: SpareRequest,
  signal: AbortSignal,
): Promise<Spare | undefined> {
  const setupKey = await computeSetupKey(resources, base, setup);
  if (setupKey === undefined) return undefined;
  const { dirs, state } = await createCleanDirs({ ...resources, background: signal }, base, "undeclared");
  let spare: Spare | undefined;
  try {
    const done = setup && (await runSetup(dirs, state, { ...setup, base, signal }));
    if (done?.result.kind === "ran") return undefined;
    await dirs.script(REFRESH);
    const { folder, extras } = dirs;
    return (spare = { folder, branch, commit: base, extras, setupKey, leftovers: done?.leftovers ?? [] });
  } finally {
    if (!spare) await resources.scratch.release(dirs.folder);
  }
}

export async function isWorthASpare(resources: RepoResources, { base, setup }: SpareRequest) {
  if ((await summarizeTree(resources.mirror, base)).files >= MIN_SIZE.files) return true;
  const key = setup && (await computeSetupKey(resources, base, setup));
  return key !== undefined && (await resources.setupCache.measureLargest(key)) >= MIN_SIZE.bytes;
}

/** Whether moving the spare to `commit` gives the same result as checking out and setting up `dirs`. */
export async function isUsable(spare: Spare, dirs: CheckoutDirs, commit: string, setup?: SetupCommand) {
  const { resources, extras } = dirs;
  if (!isDeepStrictEqual(spare.extras, extras)) return false;
  const args = ["diff-tree", "--quiet", "-r", spare.commit, commit, "--", ...RULE_FILES];
  const [setupKey, sameRules] = await Promise.all([
    computeSetupKey(resources, commit, setup),
    commit === spare.commit || resources.mirror.git.succeeds(args),
  ]);
  return setupKey === spare.setupKey && sameRules;
}

/** Moves the spare to `base`. Undefined if it is not usable there. After an error, the spare is damaged. */
export async function moveSpare(
  resources: RepoResources,
  spare: Spare,
  { base, setup }: Pick<SpareRequest, "base" | "setup">,
  extras: Extras | undefined,
): Promise<Spare | undefined> {
  const dirs = new CheckoutDirs(resources, spare.folder);
  if (extras) dirs.extras = extras.placed;
  if (extras?.missing.length || !(await isUsable(spare, dirs, base, setup))) return undefined;
  await dirs.script(`${WRITE_FILES}\n${REFRESH}`, { env: { FILES: objectId(base) } });
  return { ...spare, commit: base };
}

/** Renames the spare to the folder of `dirs`, which must not exist. */
export async function claimSpare(spare: Spare, dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await mkdir(dirname(dirs.folder), { recursive: true });
  await dirs.resources.scratch.handOver(spare.folder, dirs.folder);
  await adoptSpare(dirs, spare.commit, { ...to, leftovers: spare.leftovers });
}
