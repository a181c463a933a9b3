import type { JobResult } from "../../engine/queue/task.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { getUnpostedNotices } from "../../threads/issue/permissions.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { isGone } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";

const MAX_WAIT_MS = 30_000;

/** A document's notices are posted in the order in which they were decided. */
async function postNotice(job: IssueJob, effect: EffectOf<"notice">): Promise<JobResult> {
  const { id, after, place, body, at } = effect;
  if (isGone(job.issue, place.number)) return undefined;
  if (after !== undefined && (await job.engine.isPending(job.issue.key, { ...effect, id: after }))) {
    return { wait: Math.min(MAX_WAIT_MS, ((await job.engine.now()) - at) / 4) };
  }
  const text = asComment(body, job.issue.config["bare-commands"]);
  const postedAt = await postOnce(await job.repository(), place, {
    topic: `notice ${id}-${at}`,
    text,
    since: at,
  });
  if (getUnpostedNotices(job.issue).some((unposted) => unposted.notice === id))
    await job.dispatch({ type: "posted", notice: id, at: postedAt });
  return undefined;
}

export const noticeEffect = issueEffect<"notice">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: postNotice,
  giveUp: "silently",
});
