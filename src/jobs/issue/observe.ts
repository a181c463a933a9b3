import { issueEffect } from "../effect.ts";
import { adoptPulls } from "./adopt-pulls.ts";

/** Reads the issue and its pull requests from GitHub, in case a webhook was missed. */
export const observeEffect = issueEffect<"observe">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    await adoptPulls(job);
    await job.refresh();
  },
  giveUp: "silently",
});
