import type { Repository } from "../repository.ts";
import { hasStatus } from "../errors.ts";
import { fetchPull, type PullRequest, updatePull } from "./pulls.ts";
import type { MergeMethod } from "./merge-rules.ts";

/** A PR can read as open for this long after its merge. */
export const MERGE_LAG_MS = 15_000;

const ENQUEUE = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;

/** GitHub refuses these with 403, as it does when the App has lost its access. Only the text tells them apart. */
const LACKS_WORKFLOWS = /`workflows` permission/;
const IS_STACKED = /stacked/i;

async function sendMerge(
  { octokit, repoParams }: Repository,
  { number, head }: PullRequest,
  method: MergeMethod,
): Promise<{ commit: string } | { refusal: string; lacksWorkflows: boolean }> {
  try {
    const request = { ...repoParams, pull_number: number, sha: head, merge_method: method };
    return { commit: (await octokit.rest.pulls.merge(request)).data.sha };
  } catch (error) {
    const refusal = error instanceof Error ? error.message.replace(/ - https?:\S+$/, "") : "";
    const lacksWorkflows = LACKS_WORKFLOWS.test(refusal);
    if (!hasStatus(lacksWorkflows || IS_STACKED.test(refusal) ? [403, 405] : [405, 409], error)) throw error;
    return { refusal, lacksWorkflows };
  }
}

/** Merges exactly that head. Returns the commit, or GitHub's reason to refuse. */
export async function mergePull(repository: Repository, pull: PullRequest, method: MergeMethod) {
  const reply = await sendMerge(repository, pull, method);
  if ("commit" in reply || !reply.lacksWorkflows || !(await mayChangeWorkflows(repository))) return reply;
  // A token lacks the permissions that the App got after it was made.
  repository.dropToken();
  return sendMerge(repository, pull, method);
}

export const mayChangeWorkflows = async (repository: Repository) =>
  (await repository.fetchPermissions?.())?.workflows === "write";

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
