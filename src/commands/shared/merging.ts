import { enqueue, releaseHold } from "../../threads/issue/transitions.ts";
import type { Merge, Thread } from "../../threads/model/documents.ts";
import { activeRun, getHeadStatus } from "../../threads/model/state.ts";
import { HALF_DONE } from "../../threads/wording/merging.ts";
import { type Answer, type CommandRequest, type Refusal, refuse, resolveThread } from "./command.ts";
import { prepareForWork, replyIfQueued } from "./work.ts";

export function threadToMerge(request: CommandRequest): Thread | Refusal {
  if (request.pull && !request.named) {
    return refuse(
      "Coppice never pushes to a person's branch. `/fork` makes a copy of this PR that it can change.",
    );
  }
  const thread = resolveThread(request);
  if ("refusal" in thread || thread.pull?.state === "open") return thread;
  return refuse(`Thread \`${thread.id}\` has no open PR yet. Ask again when it has one.`);
}

export function queueMerge(
  { draft, actor, place }: CommandRequest,
  thread: Thread,
  merge: Merge,
  text = "",
): Answer {
  const refusal = prepareForWork(draft, thread);
  if (refusal) return refuse(refusal);
  const halfDone =
    (thread.hold && activeRun(thread)) ?? thread.unfinished?.crashes ?? thread.unfinished?.needs;
  if (halfDone !== undefined && !thread.merges.unresolved) return refuse(HALF_DONE);

  const repair = getHeadStatus(thread)?.repair;
  const evidence = !merge.choices && repair?.pull === merge.pull ? repair?.log : undefined;
  // This replaces a queued repair, and keeps the branch and old tip of an unfinished restack.
  const waiting = thread.unfinished?.merge;
  thread.queue = thread.queue.filter((message) => message.merge?.automatic !== "repair");
  releaseHold(thread);
  const wanted = { branch: waiting?.branch, oldTip: waiting?.oldTip, ...merge };
  enqueue(draft, thread, { origin: "merge", by: actor.login, text, replyTo: place, merge: wanted, evidence });
  return replyIfQueued(thread);
}
