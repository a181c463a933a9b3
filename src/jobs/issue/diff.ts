import { type CommitRange, diffCacheKey } from "../../threads/views/diffs.ts";
import { issueEffect } from "../effect.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { createRedactor, fetchSecrets } from "../repo/secrets.ts";
import { Site } from "../work/stored-work.ts";

const TTL_SECONDS = 600;

async function diff(job: IssueJob, workshop: WorkerContext, span: CommitRange): Promise<void> {
  const site = await Site.open(job, workshop);
  const memo = diffCacheKey(job.issue.key.repo, span);
  try {
    for (const commit of [span.to, span.from]) await site.restore({ head: commit, files: commit });
  } catch (error) {
    if (!(error instanceof NeedsHumanError)) throw error;
    return job.engine.cache.set(memo, { gone: true }, TTL_SECONDS);
  }
  const conceal = createRedactor(await fetchSecrets(site));
  const patch = conceal(await site.mirror.diff(span.from, span.to));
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
