import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { adopt, type Attachment, WRITE_FILES } from "../checkout/git-dir.ts";
import type { Recipe, SpareRequest } from "../contract.ts";
import { objectId } from "../git/git.ts";
import type { SetupCache } from "./cache.ts";
import { setupKey } from "./cache-key.ts";
import { cleanSite, setUpSite } from "./setup.ts";
import { type Grounds, Site } from "../checkout/dirs.ts";
import { type Furnished, furnishedWith } from "../extras/populate.ts";
import type { Supplies } from "../extras/fetch.ts";
import { outlineOf } from "../mirror/tree-summary.ts";

/** With fewer files, and fewer bytes made by `setup`, a checkout is about as quick as taking a spare. */
const LEAST = { files: 1000, bytes: 10 * 2 ** 20 };

/** These decide how files that did not change are written, and which of those that `setup` made need a pattern. */
const RULES = [".gitattributes", ".gitignore", ".lfsconfig"].map((name) => `:(glob)**/${name}`);

/** Git then trusts the files' times, so that neither a move nor the agent's first `git status` reads them. */
const REFRESH = "git update-index -q --refresh";

/** A checkout of a base commit, with the result of `setup`. No process but our own scripts has seen it. */
export interface Spare {
  folder: string;
  branch: string;
  commit: string;
  furnished: Furnished;
  /** What `setup` was, and what it read. */
  inputs: string;
  leftovers: string[];
}

/** Nothing when the result of `setup` cannot be copied. */
async function inputsOf(grounds: Grounds, commit: string, setup?: Recipe): Promise<string | undefined> {
  return setup ? setupKey(grounds, setup.command, commit, setup.env) : "";
}

/** Nothing when a spare would gain nothing, or cannot be set up. */
export async function makeSpare(
  grounds: Grounds,
  cache: SetupCache,
  { branch, base, setup }: SpareRequest,
  signal: AbortSignal,
): Promise<Spare | undefined> {
  const inputs = await inputsOf(grounds, base, setup);
  if (inputs === undefined) return undefined;
  const { site } = await cleanSite({ ...grounds, background: signal }, base, "undeclared");
  let spare: Spare | undefined;
  try {
    const standing = { work: { head: base, files: base }, leftovers: [], first: true };
    const done = setup && (await setUpSite(site, cache, standing, { ...setup, base, signal }));
    if (done?.result.kind === "ran") return undefined;
    await site.script(REFRESH);
    const { folder, furnished } = site;
    return (spare = { folder, branch, commit: base, furnished, inputs, leftovers: done?.leftovers ?? [] });
  } finally {
    if (!spare) await grounds.scratch.release(site.folder);
  }
}

export async function isWorthASpare(grounds: Grounds, cache: SetupCache, { base, setup }: SpareRequest) {
  if ((await outlineOf(grounds.mirror, base)).files >= LEAST.files) return true;
  const key = setup && (await setupKey(grounds, setup.command, base, setup.env));
  return key !== undefined && (await cache.sizeOf(key)) >= LEAST.bytes;
}

/** Whether the spare, moved to `commit`, is what `site` would be when checked out and set up. */
export async function suits(spare: Spare, site: Site, commit: string, setup?: Recipe): Promise<boolean> {
  const { grounds, furnished } = site;
  if (!isDeepStrictEqual(spare.furnished, furnished)) return false;
  const [inputs, sameRules] = await Promise.all([
    inputsOf(grounds, commit, setup),
    commit === spare.commit ||
      grounds.mirror.git.holds(["diff-tree", "--quiet", "-r", spare.commit, commit, "--", ...RULES]),
  ]);
  return inputs === spare.inputs && sameRules;
}

/** Gives the spare as it is at `base`, or nothing if it does not suit that. After an error it is damaged. */
export async function moveSpare(
  grounds: Grounds,
  spare: Spare,
  { base, setup }: Pick<SpareRequest, "base" | "setup">,
  supplies: Supplies | undefined,
): Promise<Spare | undefined> {
  const site = new Site(grounds, spare.folder);
  if (supplies) site.furnished = furnishedWith(supplies);
  if (supplies?.lacks.length || !(await suits(spare, site, base, setup))) return undefined;
  await site.script(`${WRITE_FILES}\n${REFRESH}`, { env: { FILES: objectId(base) } });
  return { ...spare, commit: base };
}

/** Makes the spare the site's folder, which must not exist. */
export async function occupy(spare: Spare, site: Site, to: Attachment): Promise<void> {
  await mkdir(dirname(site.folder), { recursive: true });
  await site.grounds.scratch.handOver(spare.folder, site.folder);
  await adopt(site, spare.commit, { ...to, leftovers: spare.leftovers });
}
