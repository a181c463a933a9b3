import { z } from "zod";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { fetchSchedules } from "../../github/config/schedules.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import { decideScheduleButton, REPOSITORY } from "../../threads/repository/decide.ts";
import { findSchedule } from "../../threads/repository/schedules/documents.ts";
import { readIssueStatuses } from "../../threads/repository/schedules/issue-status.ts";
import type { RequestContext } from "../context.ts";
import { explainIfRefused, requireWritable } from "./access.ts";
import { answerPress, applyPress, readForm } from "./answer.ts";

const formSchema = z.object({ verb: z.enum(["pause", "resume", "run"]), name: z.string().max(100) });

/** The config as it is now, and for a run, the state of the schedule's issues. */
async function fetchFreshState(
  { env: { engine, github } }: RequestContext,
  { id: repo, installation }: KnownRepository,
  { verb, name }: z.output<typeof formSchema>,
) {
  const repository = await github.repository({ installation, repo, signal: AbortSignal.timeout(60_000) });
  const readAt = await engine.now();
  const reading = await fetchSchedules(repository, { hadTimers: true });
  const { scheduling } = (await engine.repositories.read({ repo, number: REPOSITORY })) ?? {};
  const issueStatuses = await readIssueStatuses(
    verb === "run" ? findSchedule(scheduling, name) : undefined,
    (number) => Promise.all([fetchIssue(repository, number), engine.store.read({ repo, number })]),
  );
  return { installation, readAt, reading, issueStatuses };
}

export const switchSchedule = (c: RequestContext) =>
  answerPress(c, async (press) => {
    const { login } = c.var.viewer;
    const form = await readForm(c, formSchema);
    const repository = await requireWritable(c);
    const fresh = await fetchFreshState(c, repository, form).catch(explainIfRefused(c));
    const asker = login === undefined ? { by: "the operator", operator: true } : { by: login };
    const request = { ...asker, ...form, id: press, at: fresh.readAt };
    return applyPress(
      c.env.engine.repositories,
      { repo: repository.id, number: REPOSITORY },
      press,
      (stored, now) => decideScheduleButton(stored, { ...fresh, request }, now),
    );
  });
