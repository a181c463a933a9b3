import { randomUUID } from "node:crypto";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import {
  explainExclusion,
  getLastRequestTime,
  groupIntoBatches,
  hasBatchVerdict,
  toMembers,
  type TrackedPull,
} from "../../threads/repository/batch.ts";
import { isLanding, isMerging } from "../../threads/repository/landings.ts";
import { type Search, type SearchInput, searchInputSchema } from "../../threads/repository/searches.ts";
import { HALT_REASONS } from "../../threads/wording/repository/batch.ts";
import { digest } from "../digest.ts";
import { repositoryEffect } from "../effect.ts";
import {
  ignorePermanent,
  NeedsHumanError,
  redirectIfTagsMissing,
  type RepositoryJob,
  type WorkerContext,
} from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { giveUpBatches, haltBatches } from "./halt.ts";
import { publishSearch } from "./publish-search.ts";
import { search } from "./search.ts";
import { showExcluded, showJoined } from "./together-check.ts";
import { fetchConfig, fetchTrackedPulls } from "./tracked-pulls.ts";
import { fetchVerifyMethod, removeFinishedTrials, WaitingError } from "./trials.ts";

/** A person's PR outside the batch gets its check only if it changed this recently, so a new installation leaves old PRs alone. */
const RECENT_MS = 3600_000;

/** Verifies each batch that has changed, and shows every open PR its status. */
async function verifyBatches(job: RepositoryJob, worker: WorkerContext): Promise<JobResult> {
  const pulls = await fetchTrackedPulls(job);
  const hasVerdicts = (job.document?.proofs.length ?? 0) > 0;
  if (pulls.length === 0) {
    await keepSearches(job, []);
    return job.dispatch({ type: "batches-verified", bases: [] });
  }
  const config = await fetchConfig(job);
  if (!config.together.enabled) {
    if (hasVerdicts) throw new NeedsHumanError(HALT_REASONS.off(config));
    return keepSearches(job, []);
  }
  const needed = config["runs-on"];
  const redirect = redirectIfTagsMissing(worker, needed);
  if (redirect) {
    const workers = await job.engine.registry.workers();
    if (!workers.some(({ tags }) => needed.every((tag) => tags.includes(tag))))
      await haltBatches(job, HALT_REASONS.noWorker(needed));
    return redirect;
  }

  const now = await job.engine.now();
  for (const pull of pulls) {
    const text = explainExclusion(pull, pulls, config);
    if (!text || isLanding(job.document, pull.number) || (!pull.issue && now - pull.updatedAt > RECENT_MS))
      continue;
    await showExcluded(job, pull, text, config);
  }

  const all = groupIntoBatches(pulls, config);
  await keepSearches(job, [...all.keys()]);
  const waits: number[] = [];
  let repo: RepoMirror | undefined;
  for (const [base, members] of all) {
    if (isMerging(job.document, base)) continue;
    for (const member of members) await showJoined(job, member);
    repo ??= await openJobMirror(job, worker);
    try {
      if (!(await verifyBatch(job, repo, base, members, config))) waits.push(0);
    } catch (error) {
      if (!(error instanceof WaitingError)) throw error;
      waits.push(error.wait);
    }
  }
  if (waits.length > 0) return { wait: Math.min(...waits) };
  return job.dispatch({ type: "batches-verified", bases: [...all.keys()] });
}

/** Forgets the searches of all other bases. */
async function keepSearches(job: RepositoryJob, bases: string[]) {
  for (const { base } of job.document?.searches ?? [])
    if (!bases.includes(base)) await job.dispatch({ type: "search-saved", base });
}

/** False if another search is needed, because the input changed during this one. */
async function verifyBatch(
  job: RepositoryJob,
  repo: RepoMirror,
  branch: string,
  pulls: TrackedPull[],
  config: RepositoryConfig,
): Promise<boolean> {
  const { engine, claim } = job;
  const settings = await repo.fetchSettings();
  const commit = await repo.fetchBaseTip(branch);
  if (!commit) return true;

  const current = {
    base: { branch, commit },
    members: toMembers(pulls),
    askedAt: getLastRequestTime(pulls, config),
    method: await fetchVerifyMethod(repo.repository, settings, branch),
    maxRuns: config.together["max-runs"],
  };
  const { document } = job;
  // The end of a landing, or a restore, forces a new search that replaces the earlier checks.
  const lastReset = [document?.landingsEnded ?? 0, await engine.restoredAt()];
  const digestInput = (input: SearchInput) => digest([searchInputSchema.parse(input), lastReset]);

  const { running, published } = document?.searches.find(({ base }) => base === branch) ?? {};
  const save = (search: Omit<Search, "base">) =>
    job.dispatch({ type: "search-saved", base: branch, ...search });
  const isShown =
    document?.proofs.some(({ base, outdatedAt }) => base === branch && outdatedAt === undefined) &&
    pulls.every((pull) => isLanding(document, pull.number) || hasBatchVerdict(pull));
  if (!running && published === digestInput(current) && isShown) return true;
  const { id: owner, input } = running ?? { id: randomUUID(), input: current };
  if (!running) await save({ running: { id: owner, input } });

  const result = await search(job, repo, input, { owner, config, pulls }).catch(async (error: unknown) => {
    // An input that keeps failing, as when one of its commits is gone, must not block the next search.
    if (claim.tries > 3 && !(error instanceof WaitingError)) await save({});
    throw error;
  });
  const isCurrent = await publishSearch(job, repo, input, result, config);
  await result.cacheOutcomes();
  await save(isCurrent ? { published: digestInput(input) } : {});
  return isCurrent && digestInput(input) === digestInput(current);
}

export const batchesEffect = repositoryEffect<"batches">({
  key: "one per document",
  queue: "batches",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  async run(job, worker) {
    const result = await verifyBatches(job, worker);
    await removeFinishedTrials(job);
    return result;
  },
  async giveUp(job, error) {
    // Otherwise the next search would take up the input that has just failed.
    await keepSearches(job, []);
    await giveUpBatches(job, error);
    await removeFinishedTrials(job).catch(ignorePermanent);
  },
});
