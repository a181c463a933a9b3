import { fetchBranch } from "../../github/branches.ts";
import { mayReplacePull } from "../../threads/issue/bases.ts";
import type { Thread, Work } from "../../threads/model/documents.ts";
import type { CaughtUp } from "../../threads/model/inputs.ts";
import { workAt } from "../../threads/model/state.ts";
import { baseReplaced, cannotMove, containsPurgedCommit } from "../../threads/wording/base-changes.ts";
import { buildSquashMessage } from "../../threads/wording/commits.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import { fetchForcePushedTips, findPurgedCommits } from "../repo/purged.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { hasSameTree, SCRATCH_MESSAGE } from "./commits.ts";
import { storeWork } from "./stored-work.ts";

/**
 * Moves a thread whose base is gone to the branch that replaced it. False if there is none. It skips an open PR,
 * which GitHub moves, and a stacked thread, which moves when its parent merges.
 */
export async function followRename(job: IssueJob, repo: RepoMirror): Promise<boolean> {
  const { repository, mirror } = repo;
  const { id, base, pull, stack } = job.thread;
  const from = base.branch;
  if (!from || pull?.state === "open" || stack.parent !== undefined) return false;
  const renamed = (await fetchBranch(repository, from))?.name;
  if (renamed === from) return false;
  // People also rename by hand: they push the new name, make it the default, and delete the old.
  const to = renamed ?? (await repository.defaultBranch({ now: true }));
  const tip = await repo.fetchTip(to);
  if (!renamed && !(tip && base.commit && (await mirror.isAncestor(base.commit, tip)))) return false;
  const say = renamed ? undefined : baseReplaced(id, from, to);
  await job.dispatch({ type: "base-renamed", thread: id, from, to, say });
  return true;
}

/**
 * True if the work has no commit that a forced push removed from the base. Otherwise it moves the work onto the new
 * base and returns false. Pushed work needs a new PR for that, so a person must ask first.
 */
export async function ensureNoPurgedCommits(
  job: IssueJob,
  repo: RepoMirror,
  { work, pushed }: CaughtUp,
): Promise<boolean> {
  const { id, kind, stack, pull, queue, merges, work: before = work } = job.thread;
  // A parent's branch may be rebased at any time. What lands is checked against the stack's own base.
  if (kind || stack.parent !== undefined) return true;
  const base = await fetchCurrentBase(job, repo);
  const purged = base ? await fetchPurgedIn(job, repo, base, work.files) : [];
  const [commit] = purged;
  if (!base || !commit) return true;
  if (pushed && !mayReplacePull(job.thread)) {
    const reason = containsPurgedCommit(pull?.number ?? job.issue.key.number, base.branch, commit);
    throw new NeedsHumanError(reason, { state: "needs-you" });
  }

  const isFresh = queue.some(({ fresh }) => fresh);
  // An unfinished merge is dropped.
  const own = merges.unresolved ? workAt(work.head) : work;
  const moved = isFresh ? undefined : await moveOnto(repo, job.thread, own, base.tip, purged);
  if (!moved && !isFresh) throw new NeedsHumanError(cannotMove(base.branch, commit), { state: "needs-you" });
  if (moved) await storeWork(job, repo, moved, base.tip);
  await job.dispatch({
    type: "moved-to-base",
    thread: id,
    before,
    work: moved,
    commit: base.tip,
    purged: commit,
  });
  return false;
}

async function fetchCurrentBase(
  job: IssueJob,
  repo: RepoMirror,
): Promise<{ branch: string; tip: string } | undefined> {
  const { branch } = job.thread.base;
  if (!branch) return undefined;
  const tip = await repo.fetchBaseTip(branch);
  if (tip) return { branch, tip };
  return (await followRename(job, repo)) ? fetchCurrentBase(job, repo) : undefined;
}

/** Skips the request to GitHub if every commit that the work builds on is known and still in the base. */
async function fetchPurgedIn(
  job: IssueJob,
  repo: RepoMirror,
  { branch, tip }: { branch: string; tip: string },
  head: string,
) {
  const threads = job.issue.threads.filter(({ base }) => base.branch === branch);
  const builtOn = threads.flatMap(({ base, checks: { verdict } }) => [base.commit, verdict?.base]);
  const missing = await findPurgedCommits(repo.mirror, { head, tip, formerTips: builtOn });
  const { thread } = job;
  const hasPersonsCommits = job.issue.isPull || thread.hasPersonsWork === true;
  if (missing.length === 0 && !hasPersonsCommits && !mayReplacePull(thread)) return [];
  const rewrites = await fetchForcePushedTips(repo, branch);
  // A PR may have been retargeted from another branch, whose commits this base never had.
  const trustsBuiltOn = !rewrites || !threads.some(({ pull }) => pull);
  const formerTips = [...(rewrites ?? []), ...(trustsBuiltOn ? builtOn : [])];
  return findPurgedCommits(repo.mirror, { head, tip, formerTips });
}

/** The changes of `work` on top of the purged commits, as one commit on `tip`. Undefined if they conflict with `tip`. */
export async function moveOnto(
  { mirror, author }: RepoMirror,
  thread: Thread,
  work: Work,
  tip: string,
  purged: string[],
) {
  // This commit has the purged commits as parents but the files of `tip`, so merging it reverts their changes.
  const revert = await mirror.commit(tip, [tip, ...purged], SCRATCH_MESSAGE, author);
  async function move(commit: string, parent: string, message: string): Promise<string | undefined> {
    const merged = await mirror.merge(commit, revert, SCRATCH_MESSAGE, author);
    if (!("commit" in merged)) return undefined;
    const isSame = await hasSameTree(mirror, merged.commit, parent);
    return isSame ? parent : mirror.commit(merged.commit, [parent], message, author);
  }
  const head = await move(work.head, tip, buildSquashMessage(thread));
  const files = head && (await move(work.files, head, "Uncommitted files"));
  return head && files ? { head, files } : undefined;
}
