import { stateOf } from "../threads/state.ts";
import { batched } from "../threads/merges.ts";
import { defineCommand, oneThread, refuse, type Request } from "./command.ts";
import { PULL_MOVED } from "./fork.ts";

export const TOGETHER_OFF =
  "Batches are off here. Take `together.enabled: false` out of `.github/coppice.yml`.";

/** The open PR that a request is about: a person's, with the commit that the writer saw, or a thread's. */
export function pullOf(request: Request): { number: number; commit?: string } | { refusal: string } {
  const { pull, named, draft } = request;
  if (pull && !named) {
    if (!draft.issue.seen.open) return { refusal: "This PR is not open. Reopen it, then ask again." };
    return pull.movedSince
      ? { refusal: PULL_MOVED }
      : { number: draft.issue.key.number, commit: pull.commit };
  }
  const thread = oneThread(request);
  if ("refusal" in thread) return thread;
  if (thread.pull?.state === "open") return { number: thread.pull.number };
  return { refusal: `Thread \`${thread.id}\` has no open PR. Ask again when it has one.` };
}

export const verify = defineCommand({
  name: "verify",
  syntax: "",
  summary: "Add this PR to the batch that is verified together, or verify the batch again.",
  passive: true,
  button: { label: "Verify together", when: (thread) => stateOf(thread) === "in-review" },
  decide(request) {
    const { draft } = request;
    if (!draft.issue.config.together.enabled) return refuse(TOGETHER_OFF);
    const pull = pullOf(request);
    if ("refusal" in pull) return pull;
    batched(draft, { pull: pull.number, commit: pull.commit });
    return {
      reply: `#${pull.number} is in the batch. Its check \`coppice / together\` will have the verdict.`,
    };
  },
});
