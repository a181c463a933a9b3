import { join } from "node:path";
import type { Finished } from "../../sandbox/contract.ts";
import { build } from "../checkout/git-dir.ts";
import type { SetUp, Setup, Work } from "../contract.ts";
import type { Lack } from "../extras/contract.ts";
import { excludeFile } from "../checkout/excludes.ts";
import { confirmFirstIndex } from "../checkout/first-index.ts";
import { AUTHOR } from "../git/git.ts";
import { separateLeftovers } from "./leftovers.ts";
import type { SetupCache } from "./cache.ts";
import { APPLY_GIT_SETUP, packGitSetup, takeGitSetup } from "./git-changes.ts";
import { setupKey } from "./cache-key.ts";
import { type Grounds, Site } from "../checkout/dirs.ts";
import { ownStage, type Stage, withSnapshot } from "../save/snapshot.ts";
import { furnish, furnishedWith } from "../extras/populate.ts";
import { withSupplies } from "../extras/fetch.ts";
import { requireWhole } from "../extras/incomplete.ts";
import { LIST_PRODUCED, pathsOf, separateLeftoversInSubmodules } from "../extras/submodules.ts";
import { survey } from "../save/git-state.ts";

const PACK_WORK = `
  git ls-files -z --others --directory > "$GIT_DIR/produced"
  if [ -n "$SUBMODULES" ]; then ${LIST_PRODUCED} >> "$GIT_DIR/produced"; fi
  tar -c -f - --null -T "$GIT_DIR/produced"
`;
const UNPACK = `
  tar -x -f "$ENTRY/work.tar" --no-same-owner
  tar -x -f "$ENTRY/home.tar" --no-same-owner -C "$HOME"
  ${APPLY_GIT_SETUP}
`;

export function succeeded({ ending }: Finished): boolean {
  return ending.kind === "exit" && ending.code === 0;
}

/** A checkout in a scratch folder, which the caller releases. */
export async function cleanSite(grounds: Grounds, commit: string, ...borne: Lack["cause"][]) {
  const site = new Site(grounds, await grounds.scratch.make());
  try {
    return await withSupplies(grounds, { commit }, async (supplies) => {
      requireWhole(supplies?.lacks, ...borne);
      if (supplies) site.furnished = furnishedWith(supplies);
      await build(site, { work: { head: commit, files: commit }, author: AUTHOR, leftovers: [] });
      await furnish(site, supplies);
      return { site, lacks: supplies?.lacks ?? [] };
    });
  } catch (error) {
    await grounds.scratch.release(site.folder);
    throw error;
  }
}

/** The entry gets no included file that its first user lacks, since its key names only those. Others may wait for it. */
function groundsFor({ grounds: own, furnished }: Site): Grounds {
  const grounds = { ...own, background: undefined };
  const { sources } = grounds;
  if (!sources) return grounds;
  const files = sources.included.files.filter(({ path }) => furnished.included.includes(path));
  return { ...grounds, sources: { ...sources, included: { ...sources.included, files } } };
}

async function fill(grounds: Grounds, setup: Setup, entry: string): Promise<Finished | undefined> {
  // What the base lacks for good, a checkout with the same inputs lacks too, or `setup` does not read.
  const { site } = await cleanSite(grounds, setup.base, "undeclared", "change", "default-branch");
  const known = { work: { head: setup.base, files: setup.base }, leftovers: [] };
  return withSnapshot(site, known, async (before) => {
    const finished = await site.run(setup.command, setup.limits, setup.signal, setup.env);
    if (!succeeded(finished)) return finished;
    const input = pathsOf(site.furnished.submodules);
    const env = { SUBMODULES: input.length > 0 ? "yes" : "" };
    await before.script(PACK_WORK, { input, env, outputFile: join(entry, "work.tar") });
    await site.script(`tar -c -f - -C "$HOME" .`, { outputFile: join(entry, "home.tar") });
    await packGitSetup(site, entry);
    return undefined;
  }).finally(() => grounds.scratch.release(site.folder));
}

async function copy(site: Site, entry: string): Promise<void> {
  const mount = { source: entry, target: "/coppice/cache" };
  const env = { ENTRY: site.grounds.sandbox.pathOf(mount) };
  await takeGitSetup(site, entry);
  await site.inLane(() => site.script(UNPACK, { mounts: [mount], env }));
}

export interface Standing {
  work: Work;
  leftovers: string[];
  /** False after an earlier setup, whose stale files a copy would leave in place. */
  first: boolean;
}

export async function setUpSite(
  site: Site,
  cache: SetupCache,
  standing: Standing,
  setup: Setup,
): Promise<{ result: SetUp; leftovers: string[] }> {
  const { grounds } = site;
  const { command, signal, env } = setup;

  async function sharedKey(tree: string): Promise<string | undefined> {
    if (!standing.first || tree !== (await grounds.mirror.tree(standing.work.files))) return undefined;
    const key = await setupKey(grounds, command, tree, env);
    if (key === undefined || key !== (await setupKey(grounds, command, setup.base, env))) return undefined;
    return key + site.furnished.fingerprint;
  }

  async function perform(before: Stage, key: string | undefined, excludes: string[] = []) {
    const finished = await (key === undefined
      ? site.run(command, setup.limits, signal, env)
      : cache.use(key, {
          signal,
          fill: (entry) => fill(groundsFor(site), setup, entry),
          copy: (entry) => copy(site, entry),
        }));
    const leftovers = [...new Set([...standing.leftovers, ...(await separateLeftovers(before))])];
    if (key === undefined) await packGitSetup(site, site.originFolder);
    await separateLeftoversInSubmodules(site, standing.first);
    // The agent's own `git add` passes over them too. A new checkout has no pattern that this would change.
    if (leftovers.length > 0 || !site.untouched)
      await site.script(`mkdir -p "$COMMON/info"; cat > "$COMMON/info/exclude"`, {
        input: await excludeFile(site, standing.work, [...leftovers, ...excludes]),
      });
    if (site.untouched) await confirmFirstIndex(site);
    site.untouched = false;
    const result: SetUp = finished === undefined ? { kind: "copied" } : { kind: "ran", finished };
    return { result, leftovers };
  }

  // A copy runs nothing of the repository's in the checkout, so a new one needs no snapshot.
  const key = site.untouched ? await sharedKey(await grounds.mirror.tree(standing.work.files)) : undefined;
  if (key !== undefined) return perform(ownStage(site), key);
  const found = await survey(site, standing);
  return withSnapshot(site, { ...standing, survey: found, borrow: true }, async (before) =>
    perform(before, await sharedKey(before.tree), found?.excludes),
  );
}
