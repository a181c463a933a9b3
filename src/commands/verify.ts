import { addToBatch } from "../threads/issue/merges.ts";
import { getState } from "../threads/model/state.ts";
import { HALT_REASONS } from "../threads/wording/repository/batch.ts";
import { type Command, refuse } from "./shared/command.ts";
import { resolvePull } from "./shared/pulls.ts";

export const verify: Command = {
  name: "verify",
  syntax: "",
  summary: "Add this PR to the batch that is verified together, or verify the batch again.",
  changesNoCode: true,
  button: { label: "Verify together", when: (thread) => getState(thread) === "in-review" },
  decide(request) {
    const { draft } = request;
    if (!draft.issue.config.together.enabled) return refuse(HALT_REASONS.off(draft.issue.config));
    const pull = resolvePull(request);
    if ("refusal" in pull) return pull;
    addToBatch(draft, { pull: pull.number, commit: pull.commit });
    return {
      reply: `#${pull.number} is in the batch. Its check \`coppice / together\` will have the verdict.`,
    };
  },
};
