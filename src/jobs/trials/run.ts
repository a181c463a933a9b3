import { checkDiff, CombinedChecks } from "../../checks/combined.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { deleteBranch } from "../../github/branches.ts";
import type { Outcome } from "../../merge/search/contract.ts";
import { errorMessage } from "../../text/errors.ts";
import type { RepositoryDocument } from "../../threads/repository/decide.ts";
import { getTrialTree, listWantedTrials, type StoredTrial } from "../../threads/repository/trials.ts";
import { fetchIsAccepted } from "../batches/tracked-pulls.ts";
import { buildCheckSettings, rememberTests } from "../deliver/run-checks.ts";
import { repositoryEffect } from "../effect.ts";
import { ignorePermanent, redirectIfTagsMissing, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { getTrialBranch, runInCi } from "./ci.ts";
import { NotRunError, WaitingError } from "./errors.ts";
import { dispatchTrialEvent, receive, requestSchema, type TrialEnd, type TrialRequest } from "./request.ts";
import { whileWatching } from "./watch.ts";

type Wanted = StoredTrial & { request: string };

/** A pass that needed an acceptance is `excused`, so a landing does not reuse it: an approval can be dismissed. */
async function judge(
  job: RepositoryJob,
  { trial, pulls }: TrialRequest,
  check: CombinedChecks["check"],
): Promise<Outcome> {
  const accepted = new Set<string>();
  async function fetchHeads() {
    for (const pull of pulls) if (await fetchIsAccepted(job, pull)) accepted.add(pull.head);
    return pulls.map(({ head }) => ({ commit: head, isAccepted: accepted.has(head) }));
  }
  const outcome = await check({ ...trial, purpose: "the combined commit", fetchHeads });
  return accepted.size > 0 && outcome.passed
    ? { ...outcome, excused: true, accepted: [...accepted] }
    : outcome;
}

async function runChecks(
  job: RepositoryJob,
  repo: RepoMirror,
  stored: Wanted,
  request: TrialRequest,
  signal: AbortSignal,
): Promise<Outcome> {
  const { method, base, pulls } = request;
  await receive(repo, request);
  if (method.kind === "none") throw new NotRunError(method.why);
  if (method.kind === "ci") {
    // CI decides, unless the tree weakens the checks.
    const outcome = await judge(job, request, (trial) => checkDiff(repo.mirror, base.commit, trial));
    if (!outcome.passed && stored.pushedAt === undefined) return outcome;
    const inCi = await runInCi(job, repo, stored, { ...request, names: method.names });
    return outcome.passed ? { ...outcome, ...inCi } : outcome;
  }
  const combined = pulls.map(({ number }) => number);
  const checkout = { commands: method, base: base.commit, branch: base.branch, combined, signal };
  const checks = new CombinedChecks(await buildCheckSettings(job, repo, checkout), base.commit);
  const outcome = await judge(job, request, (trial) => checks.check(trial)).finally(checks.close);
  await rememberTests(job, { base: base.branch, ...checks.seen });
  return outcome;
}

async function endTrial(job: RepositoryJob, { request }: Wanted, end: TrialEnd) {
  const result = await job.engine.attachments.add(end);
  const { passed, excused, cutShort, weakened } = "outcome" in end ? end.outcome : { passed: false };
  const isCertain = passed && !excused && !cutShort && !weakened;
  await dispatchTrialEvent(
    job,
    { type: "trial-ended", request, result, isCertain, leavesBranch: "error" in end },
    result,
  );
}

async function deleteCancelledBranches(job: RepositoryJob, tree: string) {
  for (const one of job.document?.trials ?? []) {
    if (!one.isCancelled || !one.commit || getTrialTree(one) !== tree) continue;
    await deleteBranch(await job.repository(), getTrialBranch(one.commit)).catch(ignorePermanent);
    await job.dispatch({ type: "trial-branch-deleted", commit: one.commit });
  }
}

/** Runs the oldest trial of a tree, for as long as its owner wants it. */
async function runTrial(job: RepositoryJob, worker: WorkerContext, tree: string): Promise<JobResult> {
  await deleteCancelledBranches(job, tree);
  const [stored] = job.document ? listWantedTrials(job.document, tree) : [];
  if (!stored) return undefined;
  const redirect = redirectIfTagsMissing(worker, stored.tags ?? []);
  if (redirect) return redirect;
  const request = await job.engine.attachments.get(stored.request, requestSchema);
  if (!request) return endTrial(job, stored, { error: "The trial is no longer stored." });

  const isWanted = (document: RepositoryDocument) =>
    listWantedTrials(document, tree).some((one) => one.request === stored.request);
  return job.interruptible(async (signal, abort) => {
    try {
      const outcome = await whileWatching(
        job,
        (document) => (isWanted(document) ? undefined : abort()),
        async () => runChecks(job, await openJobMirror(job, worker), stored, request, signal),
      );
      // A tool that was being installed, for one, takes an abort for a failure.
      signal.throwIfAborted();
      return await endTrial(job, stored, { outcome });
    } catch (error) {
      if (signal.aborted) return { wait: 0 };
      if (error instanceof WaitingError) return { wait: error.wait };
      if (error instanceof NotRunError) return endTrial(job, stored, { notRun: error.message });
      throw error;
    }
  });
}

export const trialEffect = repositoryEffect<"trial">({
  key: ({ tree }) => tree,
  queue: "trials",
  priority: "normal",
  // Its owner has tries of its own.
  tries: 4,
  withoutAccess: "drop",
  run: (job, worker, { tree }) => runTrial(job, worker, tree),
  async giveUp(job, error, { tree }) {
    const [stored] = job.document ? listWantedTrials(job.document, tree) : [];
    if (stored) await endTrial(job, stored, { error: errorMessage(error) });
  },
});
