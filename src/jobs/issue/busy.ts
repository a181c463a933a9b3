import type { IssueJob } from "../job.ts";

const BUSY_ISSUES = 10;
const HOUR = 3_600_000;

/** A repository is busy while many issues are at work, or have changed within the hour. Its statuses are then brief. */
export async function isRepositoryBusy({ engine, issue }: IssueJob): Promise<boolean> {
  return (await engine.dashboard.countActive(issue.key.repo, (await engine.now()) - HOUR)) >= BUSY_ISSUES;
}
