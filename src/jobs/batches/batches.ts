import { randomUUID } from "node:crypto";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import type { Proof } from "../../merge/search/contract.ts";
import {
  getLastRequestTime,
  groupIntoBatches,
  toMembers,
  type TrackedPull,
} from "../../threads/repository/batch.ts";
import { nextBatchStep } from "../../threads/repository/batches/next-step.ts";
import { hasVerdicts, listMembers, planExclusions } from "../../threads/repository/batches/publishing.ts";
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
import { openJobMirror, type RepoMirror, type RepoSettings } from "../repo/repo-mirror.ts";
import { giveUpBatches, haltBatches } from "./halt.ts";
import { publishConflicts, publishSearch, writeReport } from "./publish-search.ts";
import { search } from "./search.ts";
import { wakeStacks } from "./stacks.ts";
import { showExclusions } from "./together-check.ts";
import { fetchConfig, fetchSettings, fetchTrackedPulls } from "./tracked-pulls.ts";
import { fetchVerifyMethod, removeFinishedTrials, WaitingError } from "./trials.ts";

interface Wait {
  for: "search" | "report";
  ms: number;
}

/** Verifies each batch that has changed, and shows every open PR its status. */
async function verifyBatches(job: RepositoryJob, worker: WorkerContext): Promise<JobResult> {
  const pulls = await fetchTrackedPulls(job);
  // GitHub's list may have lagged when `outdated` read it.
  await wakeStacks(job, pulls);
  if (pulls.length === 0) {
    await keepSearches(job, []);
    return job.dispatch({ type: "batches-verified", bases: [] });
  }
  // A repository with nothing to verify is never cloned.
  let repo = pulls.some(({ issue }) => issue?.config.together.enabled)
    ? await openJobMirror(job, worker)
    : undefined;
  let settings = repo && (await fetchSettings(job, repo));
  const config = settings?.config ?? (await fetchConfig(job));
  if (!config.together.enabled) {
    if (hasVerdicts(job.document)) throw new NeedsHumanError(HALT_REASONS.off(config));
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

  const seen = { document: job.document, open: pulls };
  await showExclusions(job, planExclusions(seen, config, await job.engine.now()));
  await job.dispatch({ type: "members-seen", members: listMembers(seen, config) });

  const all = groupIntoBatches(pulls, config);
  await keepSearches(job, [...all.keys()]);
  const waits: Wait[] = [];
  for (const [base, members] of all) {
    repo ??= await openJobMirror(job, worker);
    settings ??= await repo.fetchSettings();
    try {
      waits.push(...(await advanceBatch(job, repo, settings, base, { pulls: members, open: pulls, config })));
    } catch (error) {
      if (!(error instanceof WaitingError)) throw error;
      waits.push({ for: "search", ms: error.wait });
    }
    // A search takes long, so the next base gets them anew.
    settings = undefined;
  }
  if (waits.every((wait) => wait.for === "report"))
    await job.dispatch({ type: "batches-verified", bases: [...all.keys()] });
  return waits.length > 0 ? { wait: Math.min(...waits.map(({ ms }) => ms)) } : undefined;
}

/** Forgets the searches of all other bases. */
async function keepSearches(job: RepositoryJob, bases: string[]) {
  for (const { base } of job.document?.searches ?? [])
    if (!bases.includes(base)) await job.dispatch({ type: "search-saved", base });
}

/** Takes the next step for one base's batch. Returns what is left to wait for. */
async function advanceBatch(
  job: RepositoryJob,
  repo: RepoMirror,
  settings: RepoSettings,
  branch: string,
  { pulls, open, config }: { pulls: TrackedPull[]; open: TrackedPull[]; config: RepositoryConfig },
): Promise<Wait[]> {
  const { engine, claim } = job;
  const commit = await repo.fetchBaseTip(branch);
  if (!commit) return [];

  const current = {
    base: { branch, commit },
    members: toMembers(pulls, config),
    askedAt: getLastRequestTime(pulls, config),
    method: await fetchVerifyMethod(repo.repository, settings, branch),
    maxRuns: config.together["max-runs"],
  };
  // The end of a landing, or a restore, forces a new search that replaces the earlier checks.
  const lastReset = [job.document?.landingsEnded ?? 0, await engine.restoredAt()];
  const digestInput = (input: SearchInput) => digest([searchInputSchema.parse(input), lastReset]);

  const batch = { base: branch, pulls, inputDigest: digestInput(current) };
  const step = nextBatchStep(job.document, batch, await engine.now());
  if (step.type === "rest") return [];
  if (step.type === "report") {
    if (step.wait > 0) return [{ for: "report", ms: step.wait }];
    const latest = (await engine.reports.list(claim.key.repo)).find(({ base }) => base.branch === branch);
    await writeReport(job, branch, latest, config);
    return [];
  }

  const save = (search: Omit<Search, "base">) =>
    job.dispatch({ type: "search-saved", base: branch, ...search });
  const { id: owner, input } = step.type === "resume" ? step.running : { id: randomUUID(), input: current };
  async function begin(proof: Proof) {
    await publishConflicts(job, repo, input, proof, { open, config });
    await save({ running: { id: owner, input } });
  }
  const context = { owner, config, pulls, beforeRuns: step.type === "start" ? begin : undefined };
  const result = await search(job, repo, input, context).catch(async (error: unknown) => {
    // An input that keeps failing, as when one of its commits is gone, must not block the next search.
    if (claim.tries > 3 && !(error instanceof WaitingError)) await save({});
    throw error;
  });
  const isCurrent = await publishSearch(job, repo, input, result, context);
  await result.cacheOutcomes();
  await save(isCurrent ? { published: digestInput(input) } : {});
  if (!isCurrent || digestInput(input) !== batch.inputDigest) return [{ for: "search", ms: 0 }];
  return job.document?.reportsDue.includes(branch) ? [{ for: "report", ms: 0 }] : [];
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
