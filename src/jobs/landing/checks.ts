import { duration } from "../../config/schema/units.ts";
import { fetchChecks, fetchRequiredChecks } from "../../github/ci.ts";
import type { Repository } from "../../github/repository.ts";
import { judgeChecks } from "../../threads/repository/head-checks.ts";
import { CHECK_STOPS, CHECK_WAITS } from "../../threads/wording/repository/landing-checks.ts";
import { NeedsHumanError } from "../job.ts";
import type { LandingAttempt, LandingPull, Wait } from "./landing-attempt.ts";

/**
 * Compares the checks on a PR's head with those on the commit `base`. If Coppice's own merges have moved the head on
 * from `asked`, a check that has not reported on the new head keeps its state from `asked`.
 */
export async function fetchCheckSummary(
  repository: Repository,
  { head, asked = head, base, despite }: { head: string; asked?: string; base: string; despite: string[] },
) {
  const { checks: present, passed } = await fetchChecks(repository, head);
  const earlier = asked === head ? [] : (await fetchChecks(repository, asked)).checks;
  const checks = [
    ...present,
    ...earlier.filter(({ name, state }) => state !== "passed" && !present.some((one) => one.name === name)),
  ];
  const onBase = checks.some(({ state }) => state === "failed" || state === "stopped")
    ? (await fetchChecks(repository, base)).checks
    : [];
  const names = checks.map(({ name }) => name);
  return { ...judgeChecks(checks, onBase, despite), names, passed };
}

/**
 * The checks to wait for on a PR's head. `withMissing` adds required checks that have not reported. A failed check
 * stops the landing, unless GitHub requires it: then the landing waits for it to pass.
 */
export async function fetchCheckWaits(
  { job, repo, landing, settings }: LandingAttempt,
  { number, head, entry }: LandingPull,
  { withMissing = false } = {},
): Promise<Wait[]> {
  const { repository } = repo;
  const { base, despite, command, startedAt, tip, firstTip = tip } = landing;
  const judged = await fetchCheckSummary(repository, { head, asked: entry.head, base: firstTip, despite });
  entry.excused = judged.excused;
  const required = await fetchRequiredChecks(repository, base);
  const failed = judged.failed.filter((name) => !required.includes(name));
  if (failed.length > 0) throw new NeedsHumanError(CHECK_STOPS.checksFail(number, failed, base, command));

  const running = judged.running.filter(({ name }) => !required.includes(name));
  const names = [...new Set(running.map(({ name }) => name))];
  const since = Math.max(startedAt, ...running.map((check) => check.startedAt));
  const until = since + duration.parse(settings.config.together.deadline);
  if (names.length > 0 && until <= (await job.engine.now()))
    throw new NeedsHumanError(CHECK_STOPS.checksOverdue(number, names, command));

  const missing = withMissing ? required.filter((name) => !judged.passed.includes(name)) : [];
  const notPassed = [...missing, ...judged.failed, ...judged.running.map(({ name }) => name)];
  const wanted = required.filter((name) => notPassed.includes(name));
  return [
    ...(wanted.length > 0 ? [CHECK_WAITS.checks(number, wanted)] : []),
    ...(names.length > 0
      ? [{ topic: `checks of ${head}`, text: CHECK_WAITS.running(number, names, until), until }]
      : []),
  ];
}
