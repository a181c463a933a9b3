import { CHECK_OUT, type Step } from "../../checks/verdict.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { getRemote } from "../../github/repository.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import * as words from "../../threads/wording/checkouts.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { IncompleteCheckoutError, type Refs, type Worktree } from "../../worktrees/contract.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { IssueJob, type Job } from "../job.ts";
import type { RepoMirror } from "./repo-mirror.ts";

/**
 * Whether `commit` contains unmerged code from another repository: from the job's own PR, from a PR in `combined`,
 * or from any open PR (or copy of one) in its history.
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
  const isOutsiderPull = async (issue?: Issue) =>
    issue?.isPull === true && (await isOutside(issue.key.number));

  if (job instanceof IssueJob && (await isOutsiderPull(job.issue))) return true;
  for (const number of combined) if (await isOutside(number)) return true;
  for (const { branch, head, issue } of open) {
    if (branch !== undefined && !(await isOutsiderPull(issue))) continue;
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
  commit: string,
  { combined = [], branch }: { combined?: number[]; branch?: string } = {},
) {
  const thread = job instanceof IssueJob ? job.threadIfAny : undefined;
  const { included, ...sources } = await fetchTrustedSources(repo);
  const refs = await fetchRefs(repo, thread, branch);
  const withheld = included.files.length > 0 && (await containsOutsideCode(job, repo, commit, combined));
  return { ...sources, refs, included: withheld ? { ...included, files: [] } : included, withheld };
}

/** Says what a checkout lacks, since that may be why a command fails in it. */
export const describeMissing = (missing: Worktree["missing"], withheld: boolean) =>
  paragraphs(words.notFetched(missing), withheld && words.INCLUDED_FILES_WITHHELD);

/** An incomplete checkout proves nothing, so it counts as a failed step. A transient cause is thrown, to be tried again. */
export function failedCheckout(error: unknown): Step {
  if (!(error instanceof IncompleteCheckoutError) || error.missing.some(({ transient }) => transient))
    throw error;
  const log = describeMissing(error.missing, false);
  return { command: CHECK_OUT, result: "failed", ending: "files missing", seconds: 0, log };
}

/** The operator's files that checkouts of this repository include. */
export async function readIncluded(repo: RepoMirror) {
  const { id, repoParams } = repo.repository;
  const trusted = await repo.fetchTrustedTip();
  return repo.worker.worktrees.readIncluded({
    repo: id,
    trusted,
    owner: repoParams.owner,
    name: repoParams.repo,
  });
}

/** Where a checkout of trusted code gets its submodules, LFS content and included files. */
export async function fetchTrustedSources(repo: RepoMirror) {
  const included = await readIncluded(repo);
  const trusted = await repo.fetchTrustedTip();
  return {
    trusted,
    remote: getRemote(repo.repository),
    allow: repo.worker.allow,
    fetchSiblingToken: repo.repository.sibling,
    included,
  };
}

/**
 * The refs in a job's checkouts: the default branch, the base, the thread's pushed branch, and the tags. Other
 * branches are left out, since there is one for each open PR.
 */
async function fetchRefs(repo: RepoMirror, thread?: Thread, base?: string): Promise<Refs> {
  const { mirror, repository } = repo;

  const defaultTip = await repo.fetchTrustedTip();
  const defaultBranch = await repository.defaultBranch();
  const name = base ?? thread?.base.branch ?? defaultBranch;
  const [tip, tags] = await Promise.all([
    name === defaultBranch ? defaultTip : repo.fetchTip(name),
    repo.fetchTags(),
  ]);
  const branches = new Map([[defaultBranch, defaultTip]]);
  const known: [string, string | undefined][] = [[name, tip ?? thread?.base.commit]];
  if (thread) known.push([thread.branch, thread.pushed]);
  for (const [branch, commit] of known)
    if (commit && (await mirror.has(commit))) branches.set(branch, commit);
  return { defaultBranch, base: name, branches, tags };
}
