import type { Step } from "../../checks/verdict.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Issue } from "../../threads/model/documents.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { hasWarned } from "../../threads/repository/posted.ts";
import * as words from "../../threads/wording/checkouts.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import type {
  Included,
  Refs,
  Sources,
  SubmoduleEdits,
  Worktree,
  WorktreeRequest,
} from "../../worktrees/contract.ts";
import { IncompleteCheckoutError } from "../../worktrees/extras/incomplete.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { digest } from "../digest.ts";
import { IssueJob, type Job, NeedsHumanError, type WorkerContext } from "../job.ts";
import { findPendingMerge } from "../work/pending-merge.ts";
import { restoreSetAside } from "../work/set-aside.ts";
import { fetchTrustedSources } from "./included-files.ts";
import { fetchRefs } from "./refs.ts";
import type { RepoMirror } from "./repo-mirror.ts";
import { createRedactor, fetchSecrets } from "./secrets.ts";

/** Comments are looked for this far back, in case a worker died between posting one and noting that it had. */
const LOOK_BACK_MS = 24 * 3600_000;

/**
 * Whether `commit` holds code from another repository that has not landed: of the job's own PR, of one of the PRs
 * `combined`, or of any open PR or copy of one that it descends from.
 */
async function containsOutsideCode(
  job: Job,
  repo: RepoMirror,
  commit: string,
  combined: number[],
): Promise<boolean> {
  const { mirror, repository } = repo;
  const trusted = await repo.fetchTrustedTip();
  if (await mirror.isAncestor(commit, trusted)) return false;
  const open = await fetchTrackedPulls(job);
  const isOutside = async (number: number) =>
    (open.find((pull) => pull.number === number) ?? (await fetchPull(repository, number))).branch ===
    undefined;
  const isOfOutsider = async (issue?: Issue) => issue?.isPull === true && (await isOutside(issue.key.number));

  if (job instanceof IssueJob && (await isOfOutsider(job.issue))) return true;
  for (const number of combined) if (await isOutside(number)) return true;
  for (const { branch, head, issue } of open) {
    if (branch !== undefined && !(await isOfOutsider(issue))) continue;
    // The head may have moved on from the commit that a writer approved.
    const approved = issue?.threads.map(({ source }) =>
      source && "pull" in source ? source.commit : undefined,
    );
    for (const theirs of [head, ...(approved ?? [])]) {
      if (!theirs || !(await mirror.has(theirs)) || (await mirror.isAncestor(theirs, trusted))) continue;
      if (await mirror.isAncestor(theirs, commit)) return true;
    }
  }
  return false;
}

/** Where a checkout of `commit` gets its refs, submodules, LFS content and included files. `branch` is its base. */
export async function fetchCheckoutSources(
  job: Job,
  repo: RepoMirror,
  worker: WorkerContext,
  commit: string,
  { combined = [], branch }: { combined?: number[]; branch?: string } = {},
): Promise<Sources & { included: Included; refs: Refs; withheld: boolean }> {
  const sources = { ...(await fetchTrustedSources(repo, worker)), refs: await fetchRefs(job, repo, branch) };
  const { included } = sources;
  const withheld = included.files.length > 0 && (await containsOutsideCode(job, repo, commit, combined));
  return { ...sources, included: withheld ? { ...included, files: [] } : included, withheld };
}

/** What a checkout lacks, for whoever wonders why a command fails in it. */
export const describeMissing = (lacks: Worktree["missing"], withheld: boolean) =>
  paragraphs(words.notFetched(lacks), withheld && words.INCLUDED_FILES_WITHHELD);

/** A checkout that cannot be made whole proves nothing, so it fails as a step does. What may pass is tried again. */
export function failedCheckout(error: unknown): Step[] {
  if (!(error instanceof IncompleteCheckoutError) || error.missing.some(({ transient: passing }) => passing))
    throw error;
  return [
    {
      command: "git checkout",
      result: "failed",
      ending: "files missing",
      seconds: 0,
      log: describeMissing(error.missing, false),
    },
  ];
}

/** Once for each `scope`, however many runs find the same. */
async function sayOnce(job: IssueJob, repo: RepoMirror, scope: string, text: string): Promise<void> {
  const { repository } = repo;
  const topic = `notice checkout-${digest(text).slice(0, 16)}`;
  const key = `${scope}:${topic}`;
  const now = await job.engine.now();
  const document = await job.engine.repositories.read({ repo: repository.id, number: REPOSITORY });
  if (hasWarned(document, key, now)) return;
  const place = { number: job.thread.pull?.number ?? job.issue.key.number };
  try {
    await postOnce(repository, place, { topic, text, since: now - LOOK_BACK_MS });
    await job.dispatchToRepository({ type: "warning-posted", key });
  } catch (error) {
    // It must not cost the run its work. The next run says it.
    job.services.log.warn({ err: error, thread: job.thread.id, text }, "Could not post a comment");
  }
}

export async function reportSubmoduleEdits(
  job: IssueJob,
  repo: RepoMirror,
  worker: WorkerContext,
  edits: SubmoduleEdits[] = [],
): Promise<void> {
  if (edits.length === 0) return;
  const conceal = createRedactor(await fetchSecrets(repo, worker));
  for (const edit of edits)
    await sayOnce(job, repo, job.thread.id, words.submoduleEdited({ ...edit, patch: conceal(edit.patch) }));
}

/** Opens an agent's worktree with all that it needs. `note` is what the agent should know of it. */
export async function openWorktree(
  job: IssueJob,
  repo: RepoMirror,
  worker: WorkerContext,
  request: WorktreeRequest,
): Promise<{ worktree: Worktree; note: string; sources: Sources; baseTip?: string }> {
  const sources = await fetchCheckoutSources(job, repo, worker, request.work.files);
  const { missing, refused } = sources.included;
  const folder = `files/${repo.repository.at.owner}/${repo.repository.at.repo}`;
  const text = refused
    ? words.includedRefused(folder, refused)
    : missing.length > 0 && words.includedMissing(folder, missing);
  if (text) await sayOnce(job, repo, "all", text);
  const [merge, aside] = [await findPendingMerge(job, repo, request.work), await restoreSetAside(job, repo)];
  const worktree = await worker.worktrees
    .open({ ...request, sources, merge, aside })
    .catch((error: unknown) => {
      throw error instanceof IncompleteCheckoutError
        ? new NeedsHumanError(words.checkoutIncomplete(error.missing))
        : error;
    });
  const note = paragraphs(
    worktree.hasSubmodules && words.ABOUT_SUBMODULES,
    describeMissing(worktree.missing, sources.withheld),
  );
  return { worktree, note, sources, baseTip: sources.refs.branches.get(sources.refs.base) };
}
