import { hold } from "../threads/issue/transitions.ts";
import { isStoppable } from "../threads/model/state.ts";
import { escapeInline } from "../text/markdown/escape.ts";
import { withThreadId } from "../threads/wording/notices.ts";
import { defineCommand, refuse } from "./shared/command.ts";

export const stop = defineCommand({
  name: "stop",
  syntax: "",
  summary: "Stop the agent and all that it started, and keep its work. On an issue, stop all of its threads.",
  forAgents: true,
  halts: () => true,
  button: { label: "Stop", when: (thread) => isStoppable(thread) },
  decide({ draft, threads, actor }) {
    const busy = threads.filter((thread) => isStoppable(thread, actor.agent !== undefined));
    const asked = threads.filter(({ questions: { queue: questions } }) => questions.length > 0);
    if (busy.length + asked.length === 0) return refuse("Nothing is running. `/retry` starts a new run.");
    for (const thread of asked) thread.questions.queue = [];
    if (busy.length === 0) return { reply: "Dropped the open questions." };
    const person = actor.operator ? "the operator" : escapeInline(actor.login);
    const reason = `It was stopped by ${actor.agent ? `the agent of \`${actor.agent}\`` : person}, and its work is kept.`;
    for (const thread of busy)
      hold(thread, {
        state: "needs-you",
        since: draft.now,
        reason,
        stopped: true,
        byAgent: actor.agent ? true : undefined,
      });
    return {
      reply: `Stopped ${busy.map(({ id }) => `\`${id}\``).join(", ")}. The work is kept, and ${withThreadId(busy[0], "`/resume` goes on.")}`,
    };
  },
});
