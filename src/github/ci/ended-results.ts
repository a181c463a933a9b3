import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { fetchStatuses } from "./results.ts";

/** Identifies each result of CI that a commit has so far, so that a new one can be noticed. */
export async function fetchEndedResults(repository: Repository, ref: string) {
  const { octokit, repoParams, app } = repository;
  const query = { ...repoParams, ref, per_page: 100 };
  const runs =
    (await ignoreStatus([404, 422], octokit.paginate(octokit.rest.checks.listForRef, query))) ?? [];
  const statuses = (await ignoreStatus([403, 404, 422], fetchStatuses(repository, ref))) ?? [];
  return [
    ...runs
      .filter((run) => run.conclusion && run.app?.id !== app.id)
      .map((run) => `${run.id} ${run.conclusion}`),
    ...statuses.filter(({ state }) => state !== "running").map(({ id }) => String(id)),
  ].toSorted();
}
