import { failedChecks } from "../../github/ci.ts";
import type { Repository } from "../../github/repository.ts";
import { listComments } from "../../github/issues/comments.ts";
import { byWriters } from "../../github/people.ts";
import { resolvedThreads, reviewThreads, standingReviews } from "../../github/pulls/reviews.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { cut } from "../../text/cut.ts";
import { evidenceOf, evidenceOfCi, evidenceOfReview, wrote } from "../../threads/wording/prompts/evidence.ts";
import { paragraphs } from "../../threads/wording/format.ts";

const MOST_DISCUSSION = 60_000;

export async function ciFailures(
  repository: Repository,
  { pushed, base, checks: { verdict } }: Thread,
  finished: boolean,
): Promise<string> {
  if (!pushed || !base.branch || !base.commit) return "";
  const start = { branch: base.branch, commit: verdict?.base ?? base.commit };
  return evidenceOfCi(await failedChecks(repository, { commit: pushed, base: start, finished }));
}

/** All that stands against the thread's PR now: failing checks, failing CI and writers' unresolved review comments. */
export async function whatFailed(repository: Repository, thread: Thread): Promise<string> {
  const checks =
    thread.checks.verdict && !thread.checks.verdict.byCi ? evidenceOf(thread.checks.verdict) : "";
  if (!thread.pull) return checks;
  const threads = await reviewThreads(repository, thread.pull.number);
  const resolved = threads.length > 0 ? await resolvedThreads(repository, thread.pull.number) : new Set();
  const open = threads.filter(({ id }) => !resolved.has(id));
  const trusted = new Set(
    await byWriters(
      repository,
      open.flatMap(({ comments }) => comments),
    ),
  );
  const unresolved = open
    .map((one) => ({ ...one, comments: one.comments.filter((comment) => trusted.has(comment)) }))
    .filter(({ comments }) => comments.length > 0);
  const reviews = await standingReviews(repository, thread.pull.number);
  const requests = await byWriters(
    repository,
    reviews.filter(({ state, body }) => state === "CHANGES_REQUESTED" && body),
  );
  return paragraphs(
    checks,
    await ciFailures(repository, thread, false),
    ...requests.map(({ author, body }) => evidenceOfReview(`${author} requests changes: ${body}`, [])),
    unresolved.length > 0 && evidenceOfReview("Unresolved review comments:", unresolved),
  );
}

/** Writers' comments, without the commands. The function gives those after a time, and the latest if they are many. */
export async function discussionOf(
  repository: Repository,
  numbers: number[],
  isCommand: (comment: string) => boolean,
): Promise<(after: number) => string> {
  const all = (await Promise.all(numbers.map((number) => listComments(repository, number)))).flat();
  const comments = (await byWriters(repository, all)).filter(({ body }) => !isCommand(body));
  const lines = comments
    .toSorted((one, other) => one.at - other.at)
    .map(({ author, body, at }) => ({ at, text: wrote(author, body) }));
  return (after) =>
    cut(paragraphs(...lines.filter(({ at }) => at >= after).map(({ text }) => text)), MOST_DISCUSSION, "end");
}
