import { fetchNewFailures } from "../../github/ci/checks.ts";
import { listComments } from "../../github/issues/comments.ts";
import { filterByWriters } from "../../github/people.ts";
import type { Repository } from "../../github/repository.ts";
import { cut } from "../../text/cut.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import {
  formatCiFailures,
  formatComment,
  formatFailedSteps,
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

/** The thread's failing checks and failing CI. */
export async function fetchFailures(repository: Repository, thread: Thread): Promise<string> {
  const { verdict } = thread.checks;
  const checks = verdict && !verdict.byCi ? formatFailedSteps(verdict) : "";
  return paragraphs(checks, thread.pull && (await fetchCiFailures(repository, thread, false)));
}

/** Writers' comments, without commands. The returned function formats those after a time, and drops the oldest if too long. */
export async function fetchDiscussion(
  repository: Repository,
  numbers: number[],
  isCommand: (comment: string, app: string) => boolean,
): Promise<(after: number) => string> {
  const all = (await Promise.all(numbers.map((number) => listComments(repository, number)))).flat();
  const comments = (await filterByWriters(repository, all)).filter(
    ({ body }) => !isCommand(body, repository.app.login),
  );
  const lines = comments
    .toSorted((one, other) => one.at - other.at)
    .map(({ author, body, at }) => ({ at, text: formatComment(author, body) }));
  return (after) => {
    const texts = lines.filter(({ at }) => at >= after).map(({ text }) => text);
    return cut(paragraphs(...texts), MAX_DISCUSSION_LENGTH, "end");
  };
}
