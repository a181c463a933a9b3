import { formatLocalTime } from "../../../config/schema/cron.ts";
import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { didYouMean } from "../../../text/nearest.ts";
import { firstLine } from "../../../text/words.ts";
import type { EffectOf } from "../../model/effects.ts";
import type { Schedule, Scheduling } from "../../repository/schedules/documents.ts";
import { codeList, paragraphs, table } from "../format.ts";
import { configMistakes, quoted } from "../notices.ts";
import { toTitle } from "../pull.ts";

type OpenIssueEffect = EffectOf<"open-scheduled-issue">;

const NO_SCHEDULES =
  "This repository has no schedules. Add one under `schedules:` in its own config file (`.github/coppice.yml`) on the default branch, with a name, a `cron` and a `task`.";
const WAITING = "Schedules wait until that is done. One that has missed its time then runs once.";
export const CHANGED_MEANWHILE = "The config changed just now, so nothing was run. Ask again.";
export const NO_LOOPS =
  "A schedule opened this issue, so its agents cannot run one: that could go on for ever.";
export const RUN_ACCEPTED =
  "Asked for. The result is posted on your issue, and list_schedules shows the new issue once it is open.";

const numbers = (issues: number[]) => issues.map((issue) => `#${issue}`).join(", ");
const formatNextTick = ({ next, timezone }: Schedule) =>
  next === undefined ? "none" : formatLocalTime(next, timezone);
const nextTickSentence = (schedule: Schedule) =>
  `Its next run is at ${formatNextTick(schedule)} ${schedule.timezone}.`;

export function describeScheduleState(
  { paused: pause, missed, last }: Schedule,
  { problems }: Scheduling,
): string {
  if (pause) return pause.by ? `paused by ${escapeInline(pause.by)}` : `paused itself: ${pause.why}`;
  if (problems) return "waits for the config to be fixed";
  if (missed) return `active; it last opened no issue: ${missed}`;
  return last?.problem ? `active, but nothing was started on #${last.issue}. ${last.problem}` : "active";
}

export function formatSchedules(scheduling: Scheduling | undefined): string {
  if (!scheduling?.schedules.length) return NO_SCHEDULES;
  const rows = scheduling.schedules.map((schedule) => [
    code(schedule.name),
    code(schedule.cron),
    schedule.timezone,
    formatNextTick(schedule),
    describeScheduleState(schedule, scheduling),
    schedule.last ? `#${schedule.last.issue}` : "none",
  ]);
  return paragraphs(
    table(["Schedule", "Cron", "Time zone", "Next run", "State", "Last issue"], rows),
    scheduling.problems && paragraphs(configMistakes(scheduling.problems), WAITING),
  );
}

export function noSuchSchedule(scheduling: Scheduling | undefined, name: string, prefix = ""): string {
  const names = scheduling?.schedules.map((schedule) => schedule.name) ?? [];
  if (names.length === 0) return NO_SCHEDULES;
  const advice = didYouMean(name, names, prefix) ?? `The schedules are ${codeList(names)}.`;
  return `There is no schedule ${code(name)}. ${advice}`;
}

export function whichSchedule(scheduling: Scheduling, verb: string, name: string | undefined): string {
  if (name !== undefined) return noSuchSchedule(scheduling, name, `/schedule ${verb} `);
  const names = scheduling.schedules.map((schedule) => schedule.name);
  if (names[0] === undefined) return NO_SCHEDULES;
  return `This could mean ${codeList(names)}. Name one, as in \`/schedule ${verb} ${names[0]}\`.`;
}

export const paused = ({ name }: Schedule) =>
  `Schedule \`${name}\` is paused; a thread that it has started goes on. \`/schedule resume ${name}\` continues it.`;
export const alreadyPaused = ({ name }: Schedule) =>
  `Schedule \`${name}\` is paused already. \`/schedule resume ${name}\` continues it.`;
export const notPaused = (schedule: Schedule) =>
  `Schedule \`${schedule.name}\` is not paused. ${nextTickSentence(schedule)}`;
export const resumed = (schedule: Schedule, { problems }: Scheduling) =>
  paragraphs(
    `Schedule \`${schedule.name}\` is resumed. ${nextTickSentence(schedule)}`,
    problems && paragraphs(configMistakes(problems), WAITING),
  );
export const commandSuperseded = ({ name, paused: pause }: Schedule) =>
  `A later command has overtaken this one, and schedule \`${name}\` stays ${pause ? "paused" : "active"}.`;

export const stillBusy = ({ opening, last }: Schedule) =>
  opening === undefined && last
    ? `the work on #${last.issue} had not ended`
    : "an issue was being opened for it";
export const issuesUnattended = (issues: number[]) => `its issues ${numbers(issues)} are open and unattended`;
export const keptFailing = (times: number, reason: string) => `${times} attempts in a row failed (${reason})`;
export const failure = (doing: string, error: string) =>
  `Coppice could not ${doing}: ${code(error.slice(0, 200))}`;

export const notWhileBusy = ({ name, opening, last }: Schedule) =>
  opening === undefined && last
    ? `Schedule \`${name}\` was not run, because the work on #${last.issue} has not ended. Ask again when it has; \`/stop\` there ends it.`
    : `Schedule \`${name}\` was not run again, because an issue is being opened for it just now.`;
export const notWhilePaused = ({ name }: Schedule) =>
  `Schedule \`${name}\` is paused, so only a person can run it.`;
export const notWhileUnattended = ({ name }: Schedule, issues: number[]) =>
  `Only a person can run schedule \`${name}\` while ${issuesUnattended(issues)}.`;

// The texts below are posted without an issue's config, so they use the `/coppice` form, which always works.

export function pausedItself({ name, last, owner }: Schedule, why: string): string {
  const person = last?.askedBy ?? owner;
  return paragraphs(
    `${person ? `@${person} ` : ""}Schedule \`${name}\` has paused itself, because ${why}.`,
    `\`/coppice schedule resume ${name}\` continues it.`,
  );
}

export const ALARM_TITLE = "Schedules wait for mistakes in the config to be fixed";
export const formatAlarm = (tell: string[], problems: string[]) =>
  paragraphs(
    [...tell.map((login) => `@${login}`), configMistakes(problems)].join(" "),
    `${WAITING} The same holds for the digest, if the config has one. This issue closes by itself.`,
  );

export function scheduledTitle({ schedule: { title, task, timezone }, at }: OpenIssueEffect): string {
  const subject = toTitle(title ?? firstLine(task), title ? 200 : 80).replace(/\.$/, "");
  return `${subject} (${formatLocalTime(at, timezone).slice(0, 10)})`;
}

export const NOBODY_TO_TELL =
  "Coppice knows no one with write access to tell if the work needs a person. Name one as the schedule's `notify`.";

/** It mentions someone only if nothing was started, since no later comment would notify them. */
export function scheduledIssue({ schedule, asked }: OpenIssueEffect, askedBy?: string, problem?: string) {
  const { name, cron, timezone, task, notify } = schedule;
  const asker = asked?.agent ? `the agent of thread \`${asked.agent}\`` : asked && escapeInline(asked.by);
  const cause = asked
    ? `run by ${asker} ${asked.replyTo.number > 0 ? `in #${asked.replyTo.number}` : "from the dashboard"}`
    : `which runs at ${code(cron)} in ${timezone}`;
  return paragraphs(
    quoted(task),
    `From the schedule \`${name}\` in this repository's config, ${cause}.`,
    !asked &&
      notify !== undefined &&
      notify !== askedBy &&
      `Its \`notify\`, ${code(notify)}, has no write access here.`,
    problem === undefined
      ? `If the work needs a person, ${escapeInline(askedBy ?? "")} is told.`
      : `${askedBy ? `@${askedBy} ` : ""}Nothing was started. ${problem} \`/coppice agent <text>\` starts an agent here.`,
  );
}

export const scheduledRequest = (name: string) =>
  `This is the recurring task \`${name}\`. Do it for the repository as it is now.`;

export function openedOnRequest({ schedule, asked }: OpenIssueEffect, issue: number, problem?: string) {
  const lead = asked?.agent ? `At the request of thread \`${asked.agent}\`, opened` : "Opened";
  const outcome = problem === undefined ? "An agent starts there." : `Nothing was started. ${problem}`;
  return `${lead} #${issue} for schedule \`${schedule.name}\`. ${outcome}`;
}
