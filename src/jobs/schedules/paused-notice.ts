import { postOnce } from "../../github/issues/comments.ts";
import { repositoryEffect } from "../effect.ts";

/** Says on a schedule's last issue that the schedule has paused itself. */
export const pausedNoticeEffect = repositoryEffect<"paused-notice">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  async run(job, { id, at, issue, body }) {
    const notice = { topic: `notice paused-${id}-${at}`, text: body, since: at };
    await postOnce(await job.repository(), { number: issue }, notice);
  },
  giveUp: "silently",
});
