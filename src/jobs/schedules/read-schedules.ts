import { repositoryEffect } from "../effect.ts";
import { refreshBudget } from "../repo/budget.ts";
import { fetchScheduleConfig } from "./fetch.ts";

/** Reads the schedules, and the budgets that the dashboard shows, from the config on the default branch. */
export const schedulesEffect = repositoryEffect<"schedules">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job, { id, human }) {
    const config = await fetchScheduleConfig(job);
    await job.dispatch({ type: "schedules-read", ...config, pusher: human ? id : undefined });
    if ("config" in config.reading) await refreshBudget(job, config.reading.ownBudget);
  },
  giveUp: "silently",
});
