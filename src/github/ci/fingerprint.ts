import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { fetchStatuses } from "./results.ts";

/** Identifies the CI of a commit so far, so that a check that starts or ends can be noticed. */
export async function fetchCiFingerprint(repository: Repository, ref: string) {
  const { octokit, repoParams, app } = repository;
  const query = { ...repoParams, ref, per_page: 100 };
  const runs =
    (await ignoreStatus([404, 422], octokit.paginate(octokit.rest.checks.listForRef, query))) ?? [];
  const statuses = (await ignoreStatus([403, 404, 422], fetchStatuses(repository, ref))) ?? [];
  return [
    ...runs.filter((run) => run.app?.id !== app.id).map((run) => `${run.id} ${run.conclusion}`),
    ...statuses.map(({ id }) => String(id)),
  ].toSorted();
}
