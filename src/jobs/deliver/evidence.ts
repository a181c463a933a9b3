import type { JobResult } from "../../engine/queue/claim.ts";
import { ensureCheck } from "../../github/checks.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { fetchApprover } from "../../github/pulls/reviews.ts";
import { weakensChecks } from "../../checks/verdict.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { buildAgentCheck, CHECK_NAME } from "../../threads/wording/verdict.ts";
import { fetchCommits } from "../batches/combining.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { type IssueJob, redirectIfTagsMissing, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { runChecks } from "./run-checks.ts";

/** Gives a person's PR the verdict that a thread's would get, for the commit that a writer has seen. */
async function weighPull(
  job: IssueJob,
  worker: WorkerContext,
  { commit }: EffectOf<"evidence">,
): Promise<JobResult> {
  const { number } = job.issue.key;
  const repo = await openJobMirror(job, worker);
  const { config, commands } = await repo.fetchSettings();
  const redirect = redirectIfTagsMissing(worker, config["runs-on"]);
  if (redirect) return redirect;
  const pull = await fetchPull(repo.repository, number);
  const tip = await repo.fetchBaseTip(pull.base);
  if (pull.state !== "open" || !tip || commands.verify === "ci") return;
  await fetchCommits(repo, tip, [{ number, head: commit }]);
  const base = { branch: pull.base, commit: (await repo.mirror.mergeBase(tip, commit)) ?? tip, tip };
  const verdict = await job.interruptible((signal) =>
    runChecks(job, repo, { commit, base, commands, signal }),
  );
  const by = weakensChecks(verdict) ? await fetchApprover(repo.repository, number, commit) : undefined;
  if (by) await job.dispatch({ type: "approved", pull: number, commit, by });
  await job.dispatch({ type: "pull-weighed", verdict });
}

export const evidenceEffect = issueEffect<"evidence">({
  key: "one per document",
  queue: "checks",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  run: weighPull,
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "run the checks"),
});

export const showEvidenceEffect = issueEffect<"show-evidence">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job, { id }) {
    const { verdict, config, key } = job.issue;
    if (!verdict) return;
    const check = { name: CHECK_NAME, commit: verdict.commit, id: `evidence/${key.number}/${id}` };
    await ensureCheck(await job.repository(), { ...check, ...buildAgentCheck(verdict, config) });
  },
  giveUp: "silently",
});
