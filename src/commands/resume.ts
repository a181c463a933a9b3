import { waitsForAnswer } from "../threads/issue/addressing.ts";
import * as transitions from "../threads/issue/transitions.ts";
import type { Thread } from "../threads/model/documents.ts";
import { getState, isMerged } from "../threads/model/state.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { prepareForWork } from "./shared/work.ts";

export const resume = defineThreadCommand({
  name: "resume",
  syntax: "",
  summary: "Go on with a thread that is stopped, snoozed, blocked or settled.",
  button: {
    label: "Resume",
    about: "question",
    takesText: true,
    sendsTextFirst: true,
    when: (thread) => !isMerged(thread) && (thread.hold ?? thread.waits.blocked) !== undefined,
  },
  isLikely: (thread) => thread.hold !== undefined || waitsForAnswer(thread),
  decide({ draft, thread, actor }) {
    if (!thread.hold && !thread.waits.blocked)
      return refuse(
        `Thread \`${thread.id}\` is ${getState(thread)}, so there is nothing to resume. \`/retry\` starts another run.`,
      );
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refusal;
    if (thread.hold) transitions.resume(draft, thread, actor.login);
    else stopWaiting(thread);
    return { reply: `Resumed \`${thread.id}\`.` };
  },
});

function stopWaiting(thread: Thread): void {
  const { waits, planTask } = thread;
  if (transitions.waitingMessage(thread)) return transitions.unblock(thread);
  if (waits.blocked?.on === "issues") waits.ignoresBlockers = true;
  else if (waits.blocked?.on === "reviews") waits.ignoresPullLimit = true;
  else if (planTask) planTask.startsEarly = true;
  waits.blocked = undefined;
}
