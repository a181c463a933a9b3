import { shouldBeDraft, type Verdict } from "../../checks/verdict.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { ensureCheck } from "../../github/checks.ts";
import { getHttpStatus } from "../../github/errors.ts";
import { retargetPull } from "../../github/pulls/merges.ts";
import * as pulls from "../../github/pulls/pulls.ts";
import { triagePull } from "../../github/pulls/triage.ts";
import type { Repository } from "../../github/repository.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import { getRunHistory, getNextAction } from "../../threads/model/state.ts";
import { baseDeleted } from "../../threads/wording/base-changes.ts";
import { fillTemplate, followsTemplate } from "../../threads/wording/conventions.ts";
import { pushRefused } from "../../threads/wording/notices.ts";
import { BUTTONS, formatPullBody, getPullTitle, toTitle } from "../../threads/wording/pull.ts";
import { reviewersRefused } from "../../threads/wording/pushes.ts";
import { buildAgentCheck, CHECK_NAME, formatEvidenceSection } from "../../threads/wording/verdict.ts";
import { failThread, issueEffect } from "../effect.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { type IssueJob, NeedsHumanError, PushRefusedError, type WorkerContext } from "../job.ts";
import { readConventions } from "../repo/conventions.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { followRename } from "../work/base-changes.ts";
import { restoreCommit } from "../work/stored-work.ts";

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
  if (isNew && !(await push(job, repo, commit))) {
    return job.dispatch({ type: "branch-moved", thread: id, publishingId });
  }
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
  const description = formatBody(job.thread.pull?.templated);
  if (job.thread.pull?.untriaged && isOpen) await triage(job, repository, pull.number);
  const { stack, base } = job.thread;
  if (isOpen) {
    // If the new parent has merged meanwhile, its branch is gone. Another restack follows.
    if (
      stack.needsRetarget &&
      base.branch &&
      pull.base !== base.branch &&
      (await repo.fetchTip(base.branch))
    ) {
      await retargetPull(repository, pull.number, base.branch);
    }
    if (job.thread.pull?.adopted !== commit) await pulls.updateDescription(repository, pull, id, description);
  }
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

/** False when someone else moved the branch first. */
async function push(job: IssueJob, repo: RepoMirror, commit: string): Promise<boolean> {
  const { id, pushed, pull } = job.thread;
  const branch = pushed || pull ? job.thread.branch : await findFreeBranch(repo, job.thread.branch, commit);
  const result = await repo.withRemote((remote) =>
    repo.mirror.push(remote, commit, branch, { create: !pushed }),
  );
  if (result.kind === "refused")
    throw new PushRefusedError(pushRefused(branch, result.reason), { cancelPublishing: true });
  if (result.kind === "pushed") await job.dispatch({ type: "pushed", thread: id, branch, commit });
  return result.kind === "pushed";
}

/** A branch name that is unused and never had a PR. A branch at `commit` is from an interrupted try, and is reused. */
async function findFreeBranch(repo: RepoMirror, wanted: string, commit: string): Promise<string> {
  const branches = await repo.withRemote((remote) => repo.mirror.listBranches(remote));
  // Git cannot have both a branch `coppice` and branches under `coppice/`.
  const stem = branches.has("coppice") ? wanted.replace("/", "-") : wanted;
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    const taken =
      (branches.get(name) ?? commit) !== commit ||
      [...branches.keys()].some((other) => other.startsWith(`${name}/`));
    if (!taken && (await pulls.listPullsFrom(repo.repository, name)).length === 0) return name;
  }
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
async function triage(job: IssueJob, repository: Repository, number: number) {
  const { config } = job.issue;
  const refusal = await triagePull(repository, number, config["pull-requests"], job.thread.askedBy);
  const say = refusal && reviewersRefused(config, refusal);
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
