import { fetchNewFailures } from "../../github/ci/checks.ts";
import { listComments } from "../../github/issues/comments.ts";
import { filterByWriters } from "../../github/people.ts";
import { fetchResolvedThreadIds, listReviewThreads, listWritersReviews } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { cut } from "../../text/cut.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import {
  formatCiFailures,
  formatComment,
  formatFailedSteps,
  formatReview,
} from "../../threads/wording/prompts/supporting-text.ts";

const MAX_DISCUSSION_LENGTH = 60_000;

export async function fetchCiFailures(
  repository: Repository,
  { pushed, base, checks: { verdict } }: Thread,
  finished: boolean,
): Promise<string> {
  if (!pushed || !base.branch || !base.commit) return "";
  const start = { branch: base.branch, commit: verdict?.base ?? base.commit };
  return formatCiFailures(await fetchNewFailures(repository, { commit: pushed, base: start, finished }));
}

/** Those of a PR's review threads that are unresolved, and the comments in them that are by writers. */
export async function fetchUnresolved(
  repository: Repository,
  pull: number,
  threads: Awaited<ReturnType<typeof listReviewThreads>>,
) {
  const resolved = threads.length > 0 ? await fetchResolvedThreadIds(repository, pull) : new Set();
  const open = threads.filter(({ id }) => !resolved.has(id));
  const all = open.flatMap(({ comments }) => comments);
  return { open, trusted: new Set(await filterByWriters(repository, all)) };
}

/** The thread's failing checks, failing CI and unresolved review comments by writers. */
export async function fetchFailures(repository: Repository, thread: Thread): Promise<string> {
  const { verdict } = thread.checks;
  const checks = verdict && !verdict.byCi ? formatFailedSteps(verdict) : "";
  if (!thread.pull) return checks;
  const threads = await listReviewThreads(repository, thread.pull.number);
  const { open, trusted } = await fetchUnresolved(repository, thread.pull.number, threads);
  const unresolved = open
    .map((one) => ({ ...one, comments: one.comments.filter((comment) => trusted.has(comment)) }))
    .filter(({ comments }) => comments.length > 0);
  const reviews = await listWritersReviews(repository, thread.pull.number, "CHANGES_REQUESTED");
  const requests = reviews.filter(({ body }) => body);
  return paragraphs(
    checks,
    await fetchCiFailures(repository, thread, false),
    ...requests.map(({ author, body }) => formatReview(`${author} requests changes: ${body}`, [])),
    unresolved.length > 0 && formatReview("Unresolved review comments:", unresolved),
  );
}

/** Writers' comments, without commands. The returned function formats those after a time, and drops the oldest if too long. */
export async function fetchDiscussion(
  repository: Repository,
  numbers: number[],
  isCommand: (comment: string) => boolean,
): Promise<(after: number) => string> {
  const all = (await Promise.all(numbers.map((number) => listComments(repository, number)))).flat();
  const comments = (await filterByWriters(repository, all)).filter(({ body }) => !isCommand(body));
  const lines = comments
    .toSorted((one, other) => one.at - other.at)
    .map(({ author, body, at }) => ({ at, text: formatComment(author, body) }));
  return (after) => {
    const texts = lines.filter(({ at }) => at >= after).map(({ text }) => text);
    return cut(paragraphs(...texts), MAX_DISCUSSION_LENGTH, "end");
  };
}
