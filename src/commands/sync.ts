import { getState } from "../threads/model/state.ts";
import type { Command } from "./shared/command.ts";
import { isStuckBeforePull, mergeInCopy, queueMerge, threadToMerge } from "./shared/pulls.ts";

export const sync: Command = {
  name: "sync",
  syntax: "[text]",
  summary:
    "Merge the base into this PR. The agent resolves any conflicts. For a person's PR, that is done in a new PR.",
  button: { label: "Merge the base in", when: (thread) => getState(thread) === "in-review" },
  decide(request) {
    if (request.pull && !request.named) return mergeInCopy(request, request.pull, undefined, request.text);
    const thread = threadToMerge(request, isStuckBeforePull);
    return "refusal" in thread ? thread : queueMerge(request, thread, {}, request.text);
  },
};
