import type { JobResult } from "../../engine/queue/claim.ts";
import { getFullName } from "../../github/repository.ts";
import { parseRuleAnswer } from "../../threads/learning/rule.ts";
import type { Lesson } from "../../threads/model/documents.ts";
import { workAt } from "../../threads/model/state.ts";
import { askForRule } from "../../threads/wording/prompts/learn.ts";
import { noRuleFound, NOTHING_TO_LEARN, ruleNotWorded } from "../../threads/wording/repository/learning.ts";
import { explainFailure, issueEffect } from "../effect.ts";
import type { IssueJob, WorkerContext } from "../job.ts";
import { describeGuidance } from "../prompt/checkout.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { finalizeUsage } from "../run/meter.ts";
import { SIDE_TURN_TRIES, takeSideTurn } from "../run/side-turn.ts";
import { fetchRulesBase, findEditableInstructions } from "./commits.ts";
import { fetchSupportingText } from "./discussion.ts";

const getRunName = ({ id }: Lesson) => `learn-${id}`;

/** Has an agent word the first lesson as a rule. The agent only returns text. */
async function wordRule(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  const [lesson] = job.issue.lessons ?? [];
  if (!lesson) return;
  const { id, agent, replyTo } = lesson;
  const ended = { type: "lesson-ended", id, number: replyTo.number } as const;
  const supportingText = await fetchSupportingText(job, lesson);
  if (!lesson.text && !supportingText) return job.dispatch({ ...ended, result: { reply: NOTHING_TO_LEARN } });
  const repo = await openJobMirror(job, worker);
  const settings = await repo.fetchSettings();
  const base = await fetchRulesBase(repo, settings);
  // Nothing is spent on a rule that could not be added.
  await findEditableInstructions(repo.mirror, base.commit, settings.config);

  const turn = await takeSideTurn(job, repo, {
    kind: "learn",
    run: getRunName(lesson),
    agent,
    // The agent only reads, so it need not wait for the project's dependencies.
    settings: { ...settings, commands: { ...settings.commands, setup: undefined, tools: {}, services: {} } },
    isWanted: ({ lessons }) => lessons?.[0]?.id === id,
    async prepare() {
      const pull = (await job.readRepository())?.rulesPull;
      const proposed = pull && (await repo.fetchTip(pull.branch));
      const guidance = await describeGuidance(repo.mirror, proposed ?? base.commit);
      const format = () => askForRule(getFullName(repo.repository), { ...lesson, supportingText }, guidance);
      const prompt = { full: format, followUp: format, files: new Map() };
      return { branch: "coppice/learn", work: workAt(base.commit), base, prompt };
    },
  });
  if (turn.kind === "later") return turn.result;
  const answer = turn.kind === "done" ? parseRuleAnswer(turn.text) : { reply: ruleNotWorded(turn.text) };
  const result = "why" in answer ? { reply: noRuleFound(answer.why) } : answer;
  await job.dispatch({ ...ended, usage: turn.usage, result });
}

export const wordRuleEffect = issueEffect<"word-rule">({
  key: "one per document",
  queue: "runs",
  priority: "normal",
  tries: SIDE_TURN_TRIES,
  withoutAccess: "wait",
  run: wordRule,
  async giveUp(job, error) {
    const [lesson] = job.issue.lessons ?? [];
    if (!lesson) return;
    const usage = await finalizeUsage(job, getRunName(lesson));
    const reply = `No rule was added. ${explainFailure(error, "have an agent word it")}`;
    await job.dispatch({
      type: "lesson-ended",
      id: lesson.id,
      number: lesson.replyTo.number,
      usage,
      result: { reply },
    });
  },
});
