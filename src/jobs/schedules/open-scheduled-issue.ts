import { parseAgentChoice } from "../../config/schema/harnesses.ts";
import { observeIssue, openIssueOnce } from "../../github/issues/issues.ts";
import { isWriter } from "../../github/people.ts";
import type { Repository } from "../../github/repository.ts";
import { errorMessage } from "../../text/errors.ts";
import { chooseHarness } from "../../threads/issue/harnesses.ts";
import type { Agent, Issue } from "../../threads/model/documents.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import type { Outcome } from "../../threads/model/outcomes.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import * as words from "../../threads/wording/repository/schedules.ts";
import { repositoryEffect } from "../effect.ts";
import type { RepositoryJob } from "../job.ts";

type ScheduledIssue = EffectOf<"open-scheduled-issue">;

/** Opens a schedule's issue, and starts its thread. Each step is safe to repeat. */
async function openScheduledIssue(job: RepositoryJob, effect: ScheduledIssue) {
  const { id, at, installation, schedule, config } = effect;
  const { name } = schedule;
  const repository = await job.repository();
  const askedBy = await findResponsiblePerson(repository, effect);
  const start = chooseAgent(effect, askedBy, await job.services.harnessNames());
  const problem = "problem" in start ? start.problem : undefined;
  const title = words.scheduledTitle(effect);
  const text = words.scheduledIssue(effect, askedBy, problem);
  const number = await openIssueOnce(repository, { topic: `schedule ${id}`, title, text, since: at });

  let issue: Issue | undefined;
  if ("agent" in start) {
    const key = { repo: job.claim.key.repo, number };
    const observed = await observeIssue(repository, number, [], await job.engine.now());
    issue = await job.dispatchTo(key, {
      type: "work-requested",
      issueContext: { key, installation, isPull: false, config, observed },
      ...start,
      task: { title, body: schedule.task },
      text: words.scheduledRequest(name),
      schedule: name,
    });
  }
  await job.dispatch({ type: "scheduled-issue-opened", name, id, issue: number, askedBy, problem });
  const follows = issue && {
    ...issue.key,
    threads: issue.threads.map((one) => one.id),
    until: "started" as const,
  };
  await tellAsker(job, effect, words.openedOnRequest(effect, number, problem), follows);
}

/** The person to notify when the thread needs one. The agent acts with their rights, so they must be a writer. */
async function findResponsiblePerson(repository: Repository, { asked, schedule, owner }: ScheduledIssue) {
  const candidates = [
    asked?.operator ? undefined : asked?.by,
    schedule.notify,
    owner,
    repository.repoParams.owner,
  ];
  for (const login of new Set(candidates)) {
    if (login !== undefined && (await isWriter(repository, login))) return login;
  }
  return undefined;
}

function chooseAgent(
  { schedule, config }: ScheduledIssue,
  by: string | undefined,
  harnessNames: string[],
): { by: string; agent: Agent } | { problem: string } {
  if (by === undefined) return { problem: words.NOBODY_TO_TELL };
  const wanted = schedule.harness === undefined ? undefined : parseAgentChoice(schedule.harness);
  const choice = chooseHarness(wanted?.harness ?? config.harness, harnessNames);
  return "problem" in choice ? choice : { by, agent: { ...wanted, ...choice } };
}

/** Without `follows`, no thread was started. */
async function tellAsker(
  job: RepositoryJob,
  { id, asked }: ScheduledIssue,
  body: string,
  follows?: Outcome["follows"],
) {
  const press = asked?.replyTo.press;
  if (press)
    await job.engine.presses.update(press, { result: follows ? "done" : "failed", text: body, follows });
  if (!asked || asked.issue === REPOSITORY) return;
  const key = { repo: job.claim.key.repo, number: asked.issue };
  await job.dispatchTo(
    key,
    { type: "notice-requested", replyTo: asked.replyTo, body, isUrgent: asked.agent === undefined },
    `schedule-${id}`,
  );
}

/** It needs no git, but runs on a worker because it must pick an available harness. */
export const openScheduledIssueEffect = repositoryEffect<"open-scheduled-issue">({
  key: ({ id }) => id,
  queue: "pushes",
  priority: "normal",
  tries: 24,
  withoutAccess: "wait",
  run: (job, _worker, effect) => openScheduledIssue(job, effect),
  async giveUp(job, error, effect) {
    const { name } = effect.schedule;
    const reason = words.failure("open its issue", errorMessage(error));
    await job.dispatch({ type: "scheduled-issue-failed", name, id: effect.id, reason });
    await tellAsker(job, effect, `Schedule \`${name}\` was not run. ${reason}`);
  },
});
