import { ignoreStatus } from "./errors.ts";
import type { Repository } from "./repository.ts";

/** The newest hundred changes of branches since then, oldest first. An older Enterprise Server lists none. */
export async function fetchPushesSince({ octokit, repoParams }: Repository, since: number) {
  const reply = await ignoreStatus(
    [404],
    octokit.rest.repos.listActivities({ ...repoParams, per_page: 100 }),
  );
  return (reply?.data ?? [])
    .map(({ id, ref, timestamp, actor }) => ({ id: String(id), ref, at: Date.parse(timestamp), actor }))
    .filter(({ at }) => at >= since)
    .toReversed();
}
