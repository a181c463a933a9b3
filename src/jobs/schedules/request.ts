import type { EffectOf } from "../../threads/model/effects.ts";
import { scheduleMeant } from "../../threads/repository/schedules/requests.ts";
import type { Job } from "../job.ts";
import { glanceAtIssues, readConfig } from "./fetch.ts";
import { issueEffect, explainFailure } from "../effect.ts";

/** Takes `/schedule` to the repository's document, which answers it. */
async function requestSchedule(job: Job, effect: EffectOf<"schedule-request">): Promise<void> {
  const issue = job.issue.key.number;
  const read = await readConfig(job);
  const document = await job.dispatchToRepository({ type: "schedules-read", ...read });
  const timetable = document?.scheduling;
  const glances =
    effect.verb === "run" ? await glanceAtIssues(job, scheduleMeant(timetable, effect.name)) : [];
  await job.dispatchToRepository(
    { type: "schedule-asked", ...read, request: { ...effect, issue }, glances },
    `schedule-${issue}-${effect.id}-${effect.at}`,
  );
}

export const scheduleRequestEffect = issueEffect<"schedule-request">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "wait",
  run: requestSchedule,
  giveUp: (job, error, { place }) =>
    job.dispatch({ type: "said", place, body: explainFailure(error, "read the schedules") }),
});
