import { duration } from "../../config/schema/units.ts";
import { fetchChecks, fetchRequirements, isOwnCheck, toNames } from "../../github/ci/checks.ts";
import { type CheckResult, listSameChecks, passes, renameForeignPasses } from "../../github/ci/rules.ts";
import type { Repository } from "../../github/repository.ts";
import { isSameCheck, judgeChecks, listUnmetChecks } from "../../threads/repository/head-checks.ts";
import type { AbsentResult } from "../../threads/wording/missing-checks.ts";
import { CHECK_STOPS, CHECK_WAITS } from "../../threads/wording/repository/landing-checks.ts";
import { NeedsHumanError } from "../job.ts";
import type { LandingAttempt, LandingPull, Wait } from "./landing-attempt.ts";

/** CI shows on a commit only some time after its push. */
const CI_START_MS = 30_000;

/** Of Coppice's own checks only a failure counts, and never that of `together`, which the landing writes. */
const counts = ({ name, state, isDuplicate }: CheckResult) =>
  !isDuplicate && (!isOwnCheck(name) || (state === "failed" && name !== "coppice / together"));

/**
 * Compares the checks on a PR's head with those on the commit `base`. If Coppice's own merges have moved the head on
 * from `asked`, a check that has not reported on the new head keeps its state from `asked`.
 */
export async function fetchCheckSummary(
  repository: Repository,
  { head, asked = head, base, despite }: { head: string; asked?: string; base: string; despite: string[] },
) {
  const present = await fetchChecks(repository, head);
  const earlier = asked === head ? [] : await fetchChecks(repository, asked);
  const isReplaced = ({ name, source, isJob, isWorkflow }: CheckResult) =>
    present.some((one) => one.name === name || ((isJob ?? isWorkflow) && one.source === source));
  const all = [...present, ...earlier.filter((check) => !passes(check) && !isReplaced(check))];
  const checks = all.filter(counts);
  const onBase = checks.some(({ state }) => state === "failed" || state === "stopped")
    ? (await fetchChecks(repository, base)).filter(counts)
    : [];
  const compared = checks.map((check) => ({ ...check, onBase: listSameChecks(check, checks, onBase) }));
  return { ...judgeChecks(compared, despite), names: checks.map(({ name }) => name), all, present };
}

/** When the landing first waited for this head's missing checks. A head that Coppice has updated gets the full time. */
async function saveFirstWait(attempt: LandingAttempt, { head, entry }: LandingPull) {
  if (entry.watched?.head !== head) {
    entry.watched = { head, since: await attempt.job.engine.now() };
    await attempt.save();
  }
  return entry.watched.since;
}

/** Gives a head that Coppice has made time to get the CI that the set's first head, or its own earlier one, has. */
async function waitForCiToStart(
  attempt: LandingAttempt,
  pull: LandingPull,
  present: CheckResult[],
): Promise<Wait[]> {
  const { job, repo, landing } = attempt;
  const { number, head, entry } = pull;
  if (landing.pulls.some((asked) => asked.head === head)) return [];
  const until = (await saveFirstWait(attempt, pull)) + CI_START_MS;
  if (until <= (await job.engine.now())) return [];
  const listProviders = (results: CheckResult[]) =>
    results.flatMap(({ name, source, isJob, isWorkflow }) =>
      isOwnCheck(name) ? [] : (isJob ?? isWorkflow) ? "Actions" : source,
    );
  const started = listProviders(present);
  for (const commit of new Set([entry.head, landing.pulls[0]?.head ?? entry.head])) {
    const expected = listProviders(await fetchChecks(repo.repository, commit));
    if (expected.some((provider) => !started.includes(provider)))
      return [{ topic: `checks of ${head}`, text: CHECK_WAITS.start(number), until }];
  }
  return [];
}

/** Waits for required checks that have not passed. Once nothing runs, they have until the deadline to change. */
async function waitForRequired(
  attempt: LandingAttempt,
  pull: LandingPull,
  unmet: AbsentResult[],
  all: CheckResult[],
): Promise<Wait[]> {
  if (unmet.length === 0) return [];
  const { job, landing, settings } = attempt;
  const text = CHECK_WAITS.checks(pull.number, unmet);
  const ci = all.filter(({ name }) => !isOwnCheck(name));
  const stuck = unmet.filter(({ name }) => !isOwnCheck(name));
  const isOverridden = (name: string) => landing.despite.some((other) => isSameCheck(other, name));
  if (stuck.length === 0 || ci.some(({ name, state }) => state === "running" && !isOverridden(name)))
    return [text];

  const isMissing = stuck.some(({ state }) => state === "missing");
  const since = Math.max(
    isMissing ? await saveFirstWait(attempt, pull) : landing.startedAt,
    ...ci.map(({ startedAt, endedAt = startedAt }) => endedAt),
  );
  const until = since + duration.parse(settings.config.together.deadline);
  if (until > (await job.engine.now())) return [{ topic: text, text, until }];
  const reported = ci.map(({ name }) => name);
  throw new NeedsHumanError(CHECK_STOPS.requiredOverdue(pull.number, landing.base, stuck, reported));
}

/**
 * The checks to wait for on a PR's head. `withMissing` adds required checks that have not reported. A failed check
 * stops the landing, unless GitHub requires it: then the landing waits for it to pass.
 */
export async function fetchCheckWaits(
  attempt: LandingAttempt,
  pull: LandingPull,
  { withMissing = false } = {},
): Promise<Wait[]> {
  const { job, repo, landing, settings } = attempt;
  const { number, head, entry } = pull;
  const { repository } = repo;
  const { base, despite, command, startedAt, tip, firstTip = tip } = landing;
  const judged = await fetchCheckSummary(repository, { head, asked: entry.head, base: firstTip, despite });
  entry.excused = judged.excused;
  const requirements = await fetchRequirements(repository, base);
  const required = toNames(requirements);
  const all = renameForeignPasses(judged.all, requirements);
  const failed = judged.failed.filter((name) => !required.includes(name));
  if (failed.length > 0) throw new NeedsHumanError(CHECK_STOPS.checksFail(number, failed, base, command));

  const running = judged.running.filter(({ name }) => !required.includes(name));
  const names = toNames(running);
  const since = Math.max(startedAt, ...running.map((check) => check.startedAt));
  const until = since + duration.parse(settings.config.together.deadline);
  if (names.length > 0 && until <= (await job.engine.now()))
    throw new NeedsHumanError(CHECK_STOPS.checksOverdue(number, names, command));

  // GitHub never judges the members of an integration PR. It does judge a stacked PR, once its parents have merged.
  const blocks = ({ name, state }: AbsentResult) =>
    landing.asOne || isOwnCheck(name)
      ? judged.failed.includes(name) || judged.running.some((check) => check.name === name)
      : state !== "missing";
  const unmet = listUnmetChecks(all, required).filter((check) => withMissing || blocks(check));
  const waits = await waitForRequired(attempt, pull, unmet, all);
  if (names.length > 0)
    waits.push({ topic: `checks of ${head}`, text: CHECK_WAITS.running(number, names, until), until });
  return waits.length > 0 ? waits : waitForCiToStart(attempt, pull, judged.present);
}
