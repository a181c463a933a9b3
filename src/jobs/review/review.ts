import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { ReviewAnswer } from "../../threads/model/documents.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import type { Usage } from "../../threads/model/usage.ts";
import { parseReviewAnswer, placeFindings } from "../../threads/review/answer.ts";
import { findReview } from "../../threads/review/rules.ts";
import { noSuchBase } from "../../threads/wording/notices.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { fetchCommits } from "../batches/combining.ts";
import { explainFailure, issueEffect } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { finalizeUsage } from "../run/meter.ts";
import { SIDE_TURN_TRIES, takeSideTurn } from "../run/side-turn.ts";
import { withBaseInstructions } from "./instructions.ts";
import { buildReviewPrompt } from "./prompt.ts";

const ledgerName = (id: number) => `review-${id}`;

/** Has an agent review a commit, and stores its answer. Another effect posts that, so no fault of GitHub's costs a turn. */
async function runReview(
  job: IssueJob,
  worker: WorkerContext,
  effect: EffectOf<"review">,
): Promise<JobResult> {
  const { id, pull: number } = effect;
  await job.refresh();
  const review = findReview(job.issue, id);
  if (!review || review.answer) return;
  const { commit, agent } = review;
  const repo = await openJobMirror(job, worker);
  const settings = await repo.fetchSettings();
  const pull = await fetchPull(repo.repository, number);
  const tip = await repo.fetchBaseTip(pull.base);
  if (!tip) throw new NeedsHumanError(noSuchBase(pull.base, settings.config));
  await fetchCommits(repo, tip, [{ number, head: commit }]);
  const base = { branch: pull.base, commit: (await repo.mirror.mergeBase(tip, commit)) ?? tip, tip };

  const turn = await takeSideTurn(job, repo, {
    kind: "review",
    run: ledgerName(id),
    agent,
    settings,
    isWanted: (issue) => findReview(issue, id) !== undefined,
    prepare: async (_harness, signal) => ({
      branch: `coppice/review-${number}`,
      base,
      work: await withBaseInstructions(repo, commit, base),
      prompt: await buildReviewPrompt(job, repo, { review, settings, base, signal }),
    }),
  });
  if (turn.kind === "later") return turn.result;
  const { text, usage } = turn;
  if (turn.kind === "failed") return fail(job, effect, text, usage);
  if (!text.trim()) return fail(job, effect, "The agent ended without a word.", usage);
  const answer = await placeInDiff(repo.mirror, base.commit, commit, parseReviewAnswer(text));
  await job.dispatch({ type: "review-answered", id, pull: number, answer, usage });
}

const fail = (job: IssueJob, { id, pull }: EffectOf<"review">, reason: string, usage?: Usage) =>
  job.dispatch({ type: "review-failed", id, pull, reason, usage });

async function placeInDiff(mirror: Mirror, from: string, to: string, answer: ReviewAnswer) {
  const patches = new Map<string, string>();
  for (const { path, from: oldPath = path } of await mirror.changes(from, to))
    if (answer.findings.some((finding) => finding.path === path))
      patches.set(path, await mirror.diff(from, to, [oldPath, path]));
  return { ...answer, findings: placeFindings(answer.findings, patches) };
}

export const reviewEffect = issueEffect<"review">({
  key: ({ pull }) => pull,
  queue: "runs",
  priority: "normal",
  tries: SIDE_TURN_TRIES,
  withoutAccess: "wait",
  run: runReview,
  async giveUp(job, error, effect) {
    const usage = await finalizeUsage(job, ledgerName(effect.id));
    await fail(job, effect, explainFailure(error, "run the reviewer"), usage);
  },
});
