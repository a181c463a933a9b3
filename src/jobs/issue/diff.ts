import { type CommitRange, diffCacheKey } from "../../threads/views/diffs.ts";
import { issueEffect } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { createRedactor, fetchSecrets } from "../repo/secrets.ts";
import { restoreCommit } from "../work/stored-work.ts";

const TTL_SECONDS = 600;

async function diff(job: IssueJob, worker: WorkerContext, span: CommitRange): Promise<void> {
  const repo = await openJobMirror(job, worker);
  const memo = diffCacheKey(job.issue.key.repo, span);
  try {
    for (const commit of [span.to, span.from]) await restoreCommit(job, repo, commit);
  } catch (error) {
    if (!(error instanceof NeedsHumanError)) throw error;
    return job.engine.cache.set(memo, { gone: true }, TTL_SECONDS);
  }
  const conceal = createRedactor(await fetchSecrets(repo, worker));
  const patch = conceal(await repo.mirror.diff(span.from, span.to));
  await job.engine.cache.set(memo, { patch }, TTL_SECONDS);
}

export const diffEffect = issueEffect<"diff">({
  key: ({ id }) => id,
  queue: "pushes",
  priority: "normal",
  tries: 12,
  whileLost: "drop",
  run: diff,
  giveUp: "silently",
});
