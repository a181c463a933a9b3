import { z } from "zod";
import { errorMessage } from "../../text/errors.ts";
import type { Repository } from "../repository.ts";
import { hasGraphqlError, hasStatus, ignoreStatus } from "../errors.ts";
import { fetchPull, updatePull } from "./pulls.ts";
import type { MergeMethod } from "./merge-rules.ts";

const ENQUEUE = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;
const MERGE_ASYNC = "/repos/{owner}/{repo}/pulls/{pull_number}/merge-async";

/** GitHub refuses these with 403, as it does when the App has lost its access. Only the text tells them apart. */
const REFUSED_AS_FORBIDDEN = /`workflows` permission|stacked/i;

type Head = { number: number; head: string };
/** `pending` is the id of a merge that GitHub makes in the background. */
type MergeReply = { commit: string } | { refusal: string } | { pending: string };

const failure = z.object({ response: z.object({ data: z.unknown() }) });
const asyncReply = z
  .object({
    status: z.string(),
    details: z.object({ message: z.string(), sha: z.string(), uuid: z.string() }).partial(),
  })
  .transform(({ status, details: { message = status, sha, uuid } }): MergeReply => {
    if (status === "merged" && sha) return { commit: sha };
    return status === "pending" && uuid ? { pending: uuid } : { refusal: message };
  });

/** Merges exactly that head, with the PRs below it if it is in a native stack. */
export async function mergePull(repository: Repository, { number, head }: Head, method: MergeMethod) {
  const { octokit, repoParams } = repository;
  const request = { ...repoParams, pull_number: number, sha: head, merge_method: method };
  try {
    const direct = { ...request, merge_action: "direct_merge" as const };
    // It is 404 where it is not on offer.
    const started = await ignoreStatus([404], octokit.request(`PUT ${MERGE_ASYNC}`, direct));
    return started
      ? asyncReply.parse(started.data)
      : { commit: (await octokit.rest.pulls.merge(request)).data.sha };
  } catch (error) {
    // A 409 names the merge that is under way already.
    const reply = hasStatus([400, 409], error)
      ? asyncReply.safeParse(failure.safeParse(error).data?.response.data).data
      : undefined;
    const refusal = error instanceof Error ? error.message.replace(/ - https?:\S+$/, "") : "";
    if (!reply && !hasStatus(REFUSED_AS_FORBIDDEN.test(refusal) ? [403, 405] : [405, 409], error))
      throw error;
    return reply ?? { refusal };
  }
}

/** Undefined once GitHub has forgotten the merge. */
export async function fetchMergeReply({ octokit, repoParams }: Repository, number: number, uuid: string) {
  const request = octokit.request(`GET ${MERGE_ASYNC}/{uuid}`, { ...repoParams, pull_number: number, uuid });
  const reply = await ignoreStatus([404], request);
  return reply && asyncReply.parse(reply.data);
}

export const mayChangeWorkflows = async (repository: Repository) =>
  (await repository.fetchPermissions?.())?.workflows === "write";

/** Puts it in GitHub's merge queue. Returns GitHub's reason if it refuses. */
export async function enqueuePull(
  repository: Repository,
  { number, head }: Head,
): Promise<string | undefined> {
  const { node } = await fetchPull(repository, number);
  try {
    await repository.octokit.graphql(ENQUEUE, { id: node, head });
    return undefined;
  } catch (error) {
    if (!hasGraphqlError(["UNPROCESSABLE"], error)) throw error;
    return errorMessage(error).replace(/^.*\n - /, "");
  }
}

/** False if the PR is in a native stack, whose bases only GitHub may change. */
export async function retargetPull(repository: Repository, number: number, base: string): Promise<boolean> {
  try {
    await updatePull(repository, number, { base });
    return true;
  } catch (error) {
    const pull = hasStatus([422], error) ? await fetchPull(repository, number) : undefined;
    if (pull?.nativeStack === undefined) throw error;
    return pull.base === base;
  }
}
