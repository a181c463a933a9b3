import type { Repository } from "../repository.ts";
import { hasStatus } from "../errors.ts";
import { fetchPull, type PullRequest, updatePull } from "./pulls.ts";
import type { MergeMethod } from "./merge-rules.ts";

const ENQUEUE = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;

/** Merges exactly that head. Returns GitHub's reason if it refuses. */
export async function mergePull(
  { octokit, repoParams }: Repository,
  { number, head }: PullRequest,
  method: MergeMethod,
): Promise<string | undefined> {
  try {
    await octokit.rest.pulls.merge({ ...repoParams, pull_number: number, sha: head, merge_method: method });
    return undefined;
  } catch (error) {
    if (!hasStatus([405, 409], error)) throw error;
    return error instanceof Error ? error.message.replace(/ - https?:\S+$/, "") : "";
  }
}

export async function enqueuePull({ octokit }: Repository, { node, head }: PullRequest): Promise<void> {
  await octokit.graphql(ENQUEUE, { id: node, head });
}

/** False if the PR is in a native stack, whose bases only GitHub may change. */
export async function retargetPull(repository: Repository, number: number, base: string): Promise<boolean> {
  try {
    await updatePull(repository, number, { base });
    return true;
  } catch (error) {
    const pull = hasStatus([422], error) ? await fetchPull(repository, number) : undefined;
    if (!pull?.inNativeStack) throw error;
    return pull.base === base;
  }
}
