import { resolveSchedule } from "../../threads/repository/schedules/requests.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";
import { fetchIssueStatuses, fetchScheduleConfig } from "./fetch.ts";

/** Passes `/schedule` to the repository's document, whose rules answer it. */
export const scheduleRequestEffect = issueEffect<"schedule-request">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  writes: "urgent",
  tries: 24,
  withoutAccess: "wait",
  async run(job, effect) {
    const issue = job.issue.key.number;
    const read = await fetchScheduleConfig(job);
    const document = await job.dispatchToRepository({ type: "schedules-read", ...read });
    const scheduling = document?.scheduling;
    const issueStatuses =
      effect.verb === "run" ? await fetchIssueStatuses(job, resolveSchedule(scheduling, effect.name)) : [];
    await job.dispatchToRepository(
      { type: "schedule-asked", ...read, request: { ...effect, issue }, issueStatuses },
      `schedule-${issue}-${effect.id}-${effect.at}`,
    );
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "read the schedules"),
});
