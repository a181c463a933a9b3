import { issueEffect } from "../effect.ts";
import { countOpenPulls, freePullSlots } from "../run/open-pr-slots.ts";

/** Wakes the threads that wait for this issue, or for a slot of `max-open-prs`. */
export const notifyWaitingEffect = issueEffect<"notify-waiting">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    await countOpenPulls(job);
    await freePullSlots(job);
    await job.engine.notifyFollowers(job.issue.key);
  },
  giveUp: "silently",
});
