// What the checks on a PR's head mean for its place in the queue.

import { TOGETHER_CHECK_NAME } from "../../wording/repository/batch.ts";
import { CHECK_STOPS, CHECK_WAITS } from "../../wording/repository/landing-checks.ts";
import type { Entry, Wait } from "./documents.ts";
import { type HeadCheck, isSameCheck, judgeChecks, listUnmetChecks } from "./head-checks.ts";

/** CI shows on a commit only some time after its push. */
export const CI_START_MS = 30_000;

export interface CheckFacts {
  /** The checks that count, each with the same checks on the base. */
  compared: (HeadCheck & { onBase: HeadCheck[] })[];
  /** All results, as branch protection sees them. */
  all: (HeadCheck & { isOwn: boolean; endedAt?: number })[];
  required: { name: string; isOwn: boolean }[];
  /** Coppice made the head, and some CI that ran on an earlier one has not started on it. */
  isStarting: boolean;
}

export interface CheckSituation {
  base: string;
  head: string;
  /** When the queue first saw that head. */
  since: number;
  /** GitHub does not ask for the base's checks, because the PR is still stacked, or lands inside another one. */
  isStacked: boolean;
  now: number;
  deadline: number;
}

type Verdict = { waits: Wait[] } | { why: string };

/** Once nothing runs, required checks that have not passed have until the deadline to change. */
function judgeRequired(
  entry: Entry,
  facts: CheckFacts,
  situation: CheckSituation,
  blocking: string[],
): Verdict {
  const { number, despite, joinedAt, asOne } = entry;
  const { base, since, isStacked, now, deadline } = situation;
  // The queue writes `coppice / together` itself, just before the merge.
  const required = facts.required.filter(({ name }) => name !== TOGETHER_CHECK_NAME);
  const isOwn = (name: string) => required.some((one) => one.name === name && one.isOwn);
  const unmet = listUnmetChecks(
    facts.all,
    required.map(({ name }) => name),
  ).filter(({ name, state }) =>
    asOne || (isStacked && isOwn(name)) ? blocking.includes(name) : !isStacked || state !== "missing",
  );
  if (unmet.length === 0) return { waits: [] };

  const text = CHECK_WAITS.checks(number, unmet);
  // Its thread is about to verify the head that the queue has pushed.
  if (entry.update && unmet.some(({ name, state }) => isOwn(name) && state === "missing"))
    return { waits: [{ on: "coppice", text }] };
  const ci = facts.all.filter((check) => !check.isOwn);
  const stuck = unmet.filter(({ name }) => !isOwn(name));
  const isOverridden = (name: string) => despite.some((other) => isSameCheck(other, name));
  if (stuck.length === 0 || ci.some(({ name, state }) => state === "running" && !isOverridden(name)))
    return { waits: [{ on: "ci", text }] };
  const isMissing = stuck.some(({ state }) => state === "missing");
  const ends = ci.map(({ startedAt, endedAt = startedAt }) => endedAt);
  const until = Math.max(isMissing ? since : joinedAt, ...ends) + deadline;
  const reported = ci.map(({ name }) => name);
  if (until <= now) return { why: CHECK_STOPS.requiredOverdue(number, base, stuck, reported) };
  return { waits: [{ on: stuck.every(({ state }) => state === "missing") ? "ci" : "people", text, until }] };
}

/** A failed check makes a PR leave, unless GitHub requires the check or an approval queued the PR: then it may yet pass. */
export function judgeHeadChecks(
  entry: Entry,
  facts: CheckFacts,
  situation: CheckSituation,
): Verdict & { excused: string[] } {
  const { number, despite, command, joinedAt } = entry;
  const { base, head, since, now, deadline } = situation;
  const { excused, ...judged } = judgeChecks(facts.compared, despite);
  const isOptional = (name: string) => !facts.required.some((one) => one.name === name);
  const failed = judged.failed.filter(isOptional);
  if (failed.length > 0 && command)
    return { excused, why: CHECK_STOPS.checksFail(number, failed, base, command) };

  const running = judged.running.filter(({ name }) => isOptional(name));
  const names = [...new Set(running.map(({ name }) => name))];
  const until = Math.max(joinedAt, ...running.map(({ startedAt }) => startedAt)) + deadline;
  if (names.length > 0 && until <= now)
    return { excused, why: CHECK_STOPS.checksOverdue(number, names, command ?? "/land") };

  const blocking = [...judged.failed, ...judged.running.map(({ name }) => name)];
  const required = judgeRequired(entry, facts, situation, blocking);
  if ("why" in required) return { excused, ...required };
  const { waits } = required;
  if (failed.length > 0) waits.push({ on: "people", text: CHECK_WAITS.failed(number, failed) });
  const topic = `checks of ${head}`;
  if (names.length > 0)
    waits.push({ on: "ci", topic, text: CHECK_WAITS.running(number, names, until), until });
  if (waits.length === 0 && facts.isStarting && now < since + CI_START_MS)
    waits.push({ on: "ci", topic, text: CHECK_WAITS.start(number), until: since + CI_START_MS });
  return { excused, waits };
}
