import { shouldBeDraft, type Verdict } from "../../checks/verdict.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { ensureCheck } from "../../github/checks.ts";
import { getHttpStatus } from "../../github/errors.ts";
import * as pulls from "../../github/pulls/pulls.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import { getRunHistory, getNextAction } from "../../threads/model/state.ts";
import { baseDeleted } from "../../threads/wording/base-changes.ts";
import { fillTemplate, followsTemplate } from "../../threads/wording/conventions.ts";
import { BUTTONS, formatPullBody, getPullTitle, toTitle } from "../../threads/wording/pull.ts";
import { buildAgentCheck, CHECK_NAME, formatEvidenceSection } from "../../threads/wording/verdict.ts";
import { failThread, issueEffect } from "../effect.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { readConventions } from "../repo/conventions.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { followRename } from "../work/base-changes.ts";
import { restoreCommit } from "../work/stored-work.ts";
import { pushWork, retarget } from "./push-work.ts";
import { triageThreadsPull } from "./triage.ts";

/** Pushes the verified commit, and updates the check and the PR. Safe to repeat from any point. */
async function publish(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  await adoptPulls(job);
  const { id, publishing, checks, work } = job.thread;
  const { verdict } = checks;
  const publishingId = publishing.pending?.id;
  const isWanted = () =>
    getNextAction(job.thread) === "publish" && job.thread.publishing.pending?.id === publishingId;
  if (publishingId === undefined || !verdict || !work || !isWanted()) return;
  const { commit } = verdict;
  await job.refresh();
  if (!isWanted()) return;

  const repo = await openJobMirror(job, worker);
  const { repository, mirror } = repo;
  await restoreCommit(job, repo, work.files);
  const isNew = job.thread.pushed !== commit;
  // The first push picks a branch that never had a PR, so none needs to be looked for.
  const isFirst = !job.thread.pushed && !job.thread.pull;
  // A push starts the CI of the base that the PR has at that moment, and a retarget starts none.
  const wasOpen = job.thread.pull?.state === "open";
  if (wasOpen) await retarget(job, repo);
  if (isNew && !(await pushWork(job, repo, commit, publishingId))) return;
  const check = { name: CHECK_NAME, commit, id: `${id}/${publishingId}`, actions: BUTTONS };
  await ensureCheck(repository, { ...check, ...buildAgentCheck(verdict, job.issue.config) }, { isNew });
  if (!isWanted()) return;

  const files = await mirror.changes(verdict.base, commit);
  const formatBody = (templated = false) => ({
    top: formatEvidenceSection(verdict, job.issue.config),
    text: formatPullBody(job.issue, job.thread, verdict, files, templated),
  });
  const pull = await ensurePull(job, repo, formatBody, verdict, isFirst).catch(async (error: unknown) => {
    const { branch } = job.thread.base;
    if (getHttpStatus(error) !== 422 || !branch || (await repo.fetchTip(branch))) throw error;
    if (!(await followRename(job, repo)))
      throw new NeedsHumanError(baseDeleted(branch), { state: "needs-you" });
    return ensurePull(job, repo, formatBody, verdict, isFirst);
  });
  const isOpen = pull.state === "open";
  // GitHub lets no one retarget a closed PR.
  if (isOpen && !wasOpen && !isFirst) await retarget(job, repo);
  const description = formatBody(job.thread.pull?.templated);
  if (job.thread.pull?.untriaged && isOpen) await triage(job, pull.number);
  if (isOpen && job.thread.pull?.adopted !== commit)
    await pulls.updateDescription(repository, pull, id, description);
  const demoted = verdict.outOfScope && !pull.draft && isOpen && (await pulls.markDraft(repository, pull));
  const isDraftByCoppice = demoted || (job.thread.pull?.isDraftByCoppice === true && pull.draft);
  if (isDraftByCoppice && !shouldBeDraft(verdict) && isOpen) await pulls.markReady(repository, pull);

  const sum = (side: "added" | "removed") =>
    files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const diff = { files: files.length, added: sum("added"), removed: sum("removed") };
  await job.dispatch({
    type: "published",
    thread: id,
    publishingId,
    isDraftByCoppice: isDraftByCoppice && shouldBeDraft(verdict),
    diff,
  });
}

async function ensurePull(
  job: IssueJob,
  repo: RepoMirror,
  formatBody: (templated: boolean) => pulls.Description,
  verdict: Verdict,
  isFirst: boolean,
): Promise<pulls.PullRequest> {
  const { repository, mirror } = repo;
  const { id, branch, base, pull: known } = job.thread;
  const { settingsCommit } = job.thread.checks;
  if (known?.state === "open") return pulls.fetchPull(repository, known.number);

  const number =
    (isFirst ? [] : await pulls.listPullsFrom(repository, branch)).find(({ thread }) => thread === id)
      ?.number ?? known?.number;
  let pull = number === undefined ? undefined : await pulls.fetchPull(repository, number);
  // Reopen only a PR that the thread has recorded as closed. If the thread learns of it only now, it settles.
  if (pull?.state === "closed" && pull.number === known?.number) {
    pull = (await pulls.reopenPull(repository, pull.number)) ? { ...pull, state: "open" } : undefined;
  }
  const into = base.branch ?? (await repository.defaultBranch());
  const { config } = job.issue;
  const { template, conventional, linted } = await readConventions(
    mirror,
    settingsCommit && (await mirror.has(settingsCommit)) ? settingsCommit : verdict.base,
    config,
  );
  const summary = getRunHistory(job.issue, job.thread).findLast(
    ({ run }) => run.outcome === "done" && template && followsTemplate(run.summary ?? "", template),
  )?.run.summary;
  const templated = summary !== undefined;
  const draft = config["pull-requests"].draft || shouldBeDraft(verdict);
  const isNew = !pull;
  const title = getPullTitle(job.thread);
  pull ??= await pulls.openPull(repository, {
    thread: id,
    title: conventional ? toTitle(asConventional(title, { linted }), 256) : title,
    lead: template && fillTemplate(template, summary),
    description: formatBody(templated),
    head: branch,
    base: into,
    draft,
  });

  const isDraftByCoppice =
    pull.number === known?.number ? known.isDraftByCoppice : pull.draft && !config["pull-requests"].draft;
  await job.dispatch({
    type: "pull-opened",
    thread: id,
    number: pull.number,
    isNew,
    head: job.thread.pushed ?? pull.head,
    isDraftByCoppice,
    draft: pull.draft,
    templated,
  });
  if (pull.state !== "open") await job.refresh();
  return pull;
}

/** Adds labels, assignees and reviewers once for each PR, so that people can remove them. */
async function triage(job: IssueJob, number: number) {
  const say = await triageThreadsPull(job, number);
  await job.dispatch({ type: "triaged", thread: job.thread.id, say });
}

export const publishEffect = issueEffect<"publish">({
  key: ({ thread }) => thread,
  queue: "pushes",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  run: publish,
  giveUp: (job, error) => failThread(job, error, "publish the work"),
});
