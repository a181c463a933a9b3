import type { JobResult } from "../../engine/queue/claim.ts";
import { getThread, questionName, workAt } from "../../threads/model/state.ts";
import { explainFailure, issueEffect } from "../effect.ts";
import { fetchThreadSettings } from "../init/settings.ts";
import type { IssueJob, WorkerContext } from "../job.ts";
import { buildPrompt } from "../prompt/prompt.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { finalizeUsage } from "./meter.ts";
import { readPermissions } from "./roles.ts";
import { SIDE_TURN_TRIES, takeSideTurn } from "./side-turn.ts";
import { fetchBase } from "./starting-point.ts";

/** Answers a side question in a scratch worktree, on a fork of the conversation. Nothing of either is saved. */
async function ask(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  const { id, agent, branch, conversation } = job.thread;
  const [question] = job.thread.questions.queue;
  if (!question) return;
  const repo = await openJobMirror(job, worker);
  const settings = await fetchThreadSettings(job, repo);
  const turn = await takeSideTurn(job, repo, {
    kind: "ask",
    run: questionName(id, question.id),
    agent,
    settings,
    isWanted: (issue) => getThread(issue, id)?.questions.queue[0]?.id === question.id,
    async prepare(harness) {
      const { branch: baseBranch, commit, tip } = await fetchBase(job, repo, settings);
      const work = job.thread.work ?? workAt(commit);
      const start = { work, hasPersonsWork: false, base: { branch: baseBranch, commit }, baseTip: tip };
      const permissions = await readPermissions(job.thread, repo.mirror, settings, harness);
      const prompt = await buildPrompt(job, repo, settings, start, question, "question", permissions);
      return { ...start, branch, prompt, permissions, conversation };
    },
  });
  if (turn.kind === "later") return turn.result;
  const { text: answer, usage } = turn;
  const failed = turn.kind === "failed";
  await job.dispatch({ type: "answered", thread: id, question: question.id, answer, failed, usage });
}

export const askEffect = issueEffect<"ask">({
  key: ({ thread }) => thread,
  queue: "runs",
  priority: "normal",
  tries: SIDE_TURN_TRIES,
  withoutAccess: "wait",
  run: ask,
  async giveUp(job, error, { thread }) {
    const question = job.thread.questions.queue[0]?.id ?? 0;
    const answer = explainFailure(error, "ask the agent");
    const usage = await finalizeUsage(job, questionName(thread, question));
    await job.dispatch({ type: "answered", thread, question, answer, failed: true, usage });
  },
});
