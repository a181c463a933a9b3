import { findQueueEntry, type Pull, type Repo } from "../state/state.ts";
import type { QueueEntry } from "../state/merges.ts";
import type { User } from "../state/accounts.ts";
import { explainUnmetRules, findQueueRule } from "../rules/protection.ts";
import { orThrow, ApiError } from "../api-error.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";
import { dequeue } from "./dequeue.ts";
import { completeMerge, computeTestMerge, writeMerge } from "./merge.ts";

const findUnmetRules = (repo: Repo, pull: Pull) => explainUnmetRules(repo, pull);

function reasonToRefuse(repo: Repo, pull: Pull, expectedHead: string | null | undefined) {
  if (!findQueueRule(repo, pull.base.ref)) return "has a base branch with no merge queue";
  if (pull.closed) return "is closed";
  if (pull.draft) return "is in draft";
  if (findQueueEntry(repo, pull)) return "is already in the queue";
  if (expectedHead && expectedHead !== pull.head.sha) return "does not have the expected head oid";
  if (!pull.testMerge) computeTestMerge(repo, pull);
  return pull.testMerge?.sha ? findUnmetRules(repo, pull) : "has merge conflicts";
}

export function enqueue(repo: Repo, user: User, pull: Pull, expectedHead: string | null | undefined) {
  const reason = reasonToRefuse(repo, pull, expectedHead);
  if (reason) throw new ApiError(422, `Pull request ${reason}`);
  const entry = { id: repo.github.nextId(), pull, by: user };
  repo.queue.push(entry);
  emitIssueEvent(repo, user, pull, "enqueued");
  return entry;
}

function land(repo: Repo, { pull, by }: QueueEntry<Pull>) {
  if (findUnmetRules(repo, pull)) return void dequeue(repo, by, pull, "BRANCH_PROTECTIONS");
  const { method } = orThrow(findQueueRule(repo, pull.base.ref));
  let sha;
  try {
    sha = writeMerge(repo, by, pull, { merge_method: method });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return void dequeue(repo, by, pull, "MERGE_CONFLICT");
  }
  return completeMerge(repo, by, pull, sha);
}

/** Merges what is queued, in order, as if every merge group had passed its checks. */
export function advanceQueue(repo: Repo) {
  for (let entry; (entry = repo.queue[0]);) land(repo, entry);
}
