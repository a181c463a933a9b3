import { postOnce } from "../../github/issues/comments.ts";
import { hasWarned } from "../../threads/repository/posted.ts";
import * as words from "../../threads/wording/checkouts.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import {
  IncompleteCheckoutError,
  type SubmoduleEdits,
  type WorktreeRequest,
} from "../../worktrees/contract.ts";
import { digest } from "../digest.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { describeMissing, fetchCheckoutSources } from "../repo/checkout-sources.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchRedactor } from "../repo/secrets.ts";
import { findPendingMerge } from "../work/pending-merge.ts";
import { restoreSetAside } from "../work/set-aside.ts";

/** An earlier comment is looked for this far back, in case a worker died before it could record it. */
const LOOK_BACK_MS = 24 * 3600_000;

/** Posts a warning once for each `scope`, however many runs find its cause. */
async function warnOnce(job: IssueJob, scope: string, text: string) {
  const repository = await job.repository();
  const topic = `notice checkout-${digest(text).slice(0, 16)}`;
  const key = `${scope}:${topic}`;
  const now = await job.engine.now();
  const document = await job.readRepository();
  if (hasWarned(document, key, now)) return;
  const replyTo = { number: job.threadIfAny?.pull?.number ?? job.issue.key.number };
  try {
    await postOnce(repository, replyTo, { topic, text, since: now - LOOK_BACK_MS });
    await job.dispatchToRepository({ type: "warning-posted", key });
  } catch (error) {
    // A failed comment must not fail the run. The next run posts it.
    job.log.warn({ err: error, thread: job.threadIfAny?.id, text }, "Could not post a comment");
  }
}

export async function reportSubmoduleEdits(
  job: IssueJob,
  repo: RepoMirror,
  edits: SubmoduleEdits[] = [],
): Promise<void> {
  if (edits.length === 0) return;
  const redact = await fetchRedactor(repo);
  for (const edit of edits)
    await warnOnce(job, job.thread.id, words.submoduleEdited({ ...edit, patch: redact(edit.patch) }));
}

/**
 * Opens an agent's worktree, with its submodules, included files, pending merge and stashes. `note` is for the agent.
 * `base` is the branch that the work is for, if not the thread's.
 */
export async function openWorktree(job: IssueJob, repo: RepoMirror, request: WorktreeRequest, base?: string) {
  const sources = await fetchCheckoutSources(job, repo, request.work.files, { branch: base });
  const { missing, refused } = sources.included;
  const folder = `files/${repo.repository.repoParams.owner}/${repo.repository.repoParams.repo}`;
  const text = refused
    ? words.includedRefused(folder, refused)
    : missing.length > 0 && words.includedMissing(folder, missing);
  if (text) await warnOnce(job, "all", text);
  const merge = await findPendingMerge(job, repo, request.work);
  const aside = await restoreSetAside(job, repo);
  const worktree = await repo.worker.worktrees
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
