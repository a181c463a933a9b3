import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

/** Identifies each result of CI that a commit has so far, so that a new one can be noticed. */
export async function fetchEndedResults({ octokit, repoParams, app }: Repository, ref: string) {
  const query = { ...repoParams, ref, per_page: 100 };
  const runs =
    (await ignoreStatus([404, 422], octokit.paginate(octokit.rest.checks.listForRef, query))) ?? [];
  const combined = await ignoreStatus([403, 404, 422], octokit.rest.repos.getCombinedStatusForRef(query));
  return [
    ...runs
      .filter((run) => run.conclusion && run.app?.id !== app.id)
      .map((run) => `${run.id} ${run.conclusion}`),
    ...(combined?.data.statuses ?? []).filter(({ state }) => state !== "pending").map(({ id }) => String(id)),
  ].toSorted();
}
