import { commitsNeededBy, findOpenableBundles, type StoredBundle } from "../../threads/model/bundles.ts";
import type { Run, Work } from "../../threads/model/documents.ts";
import { commitGone } from "../../threads/wording/notices.ts";
import { tooMuchWork } from "../../threads/wording/storage.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { filterPresent } from "./commits.ts";

// A thread's commits are stored in Redis as git bundles, so that any worker can go on with them.

class WorkTooLargeError extends NeedsHumanError {}

interface Addition {
  /** Undefined if the work is already stored, or is the base. */
  bundle?: Buffer;
  /** The stored bundles that it makes redundant. */
  replaces: string[];
  /** The size of all the thread's bundles once it is added, in bytes. */
  total: number;
}

/** Those of `commits` that are in the history of one of `tips`, as far as the mirror knows. */
async function filterAncestors(mirror: Mirror, tips: string[], commits: Iterable<string>): Promise<string[]> {
  const ancestors = [];
  for (const commit of await filterPresent(mirror, commits)) {
    const answers = await Promise.all(tips.map((tip) => mirror.isAncestor(commit, tip)));
    if (answers.includes(true)) ancestors.push(commit);
  }
  return ancestors;
}

/** Packs what `work` adds to the stored bundles, to `base` and to what is `pushed`. */
async function packAddition(
  mirror: Mirror,
  stored: Map<string, StoredBundle>,
  { work, base, pushed }: { work: Work; base: string; pushed: string[] },
): Promise<Addition> {
  const onGitHub = [base, ...pushed];
  const outside = [...stored.values()].flatMap(({ needs = [] }) => needs.filter((one) => !stored.has(one)));
  const openable = findOpenableBundles(stored, new Set(await filterAncestors(mirror, onGitHub, outside)));
  if (openable.has(work.files)) return { replaces: [], total: 0 };

  const bundle = await mirror.pack(work, base, [...pushed, ...(await filterPresent(mirror, openable))]);
  if (!bundle) return { replaces: [], total: 0 };
  const others = [...stored.keys()].filter((tip) => !openable.has(tip));
  const published = await filterAncestors(mirror, onGitHub, others);
  const replaces = (await filterAncestors(mirror, [work.files], others)).filter(
    (tip) => !published.includes(tip),
  );
  const kept = [...stored].filter(([tip]) => !replaces.includes(tip));
  return { bundle, replaces, total: kept.reduce((sum, [, { size }]) => sum + size, bundle.length) };
}

/** Stores the commits that `work` adds to `base`. */
export async function storeWork(job: IssueJob, repo: RepoMirror, work: Work, base: string): Promise<void> {
  for (;;) {
    const { bundle, ...change } = await packWork(job, repo, work, base);
    if (!bundle || (await job.archive.putCommits(work.files, bundle, change))) return;
  }
}

/**
 * Packs what `work` adds to `base` and to the thread's stored bundles, within the size limit. Pushed commits are stored
 * too, since a forced push may remove them from the branch. They are dropped first when the limit is reached.
 */
export async function packWork(job: IssueJob, repo: RepoMirror, work: Work, base: string) {
  const { mirror } = repo;
  const { limit } = job.archive;
  const pack = async (pushed: string[]) => {
    const { revision, stored } = await job.archive.bundles();
    return { revision, ...(await packAddition(mirror, stored, { work, base, pushed })) };
  };
  await repo.fetchCommit(base);
  let addition = await pack([]);
  const tip = addition.total > limit && job.thread.pull && (await repo.fetchTip(job.thread.branch));
  const pushed = tip && (await mirror.mergeBase(tip, work.head));
  if (pushed) {
    const { stored } = await job.archive.bundles();
    await job.archive.dropCommits(await filterAncestors(mirror, [pushed], stored.keys()));
    addition = await pack([pushed]);
  }
  if (addition.total > limit) throw new WorkTooLargeError(tooMuchWork(addition.total, limit));
  return addition;
}

/**
 * Stores a run's work, and returns it as stored. A large file that the agent has deleted is still in its earlier
 * commits, so commits that exceed the limit are squashed into one.
 */
export async function storeRunWork(
  job: IssueJob,
  repo: RepoMirror,
  work: Work,
  { from }: Run,
): Promise<Work> {
  const { mirror, author } = repo;
  const { branch, commit: base = from } = job.thread.base;
  try {
    await storeWork(job, repo, work, base);
    return work;
  } catch (error) {
    if (!(error instanceof WorkTooLargeError) || work.head === from) throw error;
  }
  const published = [base, (branch && (await repo.fetchTip(branch))) || base];
  // Commits that were merged in stay parents.
  const squash = async (commit: string, message: string, [old, parent]: [string, string]) => {
    const request = { commit, maxSize: Infinity, secrets: [], withPaths: false };
    const { parents } = await mirror.inspectUnpushed({ ...request, published: [old, ...published] });
    return mirror.commit(commit, [parent, ...parents.filter((other) => other !== old)], message, author);
  };
  const [message = "Change files"] = await mirror.messages(work.head, 1);
  const head = await squash(work.head, message, [from, from]);
  const files =
    work.files === work.head ? head : await squash(work.files, "Uncommitted files", [work.head, head]);
  await storeWork(job, repo, { head, files }, base);
  return { head, files };
}

/** What is needed to read the bundles of an issue's threads. */
type Bundles = Pick<IssueJob, "engine" | "issue">;

/** Brings a commit into this worker's mirror, from the issue's bundles or else from GitHub. */
export async function restoreCommit(bundles: Bundles, repo: RepoMirror, commit: string): Promise<void> {
  const { isPull, key } = bundles.issue;
  if (await restoreFromBundles(bundles, repo, commit)) return;
  if (isPull) await repo.fetchPullHead(key.number);
  if (!(await repo.fetchCommit(commit))) throw new NeedsHumanError(commitGone(commit));
}

/** Whether the mirror has the commit, after trying the issue's bundles. */
export async function restoreFromBundles(
  bundles: Bundles,
  repo: RepoMirror,
  commit: string,
  tried = new Set<string>(),
): Promise<boolean> {
  const { engine, issue } = bundles;
  if (await repo.mirror.has(commit)) return true;
  for (const { id, base } of issue.threads) {
    if (tried.has(`${id} ${commit}`)) continue;
    tried.add(`${id} ${commit}`);
    const bundle = await engine.archive(issue.key, id).commits(commit);
    // Work is compared with its base, which need not be in its history.
    if (bundle && base.commit) await repo.fetchCommit(base.commit);
    if (bundle && (await unpackBundle(bundles, repo, bundle, tried))) return true;
  }
  return false;
}

/** Unpacks a bundle, after the commits that it builds on. False if one of those is gone. */
export async function unpackBundle(
  bundles: Bundles,
  repo: RepoMirror,
  bundle: Buffer,
  tried = new Set<string>(),
): Promise<boolean> {
  for (const commit of commitsNeededBy(bundle))
    if (!(await restoreFromBundles(bundles, repo, commit, tried)) && !(await repo.fetchCommit(commit)))
      return false;
  await repo.mirror.unpack(bundle);
  return true;
}
