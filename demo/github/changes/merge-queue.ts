import { findQueueEntry, type Pull, type Repo } from "../state/state.ts";
import { findStack, getTargetBranch, type QueueEntry } from "../state/merges.ts";
import type { User } from "../state/accounts.ts";
import { listRequiredChecks, listRules } from "../rules/branch-rules.ts";
import { explainUnmetChecks } from "../rules/commits.ts";
import { listResults } from "../rules/check-results.ts";
import { explainUnmetRules, findQueueRule } from "../rules/protection.ts";
import { ApiError } from "../api-error.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";
import { dequeue } from "./dequeue.ts";
import { completeMerges, computeTestMerge } from "./merge.ts";
import { findGroup, updateGroups } from "./merge-groups.ts";
import { listDownstack } from "./stacks.ts";

function requireQueueable(repo: Repo, pull: Pull) {
  const refuse = (reason: string) => new ApiError(422, `Pull request ${reason}`);
  if (!findQueueRule(repo, getTargetBranch(repo, pull)))
    throw refuse("has a base branch with no merge queue");
  if (pull.closed) throw refuse("is closed");
  if (pull.draft) throw refuse("is in draft");
  if (!pull.testMerge) computeTestMerge(repo, pull);
  const unmet = pull.testMerge?.sha ? explainUnmetRules(repo, pull) : "has merge conflicts";
  if (unmet) throw refuse(unmet);
}

function addEntry(repo: Repo, user: User, pull: Pull) {
  const entry = { id: repo.github.nextId(), pull, by: user };
  repo.queue.push(entry);
  emitIssueEvent(repo, user, pull, "enqueued");
  return entry;
}

export function enqueue(repo: Repo, user: User, pull: Pull, expectedHead: string | null | undefined) {
  if (findStack(repo, pull))
    throw new ApiError(
      422,
      "Pull request is part of a stack, and must be merged with the asynchronous merge API",
    );
  if (findQueueEntry(repo, pull)) throw new ApiError(422, "Pull request is already in the queue");
  if (expectedHead && expectedHead !== pull.head.sha)
    throw new ApiError(422, "Pull request does not have the expected head oid");
  requireQueueable(repo, pull);
  return addEntry(repo, user, pull);
}

/** Queues the pull request with those below it in its native stack: all of them, or none. */
export function enqueueDownstack(repo: Repo, user: User, top: Pull) {
  const pulls = listDownstack(repo, top).filter((pull) => !findQueueEntry(repo, pull));
  for (const pull of pulls) requireQueueable(repo, pull);
  for (const pull of pulls) addEntry(repo, user, pull);
  runQueues(repo);
}

/** What becomes of the entry at the front of its queue. */
function judge(repo: Repo, entry: QueueEntry<Pull>, hasWaited: boolean) {
  const group = findGroup(repo, entry);
  if (!group) return "MERGE_CONFLICT";
  if (explainUnmetRules(repo, entry.pull)) return "BRANCH_PROTECTIONS";
  const rules = listRules(repo, group.base);
  const required = listRequiredChecks(rules).map(({ context }) => context);
  const results = listResults(repo, group.head).filter(({ name }) => required.includes(name));
  if (results.some(({ state }) => state === "failing" || state === "errored")) return "CI_FAILURE";
  const hasPassed = !explainUnmetChecks(repo, rules, group.head);
  return hasPassed && (required.length > 0 || hasWaited) ? group : undefined;
}

/** Merges or drops one entry. False if all must wait. */
function step(repo: Repo, hasWaited: boolean) {
  updateGroups(repo);
  for (const base of new Set(repo.queue.map(({ pull }) => getTargetBranch(repo, pull)))) {
    const entry = repo.queue.find(({ pull }) => getTargetBranch(repo, pull) === base);
    const verdict = entry && judge(repo, entry, hasWaited);
    if (!verdict) continue;
    const { pull, by } = entry;
    if (typeof verdict !== "string") completeMerges(repo, by, base, [{ pull, sha: verdict.head }]);
    // The rest of its native stack cannot merge without it.
    else for (const each of findStack(repo, pull)?.pulls ?? [pull]) dequeue(repo, by, each, verdict);
    return true;
  }
  return false;
}

/** A group merges as soon as its required checks have passed. One that needs none merges only if `hasWaited`. */
export function runQueues(repo: Repo, hasWaited = false) {
  while (step(repo, hasWaited));
}

export const advanceQueue = (repo: Repo) => runQueues(repo, true);
