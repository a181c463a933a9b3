import { z } from "zod";
import { fetchIssue } from "../../github/issues/issues.ts";
import { fetchSchedules } from "../../github/config/schedules.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { findSchedule } from "../../threads/repository/schedules/documents.ts";
import { readIssueStatuses } from "../../threads/repository/schedules/issue-status.ts";
import { whyNotRun } from "../../threads/repository/schedules/requests.ts";
import { cut } from "../../text/cut.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import {
  formatSchedules,
  NO_LOOPS,
  noSuchSchedule,
  RUN_ACCEPTED,
} from "../../threads/wording/repository/schedules.ts";
import { type Caller, defineTool, nonEmptyText } from "./tool.ts";

const MAX_TASK_LENGTH = 1000;

async function readSchedules({ engine, issue: { key } }: Caller) {
  return (await engine.repositories.read({ repo: key.repo, number: REPOSITORY }))?.scheduling;
}

export const listSchedules = defineTool({
  name: "list_schedules",
  description: "List the repository's schedules: each one's cron, next tick, state, last issue and task.",
  input: z.strictObject({}),
  async call(_input, caller) {
    const stored = await readSchedules(caller);
    if (!stored?.schedules.length) return { reply: formatSchedules(stored) };
    const { schedules = [] } = await fetchSchedules(await caller.repository());
    const tasks = schedules.map(({ name, task }) => `The task of ${name}:\n${cut(task, MAX_TASK_LENGTH)}`);
    return { reply: paragraphs(formatSchedules(stored), ...tasks) };
  },
});

export const runSchedule = defineTool({
  name: "run_schedule",
  description:
    "Run one of the repository's schedules now. It opens an issue, on which another agent works; you do not wait for it.",
  needsDelegation: true,
  input: z.strictObject({ name: nonEmptyText(100).describe("As list_schedules shows it") }),
  async call({ name }, caller) {
    const { engine, issue, thread, by } = caller;
    if (issue.schedule !== undefined) return { refusal: NO_LOOPS };
    const stored = await readSchedules(caller);
    if (stored?.problems) return { refusal: configMistakes(stored.problems) };
    const schedule = findSchedule(stored, name);
    if (!schedule) return { refusal: noSuchSchedule(stored, name) };

    // The repository's document decides. Checking here first sends a refusal to the agent, and not to the issue.
    const repository = await caller.repository();
    const statuses = await readIssueStatuses(schedule, (number) =>
      Promise.all([fetchIssue(repository, number), engine.store.read({ ...issue.key, number })]),
    );
    const refusal = whyNotRun(schedule, statuses, { byAgent: true });
    if (refusal !== undefined) return { refusal };
    await caller.dispatch(issue.key, { type: "schedule-wanted", thread: thread.id, by, name });
    return { reply: RUN_ACCEPTED };
  },
});
