import { filterByWriters, toAuthor } from "../../github/people.ts";
import {
  fetchResolvedThreadIds,
  listReviews,
  listReviewThreads,
  listWritersReviews,
  type ReviewThread,
} from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { mayAskForFix } from "../../threads/answers/requests.ts";
import { toInlineComments } from "../../threads/answers/rules.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { formatReview } from "../../threads/wording/prompts/supporting-text.ts";

/** Those of a PR's review threads that are unresolved, and the comments in them that are by writers or by Coppice. */
export async function fetchUnresolved(repository: Repository, pull: number, threads: ReviewThread[]) {
  const resolved = threads.length > 0 ? await fetchResolvedThreadIds(repository, pull) : new Set();
  const open = threads.filter(({ id }) => !resolved.has(id));
  const all = open.flatMap(({ comments }) => comments);
  const own = all.filter(({ author }) => author === repository.app.login);
  return { open, trusted: new Set([...(await filterByWriters(repository, all)), ...own]) };
}

/** Writers' "Comment" reviews. Nobody can resolve one, so it counts until its author approves, or reviews a later commit. */
async function listAskingComments(repository: Repository, pull: number) {
  const written = (await listReviews(repository, pull))
    .filter(({ state, body }) => body || state === "APPROVED")
    .map(({ user, state, body, commit_id: commit }) => ({ ...toAuthor(user), state, body, commit }));
  const asking = written.filter(({ author, state, body, commit }, index) => {
    const later = written.slice(index + 1).filter((one) => one.author === author);
    const isOutdated = later.some((one) => one.state === "APPROVED" || one.commit !== commit);
    return state === "COMMENTED" && !isOutdated && mayAskForFix(body);
  });
  return filterByWriters(repository, asking);
}

/** What writers, and Coppice's own reviewer, still ask of a PR. */
export async function fetchOpenReviews(repository: Repository, pull: number, { withAnswered = true } = {}) {
  const { open, trusted } = await fetchUnresolved(
    repository,
    pull,
    await listReviewThreads(repository, pull),
  );
  // A thread in which Coppice has only replied to an outsider asks for nothing.
  const unresolved = open
    .filter(({ comments }) => comments.some((one, index) => trusted.has(one) && (one.human || index === 0)))
    .map((one) => ({ ...one, comments: one.comments.filter((comment) => trusted.has(comment)) }))
    .filter(({ comments }) => withAnswered || comments.length === 1 || comments.at(-1)?.human);
  const requests = await listWritersReviews(repository, pull, "CHANGES_REQUESTED");
  const remarks = await listAskingComments(repository, pull);
  const text = paragraphs(
    ...requests.map(({ author, body }) => body && formatReview(`${author} requests changes: ${body}`, [])),
    ...remarks.map(({ author, body }) => formatReview(`${author} reviewed: ${body}`, [])),
    unresolved.length > 0 && formatReview("Unresolved review comments:", unresolved),
  );
  return { text, inlineComments: toInlineComments(pull, unresolved) };
}
