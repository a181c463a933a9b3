import { addToMessage } from "../threads/issue/directions.ts";
import { activeRun } from "../threads/model/state.ts";
import { defineThreadCommand, refuse } from "./shared/command.ts";
import { buildMessage, prepareForWork } from "./shared/work.ts";

const NOT_RUNNING = "The agent is not running. `/agent <text>` gives the agent a follow-up.";

export const steer = defineThreadCommand({
  name: "steer",
  syntax: "<text>",
  summary:
    "Tell the agent something while it works. An agent that cannot listen is interrupted, and resumed with the text.",
  forAgents: true,
  button: {
    label: "Steer now",
    takesText: true,
    when: (thread) => !thread.hold && activeRun(thread) !== undefined,
  },
  decide(request) {
    const { draft, thread, text } = request;
    if (!text) return refuse("Say what should change: `/steer <text>`.");
    const run = activeRun(thread);
    // A turn that is only being restarted, as after an earlier `/steer`, still counts as running.
    const [restarting] = thread.queue;
    if (!run && !thread.hold && !thread.waits.blocked && restarting?.crashes !== undefined) {
      addToMessage(thread, restarting, buildMessage(request, "follow-up"), "steering");
      return {};
    }
    if (!run || thread.hold) return refuse(NOT_RUNNING);
    const refusal = prepareForWork(draft, thread);
    if (refusal) return refusal;
    run.steering.push({ ...buildMessage(request, "follow-up"), id: draft.nextId() });
    return {};
  },
});
