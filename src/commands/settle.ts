import * as transitions from "../threads/issue/transitions.ts";
import { isSettled } from "../threads/model/state.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";

export const settle = defineThreadCommand({
  name: "settle",
  syntax: "",
  summary: "End the thread: nothing more runs for it. Its branch and PR stay as they are.",
  forAgents: true,
  stopsWork: () => true,
  button: { label: "Settle", when: (thread) => !isSettled(thread) },
  decide({ draft, thread, actor }) {
    if (isSettled(thread)) return refuse(`Thread \`${thread.id}\` has ended already. \`/status\` says why.`);
    transitions.settle(draft, thread, actor.agent ? "by-agent" : "by-hand");
    return { reply: `Ended thread \`${thread.id}\`. Its work is kept, and \`/resume\` continues it.` };
  },
});
