import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { adoptSpare, type CheckoutTarget, WRITE_FILES } from "../checkout/git-dir.ts";
import type { SetupCommand, SpareRequest } from "../contract.ts";
import { objectId } from "../git/git.ts";
import type { SetupCache } from "./cache.ts";
import { computeSetupKey } from "./cache-key.ts";
import { createCleanDirs, runSetup } from "./setup.ts";
import { type RepoResources, CheckoutDirs } from "../checkout/dirs.ts";
import { type PlacedExtras, toPlacedExtras } from "../extras/populate.ts";
import type { Extras } from "../extras/fetch.ts";
import { summarizeTree } from "../mirror/tree-summary.ts";

/** With fewer files, and fewer bytes made by `setup`, a checkout is about as quick as taking a spare. */
const MIN_SIZE = { files: 1000, bytes: 10 * 2 ** 20 };

/** These decide how files that did not change are written, and which of those that `setup` made need a pattern. */
const RULE_FILES = [".gitattributes", ".gitignore", ".lfsconfig"].map((name) => `:(glob)**/${name}`);

/** Git then trusts the files' times, so that neither a move nor the agent's first `git status` reads them. */
const REFRESH = "git update-index -q --refresh";

/** A checkout of a base commit, with the result of `setup`. No process but our own scripts has seen it. */
export interface Spare {
  folder: string;
  branch: string;
  commit: string;
  furnished: PlacedExtras;
  /** What `setup` was, and what it read. */
  inputs: string;
  leftovers: string[];
}

/** Nothing when the result of `setup` cannot be copied. */
async function computeInputsKey(
  grounds: RepoResources,
  commit: string,
  setup?: SetupCommand,
): Promise<string | undefined> {
  return setup ? computeSetupKey(grounds, setup.command, commit, setup.env) : "";
}

/** Nothing when a spare would gain nothing, or cannot be set up. */
export async function makeSpare(
  grounds: RepoResources,
  cache: SetupCache,
  { branch, base, setup }: SpareRequest,
  signal: AbortSignal,
): Promise<Spare | undefined> {
  const inputs = await computeInputsKey(grounds, base, setup);
  if (inputs === undefined) return undefined;
  const { site } = await createCleanDirs({ ...grounds, background: signal }, base, "undeclared");
  let spare: Spare | undefined;
  try {
    const standing = { work: { head: base, files: base }, leftovers: [], first: true };
    const done = setup && (await runSetup(site, cache, standing, { ...setup, base, signal }));
    if (done?.result.kind === "ran") return undefined;
    await site.script(REFRESH);
    const { folder, extras: furnished } = site;
    return (spare = { folder, branch, commit: base, furnished, inputs, leftovers: done?.leftovers ?? [] });
  } finally {
    if (!spare) await grounds.scratch.release(site.folder);
  }
}

export async function isWorthASpare(
  grounds: RepoResources,
  cache: SetupCache,
  { base, setup }: SpareRequest,
) {
  if ((await summarizeTree(grounds.mirror, base)).files >= MIN_SIZE.files) return true;
  const key = setup && (await computeSetupKey(grounds, setup.command, base, setup.env));
  return key !== undefined && (await cache.measureLargest(key)) >= MIN_SIZE.bytes;
}

/** Whether the spare, moved to `commit`, is what `site` would be when checked out and set up. */
export async function isUsable(
  spare: Spare,
  site: CheckoutDirs,
  commit: string,
  setup?: SetupCommand,
): Promise<boolean> {
  const { resources: grounds, extras: furnished } = site;
  if (!isDeepStrictEqual(spare.furnished, furnished)) return false;
  const [inputs, sameRules] = await Promise.all([
    computeInputsKey(grounds, commit, setup),
    commit === spare.commit ||
      grounds.mirror.git.succeeds(["diff-tree", "--quiet", "-r", spare.commit, commit, "--", ...RULE_FILES]),
  ]);
  return inputs === spare.inputs && sameRules;
}

/** Gives the spare as it is at `base`, or nothing if it does not suit that. After an error it is damaged. */
export async function moveSpare(
  grounds: RepoResources,
  spare: Spare,
  { base, setup }: Pick<SpareRequest, "base" | "setup">,
  supplies: Extras | undefined,
): Promise<Spare | undefined> {
  const site = new CheckoutDirs(grounds, spare.folder);
  if (supplies) site.extras = toPlacedExtras(supplies);
  if (supplies?.missing.length || !(await isUsable(spare, site, base, setup))) return undefined;
  await site.script(`${WRITE_FILES}\n${REFRESH}`, { env: { FILES: objectId(base) } });
  return { ...spare, commit: base };
}

/** Makes the spare the site's folder, which must not exist. */
export async function claimSpare(spare: Spare, site: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await mkdir(dirname(site.folder), { recursive: true });
  await site.resources.scratch.handOver(spare.folder, site.folder);
  await adoptSpare(site, spare.commit, { ...to, leftovers: spare.leftovers });
}
