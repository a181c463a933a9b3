import { getState } from "../threads/model/state.ts";
import type { Command } from "./shared/command.ts";
import { isStuckBeforePull, queueMerge, threadToMerge } from "./shared/pulls.ts";

export const sync: Command = {
  name: "sync",
  syntax: "[text]",
  summary: "Merge the base into this PR. The agent resolves any conflicts.",
  button: { label: "Merge the base in", when: (thread) => getState(thread) === "in-review" },
  decide(request) {
    const thread = threadToMerge(request, isStuckBeforePull);
    return "refusal" in thread ? thread : queueMerge(request, thread, {}, request.text);
  },
};
