import { errorMessage } from "../../text/errors.ts";
import { findSchedule } from "../../threads/repository/schedules/documents.ts";
import { failure } from "../../threads/wording/repository/schedules.ts";
import { repositoryEffect } from "../effect.ts";
import { fetchIssueStatuses, fetchScheduleConfig } from "./fetch.ts";

/** The timer of a paused or removed schedule still fires, and does nothing. */
export const tickEffect = repositoryEffect<"tick">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  async run(job, { id: name }) {
    const schedule = findSchedule(job.document?.scheduling, name);
    if (schedule?.next === undefined) return;
    const issueStatuses = await fetchIssueStatuses(job, schedule);
    const config = await fetchScheduleConfig(job);
    await job.dispatch({ type: "ticked", ...config, name, due: schedule.next, issueStatuses });
  },
  // A tick that is given up still sets the next timer.
  async giveUp(job, error, { id: name }) {
    const due = findSchedule(job.document?.scheduling, name)?.next;
    const reason = failure("ask GitHub", errorMessage(error));
    if (due !== undefined) await job.dispatch({ type: "tick-failed", name, due, reason });
  },
});
