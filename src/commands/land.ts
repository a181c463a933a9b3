import { firstLine } from "../config/words.ts";
import { stateOf } from "../threads/state.ts";
import { firstWord, readArguments } from "./arguments.ts";
import { defineCommand, refuse } from "./command.ts";
import { pullOf, togetherOff } from "./pulls.ts";

export const land = defineCommand({
  name: "land",
  syntax: "[all|stop] [--overlap]",
  summary:
    "Verify and merge this PR with what it is stacked on, or all of the batch that passes. PRs that change the same file need `--overlap`.",
  halts: (text) => /\bstop\b/i.test(firstLine(text)),
  button: {
    label: "Land",
    confirm: "Verify this pull request with what it is stacked on, and merge them?",
    when: (thread) => stateOf(thread) === "in-review",
  },
  decide(request) {
    const { draft, actor, place } = request;
    const flags = { overlap: undefined };
    const before = readArguments(firstLine(request.text), { flags });
    if ("refusal" in before) return before;
    const [word, rest] = firstWord(before.text);
    const what = (["", "all", "stop"] as const).find(
      (name) => name === word.toLowerCase().replace(/[.!]$/, ""),
    );
    const after = readArguments(rest, { flags });
    if ("refusal" in after) return after;
    // A merge cannot be taken back, so nothing that is not understood is passed over.
    if (what === undefined || after.text)
      return refuse("Type `/land`, `/land all` or `/land stop`, with nothing after it but `--overlap`.");
    if (what === "all" && !draft.issue.config.together.enabled)
      return refuse(togetherOff(draft.issue.config));

    const pull = pullOf(request);
    if ("refusal" in pull && (what === "" || request.pull?.movedSince)) return pull;
    draft.effects.push({
      effect: {
        type: "landing-request",
        id: draft.nextId(),
        at: draft.now,
        by: actor.login,
        place,
        what: what || "stack",
        overlap: before.flags.has("overlap") || after.flags.has("overlap"),
        pull: "refusal" in pull ? undefined : pull,
      },
    });
    return {};
  },
});
