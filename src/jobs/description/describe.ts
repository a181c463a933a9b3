import type { Verdict } from "../../checks/verdict.ts";
import { type Description, layOut } from "../../github/pulls/description.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import { getSummary } from "../../threads/issue/summary.ts";
import { fillTemplate, followsTemplate } from "../../threads/wording/conventions.ts";
import { type ChangedFile, formatPullBody, getPullTitle, toTitle } from "../../threads/wording/pull.ts";
import { formatEvidenceSection } from "../../threads/wording/verdict.ts";
import type { IssueJob } from "../job.ts";
import { readConventions } from "../repo/conventions.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

/** The title and the description that Coppice would give a PR that nobody has edited. The status is still to be filled in. */
export interface PullText {
  title: string;
  body: string;
  /** What it wrote before, for a PR of which that is not stored. */
  guess: { titles: string[]; body: string };
}

export async function describePull(
  job: IssueJob,
  repo: RepoMirror,
  verdict: Verdict,
  files: ChangedFile[],
): Promise<PullText> {
  await forgetMergedParents(job, repo);
  const { issue, thread } = job;
  const { mirror } = repo;
  const { settingsCommit } = thread.checks;
  const { template, conventional, linted } = await readConventions(
    mirror,
    settingsCommit && (await mirror.has(settingsCommit)) ? settingsCommit : verdict.base,
    issue.config,
  );
  const style = (title: string) => toTitle(conventional ? asConventional(title, { linted }) : title, 256);
  const ifFilled = (text?: string) =>
    template && text && followsTemplate(text, template) ? text : undefined;
  const summary = getSummary(issue, thread);
  const pushes = summary ? await listPushesSince(job, repo, verdict, summary.run.work?.head) : [];
  const filled = ifFilled(summary?.text);
  const parts: Description = {
    top: formatEvidenceSection(verdict, issue.config),
    text: formatPullBody(issue, thread, { verdict, files, pushes, isInTemplate: filled !== undefined }),
  };
  const toBody = (text?: string) =>
    layOut(thread.id, { ...parts, lead: template && fillTemplate(template, text) });
  const titles = [...thread.runs.map(({ title }) => title), thread.name, thread.task.title];
  return {
    title: style(getPullTitle(thread)),
    body: toBody(filled),
    guess: {
      titles: titles.flatMap((title) => (title ? style(toTitle(title, 256)) : [])),
      body: toBody(thread.runs.map((run) => ifFilled(run.summary)).find(Boolean)),
    },
  };
}

/** People's commits on the branch that `head` lacks. */
async function listPushesSince(
  { thread }: IssueJob,
  { mirror, author }: RepoMirror,
  verdict: Verdict,
  head?: string,
) {
  if (!thread.hasPersonsWork) return [];
  const known = head && (await mirror.has(head)) ? await mirror.log(verdict.base, head) : [];
  const seen = new Set(known.map(({ sha }) => sha));
  const all = await mirror.log(verdict.base, verdict.commit);
  return all.filter((commit) => !seen.has(commit.sha) && commit.author.email !== author.email);
}

async function forgetMergedParents(job: IssueJob, { repository }: RepoMirror): Promise<void> {
  for (const number of job.thread.stack.formerParents ?? [])
    if ((await fetchPull(repository, number)).state === "merged")
      await job.dispatch({ type: "former-parent-merged", thread: job.thread.id, number });
}
