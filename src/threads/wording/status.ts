// Why a thread is in its state, and what to do next.

import { cut } from "../../text/cut.ts";
import { code, escapeInline } from "../../text/markdown/escape.ts";
import { firstLine, formatCount, truncate } from "../../text/words.ts";
import type { Issue, SettleReason, Thread } from "../model/documents.ts";
import { getNextAction, getOpenRequest } from "../model/state.ts";
import { getRequiredTags } from "../model/worker-needs.ts";
import { codeList, formatTime } from "./format.ts";
import { explainReview } from "./next-step.ts";
import { getNextSteps, NEXT_STEPS, providerSaid } from "./notices.ts";
import { prerequisitesConflict } from "./plans.ts";
import { formatThreadRef } from "./prompts/delegation.ts";
import { approvalWanted } from "./questions.ts";
import { formatSettled } from "./repository/settled.ts";

/** The comment that asks the question has all of it. */
const MAX_QUESTION_LENGTH = 500;

const SETTLE_REASONS: Record<SettleReason, string> = {
  merged: "Its pull request was merged.",
  "issue-closed": "The issue was closed. Its work is kept; reopening the issue resumes it.",
  "pull-closed": "Its pull request was closed. Its branch is kept; reopening it or `/retry` resumes it.",
  unlabelled: "The label was taken off. Its work is kept; putting the label on again resumes it.",
  "by-hand": "Someone ended it with `/settle`. Its work is kept; `/resume` continues it.",
  "by-agent": "The agent that directs it has ended it. Its work is kept; `/resume` continues it.",
  planned: "Its plan was started.",
  replaced: "Someone asked for a plan just as it began, so a planner took its place.",
  "sub-issue-closed":
    "Its sub-issue was closed. Its work is kept; reopen the sub-issue, and `/resume` continues it.",
  returned: "It gave its result to the thread that asked for it.",
  orphaned: "The thread that asked for it has ended. Its work is kept, and continues if that thread does.",
  "up-to-date": "There was nothing to merge, so it opened no pull request.",
  "not-needed": "The checks pass as they are. `/init <hints>` has an agent change them.",
  "not-picked": "An alternative was picked. Its branch is kept.",
};

function blockedBy(blocked: Exclude<Thread["waits"]["blocked"], { on: "answer" } | undefined>): string {
  if (blocked.on === "threads")
    return `It waits for the results of ${codeList(blocked.refs.map(formatThreadRef))}.`;
  if (blocked.on === "reviews")
    return `It waits for reviews to catch up: ${formatCount(blocked.limit, "pull request")} may be open or on the way (\`max-open-prs\`).`;
  if (blocked.conflict) return prerequisitesConflict(blocked.conflict);
  const { on, names } = blocked;
  if (on === "issues")
    return `It depends on ${names.slice(0, 30).join(", ")}, and starts when ${names.length > 1 ? "they are" : "that is"} closed.`;
  return `It comes after ${codeList(names)}, and starts when ${names.length > 1 ? "they have pull requests that pass" : "that has a pull request that passes"}.`;
}

function explainMerged({ stack: { landedIn, settled } }: Thread): string {
  const how = landedIn ? `Its pull request was merged as part of #${landedIn}.` : SETTLE_REASONS.merged;
  return settled ? `${how} Conflicts settled with no agent: ${formatSettled(settled)}.` : how;
}

function formatQuestion({ runs }: Thread): string {
  const question = runs.findLast((run) => run.question)?.question ?? "";
  return `The agent asks: “${escapeInline(truncate(question.replaceAll(/\s+/g, " ").trim(), MAX_QUESTION_LENGTH))}”`;
}

/** `tags` are those that its worker needs. */
export function explainState(thread: Thread, tags: string[] = []): string {
  const { hold } = thread;
  switch (hold?.state) {
    case "settled":
      return hold.why === "merged" ? explainMerged(thread) : SETTLE_REASONS[hold.why];
    case "needs-you":
    case "failed":
      if (hold.accessLost) return hold.reason;
      // The notice of the hold has the rest.
      return `${cut(firstLine(hold.reason), 1000).replace(/( Its answer)?:$/, (end) => (end === ":" ? "." : ""))} ${getNextSteps(hold)}`;
    case "limited":
      return `${hold.overloaded ? `The model's API is overloaded or out of reach (${code(hold.overloaded)}), and is tried again` : "The agent is at its usage limit, and goes on"} at ${formatTime(hold.until)}.${providerSaid(hold.said)} \`/retry <harness>\` switches now, and \`/resume\` tries sooner.`;
    case "snoozed":
      return `It is paused until ${formatTime(hold.until)}. \`/resume\` continues now.`;
    case undefined:
      break;
  }
  const request = getOpenRequest(thread);
  if (request) return `${approvalWanted(request)} ${NEXT_STEPS.approval}`;
  const step = getNextAction(thread);
  if (thread.waits.blocked?.on === "answer") return `${formatQuestion(thread)} ${NEXT_STEPS.answer}`;
  if (step === "blocked" && thread.waits.blocked)
    return `${blockedBy(thread.waits.blocked)} \`/resume\` continues without waiting.`;
  if (step === "idle" && thread.kind)
    return thread.proposal
      ? "`/plan go` starts its plan, and `/plan <text>` asks for changes."
      : "It waits for your next `/agent <text>`.";
  if (step === "run")
    return `Waiting for a free worker${tags.length > 0 ? ` that is tagged ${tags.map(code).join(" and ")}` : ""}. \`/stop\` keeps it from starting.`;
  if (step === "running") return `Run ${thread.runs.length} is under way.`;
  if (step === "idle") return explainReview(thread);
  if (!thread.init) return "Checking the work in a clean checkout, then pushing it.";
  return thread.work
    ? "Trying the new config in a clean checkout. It is pushed if the checks pass."
    : "Trying the present checks in a clean checkout.";
}

/** The reason without its advice, which starts at the first sentence that names a command. */
export function summarizeState({ config }: Issue, thread: Thread): string {
  if (!thread.hold && getNextAction(thread) === "blocked" && thread.waits.blocked?.on === "answer")
    return formatQuestion(thread);
  const reason = explainState(thread, getRequiredTags(config, thread));
  const sentences = reason.split(/(?<=[.;]) /);
  const advice = sentences.findIndex((sentence) => sentence.includes("`/"));
  return advice > 0 ? sentences.slice(0, advice).join(" ").replace(/;$/, ".") : reason;
}
