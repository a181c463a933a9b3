import { postOnce } from "../../github/issues/comments.ts";
import { getUnpostedNotices } from "../../threads/issue/permissions.ts";
import { isGone } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import { issueEffect } from "../effect.ts";

const MAX_WAIT_MS = 30_000;

/** A document's notices are posted in the order in which they were decided. */
export const noticeEffect = issueEffect<"notice">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, effect) {
    const { id, after, replyTo, body, at } = effect;
    if (isGone(job.issue, replyTo.number)) return undefined;
    if (after !== undefined && (await job.engine.isPending(job.issue.key, { ...effect, id: after }))) {
      return { wait: Math.min(MAX_WAIT_MS, ((await job.engine.now()) - at) / 4) };
    }
    const text = asComment(body, job.issue.config["bare-commands"]);
    const notice = { topic: `notice ${id}-${at}`, text, since: at };
    const postedAt = await postOnce(await job.repository(), replyTo, notice);
    if (getUnpostedNotices(job.issue).some((unposted) => unposted.notice === id))
      await job.dispatch({ type: "posted", notice: id, at: postedAt });
    return undefined;
  },
  giveUp: "silently",
});
