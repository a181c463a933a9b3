import type { IssueDraft } from "../../threads/issue/draft.ts";
import type { Commented } from "../../threads/model/inputs.ts";
import { type CommandRequest, type Refusal, refuse, resolveThread } from "./command.ts";

export const PULL_MOVED =
  "This PR's repository was pushed to after what you saw, and a command approves one commit. Look at it, then ask again.";

export function originFromPull(
  { issue }: IssueDraft,
  { commit }: NonNullable<Commented["pull"]>,
  branch: string,
) {
  return {
    base: { branch },
    source: { pull: issue.key.number, commit },
    work: { head: commit, files: commit },
  };
}

/** The open PR that a request applies to: a person's, with the commit that the writer saw, or a thread's. */
export function resolvePull(request: CommandRequest): { number: number; commit?: string } | Refusal {
  const { pull, named, draft } = request;
  if (pull && !named) {
    if (!draft.issue.seen.open) return refuse("This PR is not open. Reopen it, then ask again.");
    return pull.movedSince ? refuse(PULL_MOVED) : { number: draft.issue.key.number, commit: pull.commit };
  }
  const thread = resolveThread(request);
  if ("refusal" in thread) return thread;
  if (thread.pull?.state === "open") return { number: thread.pull.number };
  return refuse(`Thread \`${thread.id}\` has no open PR. Ask again when it has one.`);
}
