import { error as logError, setOutput, summary, warning } from "@actions/core";
import { buildEvidenceReport } from "../src/checks/report.ts";
import type { Repository } from "../src/github/repository.ts";
import { ensureComment } from "../src/github/issues/comments.ts";
import { getHttpStatus, ignoreStatus } from "../src/github/errors.ts";
import { buildReport } from "../src/merge/report.ts";
import { printable, printableLine } from "../src/text/printable.ts";
import { pullName } from "./target.ts";
import { getSummaryUrl } from "./event.ts";
import { formatComment, type Result, formatSummary } from "./wording.ts";

/** GitHub shows only the first ten errors of a step as annotations. The others stay in the log. */
const MAX_ANNOTATIONS = 50;

export function setOutputs({ target, proof, verdict }: Result): void {
  const members = target.kind === "batch" ? target.members : [];
  const numbers = new Map(members.map(({ name, number }) => [name, number]));
  const numbered = (names: string[]) => names.map((name) => numbers.get(name) ?? name);
  const report = buildReport(proof, [...numbers.keys()]);
  const outputs = {
    ...report,
    passing: numbered(report.passing),
    failing: report.failing.map(numbered),
    conflicts: report.conflicts.map(({ between, files }) => ({ between: numbered(between), files })),
    unverified: [...numbered(report.unverified), ...(target.skipped ?? [])],
    weakened: numbered(report.weakened),
    evidence: verdict && buildEvidenceReport(verdict),
  };
  for (const [name, value] of Object.entries(outputs)) setOutput(name, value);
}

export function annotateFailingTests({ verdict }: Result): void {
  for (const { name, file, line, message } of verdict?.evidence?.failing.slice(0, MAX_ANNOTATIONS) ?? []) {
    const text = [`${printableLine(name)} fails with this change.`, message].filter(Boolean).join("\n");
    logError(printable(text), file ? { file, startLine: line } : {});
  }
}

function getPullsToCommentOn({ target }: Result): number[] {
  if (target.kind === "batch")
    return target.members.filter(({ stale }) => !stale).map(({ number }) => number);
  return target.kind === "merged" && target.number ? [target.number] : [];
}

/** Creates or updates the one comment on a pull request. Returns its author, which saves a request for the next. */
async function comment(repository: Repository, what: { number: number; text: string }, known?: string) {
  const { octokit, repoParams, app } = repository;
  const ensure = (login: string) =>
    ensureComment({ ...repository, app: { ...app, login } }, { ...what, topic: "action" });
  const login = known ?? (await ignoreStatus([403], octokit.rest.users.getAuthenticated()))?.data.login;
  const id = await ensure(login ?? app.login);
  if (login) return login;
  // An App's token cannot ask who it is, so read the comment's author. If that is another App than Actions, this
  // comment may be a duplicate, which a second pass fixes.
  const author =
    (await octokit.rest.issues.getComment({ ...repoParams, comment_id: id })).data.user?.login ?? app.login;
  if (author !== app.login) await ensure(author);
  return author;
}

/** The verdict holds even if it cannot be posted, so this returns notes and never throws. */
export async function postComments(repository: Repository, result: Result): Promise<string[]> {
  const notes = [];
  let login: string | undefined;
  for (const number of getPullsToCommentOn(result)) {
    try {
      login = await comment(
        repository,
        { number, text: formatComment(result, pullName(number), getSummaryUrl()) },
        login,
      );
    } catch (error) {
      const status = getHttpStatus(error);
      notes.push(
        status === 403
          ? `The token may not comment on ${pullName(number)}. That takes \`pull-requests: write\`, which a job started by a fork never has.`
          : `The comment on ${pullName(number)} could not be posted (status ${status ?? "unknown"}). Run the job again to post it.`,
      );
    }
  }
  return notes;
}

export async function writeSummary(result: Result): Promise<void> {
  await summary
    .addRaw(formatSummary(result))
    .write()
    .catch((error: unknown) => warning(`The job summary could not be written: ${String(error)}`));
}
