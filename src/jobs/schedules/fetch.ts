import { readIssue } from "../../github/issues/issues.ts";
import { readSchedules } from "../../github/config/schedules.ts";
import type { Schedule } from "../../threads/repository/schedules/documents.ts";
import { type Glance, glancesAt } from "../../threads/repository/schedules/issue-status.ts";
import type { Reading } from "../../threads/repository/schedules/inputs.ts";
import type { Errand } from "../job.ts";

export async function readConfig(job: Errand): Promise<{ readAt: number; reading: Reading }> {
  const repository = await job.repository();
  const readAt = await job.engine.now();
  return { readAt, reading: await readSchedules(repository) };
}

export async function glanceAtIssues(job: Errand, schedule: Schedule | undefined): Promise<Glance[]> {
  const repository = await job.repository();
  const { repo } = job.task.key;
  return glancesAt(schedule, (number) =>
    Promise.all([readIssue(repository, number), job.engine.store.read({ repo, number })]),
  );
}
