import { findStuckPulls } from "../../threads/repository/queue/departures.ts";
import { repositoryEffect } from "../effect.ts";

/** The inbox lists an issue by its own document, so that has to know whether its PR's landing needs a person. */
export const showStuckEffect = repositoryEffect<"show-stuck">({
  key: ({ pull }) => String(pull),
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  async run(job, { pull }) {
    const head = job.document && findStuckPulls(job.document).get(pull);
    const key = await job.engine.findKey(job.claim.key.repo, pull);
    await job.dispatchTo(key, { type: "landing-stuck", pull, head });
  },
  giveUp: "silently",
});
