import { addToBatch } from "../threads/issue/merges.ts";
import { askForEvidence } from "../threads/issue/publishing.ts";
import { getState, getThreadByPull } from "../threads/model/state.ts";
import { EXCLUSION_REASONS, HALT_REASONS } from "../threads/wording/repository/batch.ts";
import { CHECK_NAME } from "../threads/wording/verdict.ts";
import { type Command, refuse } from "./shared/command.ts";
import { resolvePull } from "./shared/pulls.ts";

export const verify: Command = {
  name: "verify",
  syntax: "",
  summary:
    "Test this PR together with the other open PRs, or test them again. For a person's PR, also show what its tests prove.",
  changesNoCode: true,
  button: { label: "Verify together", when: (thread) => getState(thread) === "in-review" && !thread.init },
  decide(request) {
    const { draft } = request;
    const { config } = draft.issue;
    const pull = resolvePull(request);
    if ("refusal" in pull)
      return config.together.enabled || request.pull ? pull : refuse(HALT_REASONS.off(config));
    if (getThreadByPull(draft.issue, pull.number)?.init) return refuse(EXCLUSION_REASONS.ownChecks);
    const isWeighed = pull.commit !== undefined && config.verify !== "ci" && config.verify !== "none";
    const evidence = isWeighed && `\`${CHECK_NAME}\` will show what the tests say of it alone.`;
    if (isWeighed) askForEvidence(draft, pull.commit, request.replyTo);
    if (!config.together.enabled)
      return evidence ? { reply: `The check ${evidence}` } : refuse(HALT_REASONS.off(config));
    addToBatch(draft, { pull: pull.number, commit: pull.commit });
    const inBatch = `#${pull.number} will be tested together with the other open PRs. Its check \`coppice / together\` will have the result.`;
    return { reply: evidence ? `${inBatch} ${evidence}` : inBatch };
  },
};
