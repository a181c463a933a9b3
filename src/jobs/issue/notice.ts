import { postOnce } from "../../github/issues/comments.ts";
import { getUnpostedNotices } from "../../threads/issue/permissions.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { isGone } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { otherWritesWait } from "../../threads/wording/quota.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { postWithAnswers } from "./answers.ts";

const MAX_WAIT_MS = 30_000;

/** Notices are posted in the order in which they were decided, but a reply passes those that wait for the quota. */
async function mustWait({ engine, issue }: IssueJob, notice: EffectOf<"notice">, mayPass: boolean) {
  if (notice.after === undefined) return false;
  const earlier = await engine.readPending(issue.key, { ...notice, id: notice.after });
  if (earlier?.type !== "notice") return false;
  return !mayPass || earlier.isUrgent === true;
}

export const noticeEffect = issueEffect<"notice">({
  key: ({ id }) => id,
  queue: "short",
  priority: "urgent",
  tries: 24,
  withoutAccess: "wait",
  async run(job, effect) {
    const { id, replyTo, body, at, isUrgent, answers } = effect;
    if (isGone(job.issue, replyTo.number)) return undefined;
    const delay = isUrgent ? await job.engine.rateLimiter.readDelay(await job.findInstallation()) : undefined;
    if (await mustWait(job, effect, delay !== undefined))
      return { wait: Math.min(MAX_WAIT_MS, ((await job.engine.now()) - at) / 4) };
    const whole = delay?.pausedUntil ? `${body}\n\n${otherWritesWait(delay.pausedUntil)}` : body;
    const format = (more = "") => asComment(paragraphs(whole, more), job.issue.config["bare-commands"]);
    const repository = await job.repository({ priority: isUrgent ? "urgent" : "normal" });
    const post = { topic: `notice ${id}-${at}`, since: at };
    if (answers) return postWithAnswers(repository, replyTo.number, { ...post, answers, format });
    const postedAt = await postOnce(repository, replyTo, { ...post, text: format() });
    if (getUnpostedNotices(job.issue).some((unposted) => unposted.notice === id))
      await job.dispatch({ type: "posted", notice: id, at: postedAt });
    return undefined;
  },
  giveUp: "silently",
});
