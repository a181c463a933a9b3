import { fetchChecks } from "../../github/ci.ts";
import type { Repository } from "../../github/repository.ts";
import { judgeChecks } from "../../threads/repository/head-checks.ts";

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
