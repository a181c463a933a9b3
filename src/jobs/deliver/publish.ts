import { shouldBeDraft, type Verdict } from "../../checks/verdict.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { ensureCheck } from "../../github/checks.ts";
import { getHttpStatus } from "../../github/errors.ts";
import * as pulls from "../../github/pulls/pulls.ts";
import { preview } from "../../threads/issue/preview.ts";
import type { Event, EventOf } from "../../threads/model/inputs.ts";
import { getNextAction, getThread } from "../../threads/model/state.ts";
import { baseDeleted } from "../../threads/wording/base-changes.ts";
import { BUTTONS } from "../../threads/wording/pull.ts";
import { UNNUMBERED } from "../../threads/wording/status/alternatives.ts";
import { buildAgentCheck, CHECK_NAME } from "../../threads/wording/verdict.ts";
import { describePull, type PullText } from "../description/describe.ts";
import { buildStatus, fillInStatus, noteOpened, writeDescription } from "../description/write.ts";
import { failThread, issueEffect } from "../effect.ts";
import { adoptPulls } from "../issue/adopt-pulls.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { waitsAsDraft } from "../review/code-owners.ts";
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
  const sum = (side: "added" | "removed") =>
    files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  const diff = { files: files.length, added: sum("added"), removed: sum("removed") };
  const needsDraft = shouldBeDraft(verdict) || (await waitsAsDraft(job, mirror, verdict.base));
  const published = (isDraft: boolean): EventOf<"published"> => ({
    type: "published",
    thread: id,
    publishingId,
    isDraftByCoppice: isDraft && needsDraft,
    diff,
  });
  const text = await describePull(job, repo, verdict, files);
  const open = () => ensurePull(job, repo, { text, verdict, isFirst, needsDraft, published });
  const pull = await open().catch(async (error: unknown) => {
    const { branch } = job.thread.base;
    if (getHttpStatus(error) !== 422 || !branch || (await repo.fetchTip(branch))) throw error;
    if (!(await followRename(job, repo)))
      throw new NeedsHumanError(baseDeleted(branch), { state: "needs-you" });
    return open();
  });
  const isOpen = pull.state === "open";
  // GitHub lets no one retarget a closed PR.
  if (isOpen && !wasOpen && !isFirst) await retarget(job, repo);
  if (job.thread.pull?.untriaged && isOpen) await triage(job, pull.number);
  const wasDraftByCoppice = job.thread.pull?.isDraftByCoppice === true && pull.draft;
  if (isOpen) {
    const status = await previewStatus(job, [published(wasDraftByCoppice)]);
    const isKept = job.thread.pull?.adopted === commit && !job.thread.runs.at(-1)?.description;
    await writeDescription(job, pull.number, status, isKept ? undefined : text);
  }
  const demoted = verdict.outOfScope && !pull.draft && isOpen && (await pulls.markDraft(repository, pull));
  const isDraftByCoppice = demoted || wasDraftByCoppice;
  if (isDraftByCoppice && !needsDraft && isOpen) await pulls.markReady(repository, pull);
  await job.dispatch(published(isDraftByCoppice));
}

async function previewStatus(job: IssueJob, events: Event[]): Promise<string> {
  const issue = preview(job.issue, events, await job.engine.now());
  return buildStatus(job, issue, getThread(issue, job.thread.id) ?? job.thread);
}

interface WantedPull {
  text: PullText;
  verdict: Verdict;
  isFirst: boolean;
  needsDraft: boolean;
  /** The event with which the job will end. */
  published(this: void, isDraftByCoppice: boolean): Event;
}

async function ensurePull(
  job: IssueJob,
  { repository }: RepoMirror,
  { text, verdict, isFirst, needsDraft, published }: WantedPull,
): Promise<pulls.PullRequest> {
  const { id, branch, base, pull: known } = job.thread;
  if (known?.state === "open") return pulls.fetchPull(repository, known.number);

  const number =
    (isFirst ? [] : await pulls.listPullsFrom(repository, branch)).find(({ thread }) => thread === id)
      ?.number ?? known?.number;
  let pull = number === undefined ? undefined : await pulls.fetchPull(repository, number);
  // Reopen only a PR that the thread has recorded as closed. If the thread learns of it only now, it settles.
  if (pull?.state === "closed" && pull.number === known?.number) {
    pull = (await pulls.reopenPull(repository, pull.number)) ? { ...pull, state: "open" } : undefined;
  }
  const wantsDrafts = job.issue.config["pull-requests"].draft;
  const opened = (one: Pick<pulls.PullRequest, "number" | "head" | "draft">): EventOf<"pull-opened"> => ({
    type: "pull-opened",
    thread: id,
    number: one.number,
    head: job.thread.pushed ?? one.head,
    isDraftByCoppice: one.number === known?.number ? known.isDraftByCoppice : one.draft && !wantsDrafts,
    draft: one.draft,
  });
  if (pull) await job.dispatch(opened(pull));
  else {
    const draft = wantsDrafts || needsDraft;
    const expected = opened({ number: UNNUMBERED, head: verdict.commit, draft });
    const status = await previewStatus(job, [expected, published(expected.isDraftByCoppice)]);
    const { title, body } = text;
    const into = base.branch ?? (await repository.defaultBranch());
    const request = { title, body: fillInStatus(body, status) ?? body, head: branch, base: into, draft };
    pull = await pulls.openPull(repository, request);
    await job.dispatch({ ...opened(pull), written: { title, body } });
    await noteOpened(job, pull.number, status, text);
  }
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
