import { getHeadStatus, getState } from "../threads/model/state.ts";
import { firstWord } from "./shared/arguments.ts";
import { type Command, refuse } from "./shared/command.ts";
import { mergeInCopy, queueMerge, threadToMerge } from "./shared/pulls.ts";

export const stack: Command = {
  name: "stack",
  syntax: "#<pull request> [text]",
  summary:
    "Put this PR on top of another, and have the agent make the two fit. For a person's PR, that is done in a new PR.",
  button: {
    label: "Stack and fix",
    takesText: true,
    ifEmpty: "Type the PR that this one goes on top of first, such as `#12`.",
    when: (thread) => getState(thread) === "in-review" && getHeadStatus(thread)?.repair?.pull !== undefined,
  },
  decide(request) {
    const [word, text] = firstWord(request.text);
    const onto = Number(/^(?:#|https?:\S+\/pull\/)?([1-9]\d{0,8})\W*$/.exec(word)?.[1]);
    if (!onto) return refuse("Name the PR that this one goes on top of, as in `/stack #12`.");
    if (request.pull && !request.named) return mergeInCopy(request, request.pull, onto, text);
    const thread = threadToMerge(request);
    return "refusal" in thread ? thread : queueMerge(request, thread, { pull: onto }, text);
  },
};
