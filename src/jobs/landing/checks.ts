import { fetchChecks, isOwnCheck, toNames } from "../../github/ci/checks.ts";
import { type CheckResult, listSameChecks, passes, renameForeignPasses } from "../../github/ci/rules.ts";
import type { Repository } from "../../github/repository.ts";
import type { Entry, Queue } from "../../threads/repository/queue/documents.ts";
import { type CheckFacts, CI_START_MS } from "../../threads/repository/queue/judge-checks.ts";
import { getFirstSight } from "../../threads/repository/queue/judge-readiness.ts";
import { getComparedTip } from "../../threads/repository/queue/wakes.ts";
import { TOGETHER_CHECK_NAME } from "../../threads/wording/repository/batch.ts";
import type { LandingBase } from "./base.ts";

/** Of Coppice's own checks only a failure counts, and never that of `together`, which the queue writes. */
const counts = ({ name, state, isDuplicate }: CheckResult) =>
  !isDuplicate && (!isOwnCheck(name) || (state === "failed" && name !== TOGETHER_CHECK_NAME));

const listProviders = (results: CheckResult[]) =>
  results.flatMap(({ name, source, isJob, isWorkflow }) =>
    isOwnCheck(name) ? [] : (isJob ?? isWorkflow) ? "Actions" : source,
  );

const withOwner = <Check extends { name: string }>(check: Check) => ({
  ...check,
  isOwn: isOwnCheck(check.name),
});

/** The CI that a head made by Coppice should get: that of its earlier head, and of its round's first PR. */
async function fetchExpectedProviders(repository: Repository, queue: Queue, earlier: CheckResult[]) {
  const [first] = queue.round?.pulls ?? queue.integration?.members ?? [];
  return listProviders([...earlier, ...(first ? await fetchChecks(repository, first.head) : [])]);
}

/**
 * Compares the checks on a PR's head with those on the base. If Coppice's own merges have moved the head on, a check
 * that has not reported on the new head keeps its state from the head that was asked for.
 */
export async function fetchCheckFacts(
  base: LandingBase,
  queue: Queue,
  entry: Entry,
  { head, now }: { head: string; now: number },
): Promise<CheckFacts> {
  const { repository } = base.repo;
  const { required } = await base.fetchRules(entry.number);
  const present = await fetchChecks(repository, head);
  const earlier = entry.head === head ? [] : await fetchChecks(repository, entry.head);
  const isReplaced = ({ name, source, isJob, isWorkflow }: CheckResult) =>
    present.some((one) => one.name === name || ((isJob ?? isWorkflow) && one.source === source));
  const all = [...present, ...earlier.filter((check) => !passes(check) && !isReplaced(check))];
  const checks = all.filter(counts);
  const onBase = checks.some(({ state }) => state === "failed" || state === "stopped")
    ? (await fetchChecks(repository, getComparedTip(queue))).filter(counts)
    : [];

  const isOwnHead = entry.head !== head || entry.number === queue.integration?.pull?.number;
  const isNew = isOwnHead && now < getFirstSight(entry, head, now) + CI_START_MS;
  const expected = isNew ? await fetchExpectedProviders(repository, queue, earlier) : [];
  return {
    compared: checks.map((check) => ({ ...check, onBase: listSameChecks(check, checks, onBase) })),
    all: renameForeignPasses(all, required).map(withOwner),
    required: toNames(required).map((name) => withOwner({ name })),
    isStarting: expected.some((provider) => !listProviders(present).includes(provider)),
  };
}
