import { findQueueEntry, type Issue, type Repo } from "../state/state.ts";
import type { User } from "../state/accounts.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";

type Reason = "MANUAL" | "MERGE" | "MERGE_CONFLICT" | "CI_FAILURE" | "BRANCH_PROTECTIONS";

/** Takes a pull request out of the merge queue, if it is in it. */
export function dequeue(repo: Repo, user: User, pull: Issue, reason: Reason) {
  const entry = findQueueEntry(repo, pull);
  if (!entry) return undefined;
  repo.queue = repo.queue.filter((other) => other !== entry);
  emitIssueEvent(repo, user, pull, "dequeued", { reason });
  return entry;
}
