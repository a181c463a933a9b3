import { join } from "node:path";
import type { Finished } from "../../sandbox/contract.ts";
import { createCheckout } from "../checkout/git-dir.ts";
import type { SetupResult, SetupRequest, Work } from "../contract.ts";
import type { MissingPart } from "../extras/contract.ts";
import { buildExcludeFile } from "../checkout/excludes.ts";
import { touchFirstIndex } from "../checkout/first-index.ts";
import { AUTHOR } from "../git/git.ts";
import { separateLeftovers } from "./leftovers.ts";
import type { SetupCache } from "./cache.ts";
import { APPLY_GIT_SETUP, packGitSetup, copyGitSetup } from "./git-changes.ts";
import { computeSetupKey } from "./cache-key.ts";
import { type RepoResources, CheckoutDirs } from "../checkout/dirs.ts";
import { ownStagingArea, type StagingArea, withSnapshot } from "../save/snapshot.ts";
import { populate, toPlacedExtras } from "../extras/populate.ts";
import { withExtras } from "../extras/fetch.ts";
import { requireComplete } from "../extras/incomplete.ts";
import { LIST_PRODUCED, joinPaths, separateLeftoversInSubmodules } from "../extras/submodules.ts";
import { readGitState } from "../save/git-state.ts";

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
export async function createCleanDirs(
  grounds: RepoResources,
  commit: string,
  ...borne: MissingPart["cause"][]
) {
  const site = new CheckoutDirs(grounds, await grounds.scratch.make());
  try {
    return await withExtras(grounds, { commit }, async (supplies) => {
      requireComplete(supplies?.missing, ...borne);
      if (supplies) site.extras = toPlacedExtras(supplies);
      await createCheckout(site, { work: { head: commit, files: commit }, author: AUTHOR, leftovers: [] });
      await populate(site, supplies);
      return { site, lacks: supplies?.missing ?? [] };
    });
  } catch (error) {
    await grounds.scratch.release(site.folder);
    throw error;
  }
}

/** The entry gets no included file that its first user lacks, since its key names only those. Others may wait for it. */
function resourcesForFill({ resources: own, extras: furnished }: CheckoutDirs): RepoResources {
  const grounds = { ...own, background: undefined };
  const { sources } = grounds;
  if (!sources) return grounds;
  const files = sources.included.files.filter(({ path }) => furnished.included.includes(path));
  return { ...grounds, sources: { ...sources, included: { ...sources.included, files } } };
}

async function fillEntry(
  grounds: RepoResources,
  setup: SetupRequest,
  entry: string,
): Promise<Finished | undefined> {
  // What the base lacks for good, a checkout with the same inputs lacks too, or `setup` does not read.
  const { site } = await createCleanDirs(grounds, setup.base, "undeclared", "change", "default-branch");
  const known = { work: { head: setup.base, files: setup.base }, leftovers: [] };
  return withSnapshot(site, known, async (before) => {
    const finished = await site.run(setup.command, setup.limits, setup.signal, setup.env);
    if (!succeeded(finished)) return finished;
    const input = joinPaths(site.extras.submodules);
    const env = { SUBMODULES: input.length > 0 ? "yes" : "" };
    await before.script(PACK_WORK, { input, env, outputFile: join(entry, "work.tar") });
    await site.script(`tar -c -f - -C "$HOME" .`, { outputFile: join(entry, "home.tar") });
    await packGitSetup(site, entry);
    return undefined;
  }).finally(() => grounds.scratch.release(site.folder));
}

async function copyEntry(site: CheckoutDirs, entry: string): Promise<void> {
  const mount = { source: entry, target: "/coppice/cache" };
  const env = { ENTRY: site.resources.sandbox.pathInside(mount) };
  await copyGitSetup(site, entry);
  await site.withWriteSlot(() => site.script(UNPACK, { mounts: [mount], env }));
}

export interface SetupState {
  work: Work;
  leftovers: string[];
  /** False after an earlier setup, whose stale files a copy would leave in place. */
  first: boolean;
}

export async function runSetup(
  site: CheckoutDirs,
  cache: SetupCache,
  standing: SetupState,
  setup: SetupRequest,
): Promise<{ result: SetupResult; leftovers: string[] }> {
  const { resources: grounds } = site;
  const { command, signal, env } = setup;

  async function sharedKey(tree: string): Promise<string | undefined> {
    if (!standing.first || tree !== (await grounds.mirror.tree(standing.work.files))) return undefined;
    const key = await computeSetupKey(grounds, command, tree, env);
    if (key === undefined || key !== (await computeSetupKey(grounds, command, setup.base, env)))
      return undefined;
    return key + site.extras.fingerprint;
  }

  async function perform(before: StagingArea, key: string | undefined, excludes: string[] = []) {
    const finished = await (key === undefined
      ? site.run(command, setup.limits, signal, env)
      : cache.use(key, {
          signal,
          fill: (entry) => fillEntry(resourcesForFill(site), setup, entry),
          copy: (entry) => copyEntry(site, entry),
        }));
    const leftovers = [...new Set([...standing.leftovers, ...(await separateLeftovers(before))])];
    if (key === undefined) await packGitSetup(site, site.originFolder);
    await separateLeftoversInSubmodules(site, standing.first);
    // The agent's own `git add` passes over them too. A new checkout has no pattern that this would change.
    if (leftovers.length > 0 || !site.untouched)
      await site.script(`mkdir -p "$COMMON/info"; cat > "$COMMON/info/exclude"`, {
        input: await buildExcludeFile(site, standing.work, [...leftovers, ...excludes]),
      });
    if (site.untouched) await touchFirstIndex(site);
    site.untouched = false;
    const result: SetupResult = finished === undefined ? { kind: "copied" } : { kind: "ran", finished };
    return { result, leftovers };
  }

  // A copy runs nothing of the repository's in the checkout, so a new one needs no snapshot.
  const key = site.untouched ? await sharedKey(await grounds.mirror.tree(standing.work.files)) : undefined;
  if (key !== undefined) return perform(ownStagingArea(site), key);
  const found = await readGitState(site, standing);
  return withSnapshot(site, { ...standing, gitState: found, borrow: true }, async (before) =>
    perform(before, await sharedKey(before.tree), found?.excludes),
  );
}
