import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Caller, Pull, Repo } from "../state/state.ts";
import { getTargetBranch, type AsyncMerge } from "../state/merges.ts";
import { findQueueRule } from "../rules/protection.ts";
import { ApiError } from "../api-error.ts";
import { merge } from "./merge.ts";
import type { MergeRequest } from "./merge-commits.ts";
import { enqueueDownstack } from "./merge-queue.ts";

const START_DELAY_MS = 20;

type Merge = AsyncMerge<Pull>;
type Request = Partial<MergeRequest> & { sha?: string; merge_action: Merge["options"]["merge_action"] };

export const toMerged = (sha: string) =>
  ({ status: "merged", details: { message: "Pull request was merged.", sha } }) as const;
export const toFailed = (message: string) => ({ status: "failed", details: { message } }) as const;
export const ENQUEUED = {
  status: "enqueued",
  details: { message: "Pull request is in the merge queue." },
} as const;

function run(repo: Repo, caller: Caller, { pull, options }: Merge, request: Request): Merge["result"] {
  if (pull.head.sha !== options.expected_head_sha) return toFailed("Head branch was modified.");
  const hasQueue = findQueueRule(repo, getTargetBranch(repo, pull)) !== undefined;
  if (request.merge_action === "direct_merge" || (request.merge_action === "default" && !hasQueue))
    return toMerged(merge(repo, caller, pull, { ...request, merge_method: request.merge_method ?? "merge" }));
  if (request.merge_method ?? request.commit_title ?? request.commit_message)
    return toFailed("Custom merge params are not supported when merging via a merge queue");
  // The documentation allows an App's token here, but GitHub was seen to refuse it.
  if (caller.grant) return toFailed("Enqueuer is not authorized to merge");
  enqueueDownstack(repo, caller.user, pull);
  return ENQUEUED;
}

/** No rule is looked at until the merge runs, so a request that is accepted can still fail. */
export function startAsyncMerge(repo: Repo, caller: Caller, pull: Pull, request: Request) {
  const { merge_method = "default", merge_action, sha = pull.head.sha } = request;
  const started: Merge = {
    uuid: randomUUID(),
    pull,
    options: { merge_method, merge_action, expected_head_sha: sha },
  };
  repo.asyncMerges.push(started);
  void sleep(START_DELAY_MS, repo.asyncMergesHeld)
    .then(() => run(repo, caller, started, request))
    .catch((error: unknown) =>
      toFailed(error instanceof ApiError ? error.message : `Server Error: ${String(error)}`),
    )
    .then((result) => (started.result = result));
  return started;
}
