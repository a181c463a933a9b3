import { fetchSchedules } from "../../github/config/schedules.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import type { Schedule } from "../../threads/repository/schedules/documents.ts";
import { type IssueStatus, readIssueStatuses } from "../../threads/repository/schedules/issue-status.ts";
import type { Job } from "../job.ts";

export async function fetchScheduleConfig(job: Job) {
  const repository = await job.repository();
  const readAt = await job.engine.now();
  const { schedules = [], digest } = (await job.readRepository())?.scheduling ?? {};
  const hadTimers = schedules.length > 0 || digest !== undefined;
  return { readAt, reading: await fetchSchedules(repository, { hadTimers }) };
}

export async function fetchIssueStatuses(job: Job, schedule: Schedule | undefined): Promise<IssueStatus[]> {
  const repository = await job.repository();
  const { repo } = job.claim.key;
  return readIssueStatuses(schedule, (number) =>
    Promise.all([fetchIssue(repository, number), job.engine.store.read({ repo, number })]),
  );
}
