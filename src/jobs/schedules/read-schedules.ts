import { repositoryEffect } from "../effect.ts";
import { fetchScheduleConfig } from "./fetch.ts";

/** Reads the schedules from the config on the default branch. */
export const schedulesEffect = repositoryEffect<"schedules">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "drop",
  async run(job, { id, human }) {
    await job.dispatch({
      type: "schedules-read",
      ...(await fetchScheduleConfig(job)),
      pusher: human ? id : undefined,
    });
  },
  giveUp: "silently",
});
