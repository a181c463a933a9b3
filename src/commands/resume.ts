import type { Thread } from "../threads/model/documents.ts";
import * as moves from "../threads/issue/transitions.ts";
import { isMerged, getState } from "../threads/model/state.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { prepareForWork } from "./shared/work.ts";

export const resume = defineThreadCommand({
  name: "resume",
  syntax: "",
  summary: "Go on with a thread that is stopped, snoozed, blocked or settled.",
  button: {
    label: "Resume",
    when: (thread) => !isMerged(thread) && (thread.hold ?? thread.waits.blocked) !== undefined,
  },
  decide({ draft, thread, actor }) {
    if (!thread.hold && !thread.waits.blocked)
      return refuse(
        `Thread \`${thread.id}\` is ${getState(thread)}, not held. \`/retry\` starts another run.`,
      );
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refuse(refusal);
    if (thread.hold) moves.resume(draft, thread, actor.login);
    else stopWaiting(thread);
    return { reply: `Resumed \`${thread.id}\`.` };
  },
});

function stopWaiting(thread: Thread): void {
  const {
    waits: { blocked },
    planTask: part,
  } = thread;
  if (moves.waitingMessage(thread)) return moves.unblock(thread);
  if (blocked?.on === "issues") thread.waits.ignoresBlockers = true;
  else if (blocked?.on === "reviews") thread.waits.ignoresPullLimit = true;
  else if (part) part.startsEarly = true;
  thread.waits.blocked = undefined;
}
