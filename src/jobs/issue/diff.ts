import { diffMemo, type Span } from "../../threads/views/diffs.ts";
import { type Job, Stuck, type Workshop } from "../job.ts";
import { Site } from "../work/stored-work.ts";
import { concealerOf, secretsOf } from "../repo/secrets.ts";
import { issueEffect } from "../effect.ts";

const KEEP_SECONDS = 600;

async function diff(job: Job, workshop: Workshop, span: Span): Promise<void> {
  const site = await Site.open(job, workshop);
  const memo = diffMemo(job.issue.key.repo, span);
  try {
    for (const commit of [span.to, span.from]) await site.restore({ head: commit, files: commit });
  } catch (error) {
    if (!(error instanceof Stuck)) throw error;
    return job.engine.memos.set(memo, { gone: true }, KEEP_SECONDS);
  }
  const conceal = concealerOf(await secretsOf(site));
  const patch = conceal(await site.mirror.diff(span.from, span.to));
  await job.engine.memos.set(memo, { patch }, KEEP_SECONDS);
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
