import { errorMessage } from "../../text/errors.ts";
import { DIGEST, findSchedule, findTimer } from "../../threads/repository/schedules/documents.ts";
import { failure } from "../../threads/wording/repository/schedules.ts";
import { repositoryEffect } from "../effect.ts";
import { fetchIssueStatuses, fetchScheduleConfig } from "./fetch.ts";

/** The timer of a paused or removed schedule or digest still fires, and does nothing. */
export const tickEffect = repositoryEffect<"tick">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "run",
  async run(job, { id: name }) {
    const scheduling = job.document?.scheduling;
    const due = findTimer(scheduling, name)?.next;
    if (due === undefined) return;
    const issueStatuses = await fetchIssueStatuses(job, findSchedule(scheduling, name));
    const config = await fetchScheduleConfig(job);
    const mark = name === DIGEST ? await job.engine.digests.readMark(job.claim.key.repo) : undefined;
    await job.dispatch({ type: "ticked", ...config, name, due, issueStatuses, mark });
  },
  // A tick that is given up still sets the next timer.
  async giveUp(job, error, { id: name }) {
    const due = findTimer(job.document?.scheduling, name)?.next;
    const reason = failure("ask GitHub", errorMessage(error));
    if (due !== undefined) await job.dispatch({ type: "tick-failed", name, due, reason });
  },
});
