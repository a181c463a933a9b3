import { isLockfile } from "../../merge/settle/kinds.ts";
import { buildDiff, diffCacheKey } from "../../threads/views/diffs.ts";
import { issueEffect } from "../effect.ts";
import { NeedsHumanError } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { fetchRedactor } from "../repo/secrets.ts";
import { restoreCommit } from "../work/stored-work.ts";

const TTL_SECONDS = 600;

export const diffEffect = issueEffect<"diff">({
  key: ({ id }) => id,
  queue: "pushes",
  priority: "normal",
  tries: 12,
  withoutAccess: "drop",
  async run(job, worker, range) {
    const repo = await openJobMirror(job, worker);
    const cacheKey = diffCacheKey(job.issue.key.repo, range);
    try {
      for (const commit of [range.to, range.from]) await restoreCommit(job, repo, commit);
    } catch (error) {
      if (!(error instanceof NeedsHumanError)) throw error;
      return job.engine.cache.set(cacheKey, { gone: true }, TTL_SECONDS);
    }
    const redact = await fetchRedactor(repo);
    const changes = await repo.mirror.changes(range.from, range.to);
    const files = changes.map((change) => ({ ...change, isLockfile: isLockfile(change.path) }));
    const diff = await buildDiff(files, range.path, async ({ path, from = path }) =>
      redact(await repo.mirror.diff(range.from, range.to, [from, path])),
    );
    await job.engine.cache.set(cacheKey, diff, TTL_SECONDS);
  },
  giveUp: "silently",
});
