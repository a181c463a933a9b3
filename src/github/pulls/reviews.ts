import { z } from "zod";
import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { filterByWriters, toAuthor } from "../people.ts";

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}`;

const page = z.object({
  repository: z.object({
    pullRequest: z.object({
      reviewThreads: z.object({
        pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
        nodes: z.array(
          z.object({
            id: z.string(),
            isResolved: z.boolean(),
            comments: z.object({ nodes: z.array(z.object({ fullDatabaseId: z.coerce.number() })) }),
          }),
        ),
      }),
    }),
  }),
});

export type ReviewThread = Awaited<ReturnType<typeof listReviewThreads>>[number];

/** A PR's inline conversations. Each has the id of its first comment. */
export async function listReviewThreads({ octokit, repoParams }: Repository, number: number) {
  const query = { ...repoParams, pull_number: number, per_page: 100 };
  const all = await octokit.paginate(octokit.rest.pulls.listReviewComments, query);
  return all
    .filter(({ in_reply_to_id }) => !in_reply_to_id)
    .map((first) => ({
      id: first.id,
      url: first.html_url,
      path: first.path,
      // A comment on lines that have changed since has only its original ones.
      line: first.line ?? first.original_line ?? undefined,
      startLine: (first.line ? first.start_line : first.original_start_line) ?? undefined,
      hunk: first.diff_hunk,
      comments: all
        .filter(({ id, in_reply_to_id }) => id === first.id || in_reply_to_id === first.id)
        .map(({ id, user, body, pull_request_review_id, created_at, updated_at, original_commit_id }) => ({
          id,
          commit: original_commit_id,
          createdAt: Date.parse(created_at),
          updatedAt: Date.parse(updated_at),
          review: pull_request_review_id,
          ...toAuthor(user),
          body,
        })),
    }));
}

/** Only GraphQL knows which conversations are resolved. */
export async function fetchThreadStates({ octokit, repoParams }: Repository, number: number) {
  const threads = [];
  for (let after: string | null = null; ;) {
    const reply: unknown = await octokit.graphql(THREADS, { ...repoParams, number, after });
    const { nodes, pageInfo } = page.parse(reply).repository.pullRequest.reviewThreads;
    threads.push(
      ...nodes.map(({ id: node, isResolved, comments }) => ({
        node,
        isResolved,
        id: comments.nodes[0]?.fullDatabaseId,
      })),
    );
    if (!pageInfo.hasNextPage) return threads;
    after = pageInfo.endCursor;
  }
}

export async function fetchResolvedThreadIds(repository: Repository, number: number) {
  const threads = await fetchThreadStates(repository, number);
  return new Set(threads.flatMap(({ isResolved, id }) => (isResolved && id !== undefined ? id : [])));
}

export function listReviews({ octokit, repoParams }: Repository, number: number) {
  const query = { ...repoParams, pull_number: number, per_page: 100 };
  return octokit.paginate(octokit.rest.pulls.listReviews, query);
}

export async function fetchReview({ octokit, repoParams }: Repository, number: number, id: number) {
  const request = octokit.rest.pulls.getReview({ ...repoParams, pull_number: number, review_id: id });
  return (await ignoreStatus([404], request))?.data;
}

/** Each reviewer's latest review. One that only comments is ignored. */
async function listLatestReviews(repository: Repository, number: number) {
  const decisive = (await listReviews(repository, number))
    .filter(({ state }) => ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"].includes(state))
    .map(({ user, state, body, commit_id: commit }) => ({
      ...toAuthor(user),
      isBot: user?.type === "Bot",
      state,
      commit,
      body: body ?? "",
    }));
  return [...new Map(decisive.map((review) => [review.author, review])).values()];
}

/** The writers' latest reviews that are in this state. */
export async function listWritersReviews(
  repository: Repository,
  number: number,
  wanted: "APPROVED" | "CHANGES_REQUESTED",
) {
  const latest = await listLatestReviews(repository, number);
  return filterByWriters(
    repository,
    latest.filter(({ state }) => state === wanted),
  );
}

/** The latest reviews that may count for a branch's rules. An App's approval can, though it accepts nothing. */
export async function listCountedReviews(repository: Repository, number: number) {
  const latest = await listLatestReviews(repository, number);
  const byApps = latest.filter(({ isBot, state }) => isBot && state === "APPROVED");
  return [...(await filterByWriters(repository, latest)), ...byApps];
}

/** A writer whose approving review is of this very commit. */
export async function fetchApprover(repository: Repository, number: number, commit: string) {
  const approvals = await listWritersReviews(repository, number, "APPROVED");
  return approvals.find((review) => review.commit === commit)?.author;
}
