// What a thread needs from a person, and that need as plain text with commands that work where they are typed.

import { getVerdictKind } from "../../../checks/verdict.ts";
import { toPlainText } from "../../../text/markdown/plain.ts";
import { printable } from "../../../text/printable.ts";
import { truncate } from "../../../text/words.ts";
import { withThreadId } from "../../issue/addressing.ts";
import type { HumanHold, Issue, Thread } from "../../model/documents.ts";
import { getNextAction, getOpenRequest, getUnansweredRequest, lastFinishedRun } from "../../model/state.ts";
import { withCommandForm } from "../../wording/comments.ts";
import { PROBLEMS } from "../../wording/digest/problems.ts";
import type { Need, Problem } from "./contract.ts";

const MAX_QUOTE_LENGTH = 2000;

function explainHold(thread: Thread, hold: HumanHold): Problem {
  const request = getUnansweredRequest(thread);
  const { verdict } = thread.checks;
  if (hold.accessLost) return PROBLEMS.access(hold);
  if (hold.limit) return PROBLEMS.budget(hold.limit);
  if (hold.wants && request) return PROBLEMS.permission(request);
  if (hold.stopped) return PROBLEMS.stopped(hold);
  const awaitsAcceptance = thread.pull?.state === "open" && verdict && getVerdictKind(verdict) === "weakened";
  return awaitsAcceptance && hold.state === "needs-you" && verdict.commit === thread.work?.head
    ? PROBLEMS.weakened(verdict, true)
    : PROBLEMS.held(hold, verdict?.commit === thread.work?.head ? verdict : undefined);
}

/** Apart from what its PR's verdicts ask for. */
export function findThreadProblem(thread: Thread): Problem | undefined {
  const { hold, waits, proposal, kind } = thread;
  if (hold) return "reason" in hold ? explainHold(thread, hold) : undefined;
  const request = getOpenRequest(thread);
  if (request) return PROBLEMS.permission(request);
  if (waits.blocked?.on === "answer") return PROBLEMS.question(lastFinishedRun(thread)?.question);
  if (kind !== "planner" || getNextAction(thread) !== "idle") return undefined;
  return proposal ? PROBLEMS.plan(proposal) : PROBLEMS.noPlan(lastFinishedRun(thread)?.summary);
}

/** A PR with no document has no stored config, so it gets the form that always works. */
const isBare = (issue: Issue | undefined) => issue?.config["bare-commands"] ?? false;

export const toPlainReason = (markdown: string, issue: Issue | undefined) =>
  toPlainText(withCommandForm(markdown, isBare(issue)));

export function toNeed(
  { kind, why, quote, actions }: Problem,
  { on, title, issue, thread }: { on: number; title: string; issue?: Issue; thread?: Thread },
): Need {
  const address = (text: string) => (issue && thread ? withThreadId(issue, thread, on, text) : text);
  const asTyped = (command: string) => withCommandForm(address(`\`${command}\``), isBare(issue)).slice(1, -1);
  return {
    on,
    title,
    thread: thread?.id,
    kind,
    why: toPlainReason(address(why), issue),
    quote: quote && truncate(printable(quote).trim(), MAX_QUOTE_LENGTH),
    actions: actions.map(({ command, does }) => ({ command: asTyped(command), does })),
  };
}
