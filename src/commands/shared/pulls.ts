import type { IssueDraft } from "../../threads/issue/draft.ts";
import { enqueue, releaseHold, startThread } from "../../threads/issue/transitions.ts";
import { isRulesBranch } from "../../threads/learning/branches.ts";
import type { Merge, Thread } from "../../threads/model/documents.ts";
import { sentBy } from "../../threads/model/senders.ts";
import { activeRun, getHeadStatus, isSettled, lastFinishedRun, workAt } from "../../threads/model/state.ts";
import { HALF_DONE } from "../../threads/wording/merging.ts";
import { formatOther } from "../../threads/wording/repository/batch.ts";
import { RULES_PULL_NOT_COPIED } from "../../threads/wording/repository/learning.ts";
import { type Answer, type CommandRequest, type Refusal, refuse, resolveThread } from "./command.ts";
import { agentToStart, prepareForWork, replyIfQueued, whyClosed } from "./work.ts";

export const PULL_MOVED =
  "This PR's repository was pushed to after what you saw, and a command approves one commit. Look at it, then ask again.";

export const originFromPull = ({ issue }: IssueDraft, { commit }: { commit: string }, branch: string) => ({
  base: { branch },
  source: { pull: issue.key.number, commit },
  work: workAt(commit),
});

/** The open PR that a request applies to: a person's, with the commit that the writer saw, or a thread's. */
export function resolvePull(request: CommandRequest): { number: number; commit?: string } | Refusal {
  const { pull, named, draft } = request;
  if (pull && !named) {
    if (!draft.issue.observed.open) return refuse("This PR is not open. Reopen it, then ask again.");
    return pull.movedSince ? refuse(PULL_MOVED) : { number: draft.issue.key.number, commit: pull.commit };
  }
  const thread = resolveThread(request);
  if ("refusal" in thread) return thread;
  if (thread.pull?.state === "open") return { number: thread.pull.number };
  return refuse(`Thread \`${thread.id}\` has no open PR. Ask again when it has one.`);
}

/** It has finished work that could not be pushed, or for which no PR could be opened. */
export const isStuckBeforePull = (thread: Thread) =>
  !thread.pull &&
  !thread.kind &&
  !isSettled(thread) &&
  !!thread.hold &&
  lastFinishedRun(thread)?.outcome === "done";

export function threadToMerge(
  request: CommandRequest,
  needsNoPull?: (thread: Thread) => boolean,
): Thread | Refusal {
  if (request.pull && !request.named) {
    return refuse(
      "Coppice never pushes to a person's branch. `/sync` merges the base into a copy of this PR, and has an agent resolve the conflicts.",
    );
  }
  const thread = resolveThread(request);
  if ("refusal" in thread || thread.pull?.state === "open" || needsNoPull?.(thread)) return thread;
  return refuse(`Thread \`${thread.id}\` has no open PR yet. Ask again when it has one.`);
}

export function queueMerge(
  { draft, actor, replyTo }: CommandRequest,
  thread: Thread,
  merge: Merge,
  text = "",
): Answer {
  const refusal = prepareForWork(draft, thread);
  if (refusal) return refusal;
  const halfDone =
    (thread.hold && activeRun(thread)) ?? thread.unfinished?.crashes ?? thread.unfinished?.neededWork;
  if (halfDone !== undefined && !thread.merges.unresolved) return refuse(HALF_DONE);

  const repair = getHeadStatus(thread)?.repair;
  const supportingText = !merge.choices && repair?.pull === merge.pull ? repair?.log : undefined;
  // This replaces a queued repair, and keeps the branch and old tip of an unfinished restack.
  const waiting = thread.unfinished?.merge;
  thread.queue = thread.queue.filter((message) => message.merge?.automatic !== "repair");
  releaseHold(thread);
  const wanted = { branch: waiting?.branch, oldTip: waiting?.oldTip, ...merge };
  enqueue(draft, thread, {
    origin: "merge",
    ...sentBy(actor),
    text,
    replyTo,
    merge: wanted,
    supportingText,
  });
  return replyIfQueued(thread);
}

/** Coppice never pushes to a person's branch, so a new thread merges the PR `onto`, or the base, into a copy of it. */
export function mergeInCopy(
  request: CommandRequest,
  pull: NonNullable<CommandRequest["pull"]>,
  onto: number | undefined,
  text: string,
): Answer {
  const { draft, actor, task, replyTo } = request;
  if (isRulesBranch(pull.branch)) return refuse(RULES_PULL_NOT_COPIED);
  if (pull.movedSince) return whyClosed(draft) ?? refuse(PULL_MOVED);
  const agent = agentToStart(request);
  if ("refusal" in agent) return agent;
  const { head, repair } = draft.issue.batchStatus ?? {};
  const supportingText = head === pull.commit && repair?.pull === onto ? repair?.log : undefined;
  const { id } = startThread(
    draft,
    { ...originFromPull(draft, pull, pull.base), askedBy: actor.login, task, agent },
    { origin: "merge", by: actor.login, text, supportingText, replyTo, merge: { pull: onto } },
  );
  return {
    reply: `Thread \`${id}\` puts these commits on top of ${formatOther(onto ?? pull.base)}, in a PR of its own. This branch stays as it is.`,
  };
}
