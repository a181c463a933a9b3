import * as moves from "../threads/moves.ts";
import { stateOf } from "../threads/state.ts";
import { defineThreadCommand, refuse } from "./command.ts";
import { takeUp } from "./readiness.ts";

export const resume = defineThreadCommand({
  name: "resume",
  syntax: "",
  summary: "Go on with a thread that is stopped, snoozed or settled.",
  decide({ draft, thread, actor }) {
    if (!thread.hold)
      return refuse(
        `Thread \`${thread.id}\` is ${stateOf(thread)}, not held. \`/retry\` starts another run.`,
      );
    const refusal = takeUp(draft, thread);
    if (refusal) return refuse(refusal);
    moves.resume(draft, thread, actor.login);
    return { reply: `Resumed \`${thread.id}\`.` };
  },
});
