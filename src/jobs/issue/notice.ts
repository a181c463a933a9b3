import type { Performed } from "../../engine/queue/run-effect.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { unposted } from "../../threads/issue/permissions.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { isGone } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import type { Job } from "../job.ts";
import { issueEffect } from "../effect.ts";

const LONGEST_WAIT = 30_000;

/** A document's notices are posted in the order in which they were decided. */
async function notice(job: Job, effect: EffectOf<"notice">): Promise<Performed> {
  const { id, after, place, body, at } = effect;
  if (isGone(job.issue, place.number)) return undefined;
  if (after !== undefined && (await job.engine.isPending(job.issue.key, { ...effect, id: after }))) {
    return { wait: Math.min(LONGEST_WAIT, ((await job.engine.now()) - at) / 4) };
  }
  const text = asComment(body, job.issue.config["bare-commands"]);
  const postedAt = await postOnce(await job.repository(), place, {
    topic: `notice ${id}-${at}`,
    text,
    since: at,
  });
  if (unposted(job.issue).some(({ notice: asking }) => asking === id))
    await job.dispatch({ type: "posted", notice: id, at: postedAt });
  return undefined;
}

export const noticeEffect = issueEffect<"notice">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: notice,
  giveUp: "silently",
});
