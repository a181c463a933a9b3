import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";
import { toAuthor } from "../people.ts";

/** Allows for a clock that differs from GitHub's. */
const CLOCK_SKEW_MS = 10 * 60_000;

export const buildMarker = (topic: string) => `<!-- coppice:${topic} -->`;
export const withMarker = (topic: string, text: string) => `${buildMarker(topic)}\n${text}`;
export const toTimestamp = (time: number) => new Date(time).toISOString().replace(/\.\d+/, "");
export const toSinceTimestamp = (time: number) => toTimestamp(time - CLOCK_SKEW_MS);

export interface Post {
  body?: string | null;
  user: { login: string } | null;
}

/** Anyone can type a marker, so the author is checked too. */
export function isOwnPost({ app }: Repository, topic: string) {
  return ({ body, user }: Post) => user?.login === app.login && body?.startsWith(buildMarker(topic)) === true;
}

async function listOwnComments(repository: Repository, number: number, topic: string) {
  const { octokit, repoParams } = repository;
  const query = { ...repoParams, issue_number: number, per_page: 100 };
  return (await octokit.paginate(octokit.rest.issues.listComments, query)).filter(
    isOwnPost(repository, topic),
  );
}

export async function deleteOwnComments(
  repository: Repository,
  number: number,
  topic: string,
): Promise<void> {
  for (const { id } of await listOwnComments(repository, number, topic)) await deleteComment(repository, id);
}

/** Creates or updates the one comment on a topic, and returns its id. A `known` id, or `isNew`, skips the search. */
export async function ensureComment(
  repository: Repository,
  comment: { number: number; topic: string; text: string; known?: number; isNew?: boolean },
): Promise<number> {
  const { number, topic, text, known, isNew } = comment;
  const { octokit, repoParams } = repository;
  const { issues } = octokit.rest;
  const body = withMarker(topic, text);
  if (known && (await ignoreStatus([404], issues.updateComment({ ...repoParams, comment_id: known, body }))))
    return known;

  const issue = { ...repoParams, issue_number: number };
  const [first, ...duplicates] = isNew ? [] : await listOwnComments(repository, number, topic);
  if (!first) return (await issues.createComment({ ...issue, body })).data.id;
  if (first.body !== body) await issues.updateComment({ ...repoParams, comment_id: first.id, body });
  for (const { id } of duplicates) await deleteComment(repository, id);
  return first.id;
}

/** Posts a comment or a review reply, unless one on the topic was posted after `since`. Returns its creation time. */
export async function postOnce(
  repository: Repository,
  { number, reviewComment }: { number: number; reviewComment?: number },
  { topic, text, since }: { topic: string; text: string; since: number },
): Promise<number> {
  const { octokit, repoParams } = repository;
  const { issues, pulls } = octokit.rest;
  const body = withMarker(topic, text);
  const recent = { since: toSinceTimestamp(since), per_page: 100 };
  const isOwn = isOwnPost(repository, topic);
  if (reviewComment !== undefined) {
    const pull = { ...repoParams, pull_number: number };
    const reply = { ...pull, comment_id: reviewComment, body };
    const posted =
      (await octokit.paginate(pulls.listReviewComments, { ...pull, ...recent })).find(isOwn) ??
      (await ignoreStatus([404, 422], pulls.createReplyForReviewComment(reply)))?.data;
    // When the review thread has been deleted, the PR's conversation gets the answer.
    if (posted) return Date.parse(posted.created_at);
  }
  const issue = { ...repoParams, issue_number: number };
  const posted =
    (await octokit.paginate(issues.listComments, { ...issue, ...recent })).find(isOwn) ??
    (await issues.createComment({ ...issue, body })).data;
  return Date.parse(posted.created_at);
}

/** Empty for a deleted issue. */
export async function listComments({ octokit, repoParams }: Repository, number: number) {
  const query = { ...repoParams, issue_number: number, per_page: 100 };
  const all = await ignoreStatus([404, 410], octokit.paginate(octokit.rest.issues.listComments, query));
  return (all ?? []).map(({ user, body, created_at }) => ({
    ...toAuthor(user),
    body: body ?? "",
    at: Date.parse(created_at),
  }));
}

const REACT = `mutation ($subjectId: ID!, $content: ReactionContent!) {
  addReaction(input: { subjectId: $subjectId, content: $content }) { reaction { id } }
}`;

/** GitHub keeps one reaction of a kind from each user, so this is safe to repeat. Reviews have none over REST. */
export async function react(
  { octokit, repoParams }: Repository,
  to: { kind: "comment" | "review-comment"; id: number } | { kind: "review"; node: string },
  content: "eyes" | "confused",
): Promise<void> {
  if (to.kind === "review") {
    await octokit.graphql(REACT, { subjectId: to.node, content: content.toUpperCase() });
    return;
  }
  const reaction = { ...repoParams, comment_id: to.id, content };
  if (to.kind === "comment")
    await ignoreStatus([404], octokit.rest.reactions.createForIssueComment(reaction));
  else await ignoreStatus([404], octokit.rest.reactions.createForPullRequestReviewComment(reaction));
}

export async function deleteComment({ octokit, repoParams }: Repository, id: number | bigint): Promise<void> {
  await ignoreStatus([404], octokit.rest.issues.deleteComment({ ...repoParams, comment_id: Number(id) }));
}
