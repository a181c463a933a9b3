import { canLock } from "../../environment/locks/formats.ts";
import { update } from "../../merge/update/update.ts";
import type { Run } from "../../threads/model/documents.ts";
import { activeRun, getThread } from "../../threads/model/state.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { listChangedPaths } from "../work/commits.ts";
import { restoreCommit, restoreFromBundles, unpackBundle } from "../work/stored-work.ts";

/** Compares a checkpoint's files with those of the other running agents, and warns both sides of a real conflict. */
export async function detectCollisions(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  files: string,
): Promise<void> {
  const { mirror, author } = repo;
  const { engine, issue } = job;
  const { id, family, base } = job.thread;
  const from = base.commit ?? run.from;
  const document = await job.dispatchToRepository({ type: "snapshot", thread: id, files });

  for (const snapshot of document?.snapshots ?? []) {
    const key = { repo: issue.key.repo, number: parseInt(snapshot.thread) };
    const theirIssue = await engine.store.read(key);
    const other = getThread(theirIssue, snapshot.thread);
    const theirRun = other && activeRun(other);
    if (!theirIssue || !other?.base.commit || !theirRun) {
      await job.dispatchToRepository({ type: "snapshot", thread: snapshot.thread });
      continue;
    }
    if (other.family === family || other.base.branch !== base.branch) continue;
    if (!(await mirror.has(snapshot.files))) {
      const theirs = await engine.archive(key, other.id).checkpointedWork(theirRun.number);
      const bundles = { engine, issue: theirIssue };
      if (theirs?.bundle) await unpackBundle(bundles, repo, theirs.bundle);
      // The other run has a newer checkpoint by now, and does this comparison itself.
      if (!(await restoreFromBundles(bundles, repo, snapshot.files))) continue;
    }
    const sides = { ours: files, theirs: snapshot.files, message: "Trial" };
    const merged = await update({ mirror, author, ...sides, settle: { base: from } });
    // A warning is not worth a package manager's run, so a lockfile is taken to be settled.
    const conflicts =
      merged.kind === "merged" ? [] : merged.files.map(({ path }) => path).filter((path) => !canLock(path));
    if (conflicts.length === 0) continue;
    await restoreCommit(job, repo, other.base.commit);
    // The threads may have started from different commits of the base, so only files that both changed count.
    const mine = await listChangedPaths(mirror, from, files);
    const others = await listChangedPaths(mirror, other.base.commit, snapshot.files);
    const both = conflicts.filter((path) => mine.includes(path) && others.includes(path)).slice(0, 20);
    if (both.length === 0) continue;
    await job.dispatch({ type: "collided", thread: id, other: other.id, files: both });
    await job.dispatchTo(key, { type: "collided", thread: other.id, other: id, files: both });
  }
}
