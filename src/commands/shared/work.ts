import type { IssueDraft } from "../../threads/issue/draft.ts";
import { chooseHarness } from "../../threads/issue/harnesses.ts";
import { MAX_QUEUED, MAX_THREADS } from "../../threads/issue/transitions.ts";
import type { Agent, Message, Thread } from "../../threads/model/documents.ts";
import { sentBy } from "../../threads/model/senders.ts";
import { activeRun, getNextAction, hasOpenIssue, isMerged } from "../../threads/model/state.ts";
import { noThreadWithoutIssue } from "../../threads/wording/base-changes.ts";
import { TOO_MANY_THREADS } from "../../threads/wording/notices.ts";
import { type Answer, type CommandRequest, type Refusal, refuse } from "./command.ts";

export function whyClosed({ issue }: IssueDraft, thread?: Thread): Refusal | undefined {
  if (hasOpenIssue(issue, thread)) return undefined;
  const { number } = issue.key;
  return refuse(
    issue.observed.gone ? noThreadWithoutIssue(number) : `#${number} is closed. Reopen it, then ask again.`,
  );
}

/** The agent for a new thread, or why none can start. */
export function agentToStart({ draft, harnessNames }: CommandRequest, chosen?: Agent): Agent | Refusal {
  const { threads, config } = draft.issue;
  const refusal = whyClosed(draft);
  if (refusal) return refusal;
  if (threads.length >= MAX_THREADS) return refuse(TOO_MANY_THREADS);
  const choice = chosen ?? chooseHarness(config.harness, harnessNames);
  return "problem" in choice ? refuse(choice.problem) : choice;
}

/** Returns a refusal if the thread can take no more work. Also forgets its label if that was removed. */
export function prepareForWork(draft: IssueDraft, thread: Thread): Refusal | undefined {
  if (isMerged(thread))
    return refuse(
      `Thread \`${thread.id}\` is merged. Open a new issue, or reopen #${draft.issue.key.number} and comment \`/agent <text>\` there.`,
    );
  if (thread.queue.length + (activeRun(thread)?.steering.length ?? 0) >= MAX_QUEUED)
    return refuse(`${MAX_QUEUED} messages are waiting already. \`/queue drop <n>\` makes room.`);
  if (thread.label && !draft.issue.observed.labels.includes(thread.label)) thread.label = undefined;
  return whyClosed(draft, thread);
}

export function buildMessage(
  { actor, text, supportingText, inlineComments, replyTo }: CommandRequest,
  origin: Message["origin"],
) {
  return {
    origin,
    ...sentBy(actor),
    text,
    supportingText,
    inlineComments,
    replyTo: actor.agent ? undefined : replyTo,
  };
}

/** Replies only if the new message has to wait. Otherwise the run's result is the reply. */
export function replyIfQueued(thread: Thread): Answer {
  const ids = thread.queue.map(({ id }) => id);
  const position = ids.indexOf(Math.max(...ids)) + 1;
  const isFree = getNextAction(thread) === "run";
  if (isFree && ids.length === 1) return {};
  const isNext = position === 1 && ids.length > 1 && (isFree || activeRun(thread)?.stop);
  const place = isNext
    ? `Your message runs next in thread \`${thread.id}\`, before those that were waiting.`
    : `Queued as message ${position} of thread \`${thread.id}\`.`;
  return { reply: `${place} \`/queue\` shows what waits.` };
}
