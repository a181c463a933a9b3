import { firstLine } from "../text/words.ts";
import { getHeadStatus } from "../threads/model/state.ts";
import { firstWord } from "./shared/arguments.ts";
import { type Command, refuse } from "./shared/command.ts";
import { queueMerge, threadToMerge } from "./shared/pulls.ts";

const SIDES = ["ours", "theirs", "both"] as const;
const MAX_CHOICES = 100;

export const resolve: Command = {
  name: "resolve",
  syntax: "ours|theirs|both [path]",
  summary: "Resolve conflicts with no agent, in one file or in all. `ours` is this PR.",
  decide(request) {
    const [word, rest] = firstWord(firstLine(request.text));
    const side = SIDES.find((name) => name === word.toLowerCase());
    if (!side)
      return refuse(
        "Say which side stays: `/resolve ours`, `/resolve theirs` or `/resolve both`, with a path for one file.",
      );
    const thread = threadToMerge(request);
    if ("refusal" in thread) return thread;

    // Choices add up until no conflict is left. One without a path applies to all other files.
    const path =
      rest
        .trim()
        .replace(/^`(.*)`$/, "$1")
        .replace(/^\.\//, "") || undefined;
    const named = (thread.merges.choices ?? [])
      .filter((choice) => path !== undefined || choice.path !== undefined)
      .slice(-MAX_CHOICES);
    thread.merges.choices = path === undefined ? [{ side }, ...named] : [...named, { side, path }];
    const status = getHeadStatus(thread);
    const pull = status?.kind === "conflicts" ? status.repair?.pull : undefined;
    return queueMerge(request, thread, { pull, choices: thread.merges.choices });
  },
};
