import { ignoreStatus } from "./errors.ts";
import type { Repository } from "./repository.ts";

/** The changes of branches since then, oldest first. An older Enterprise Server lists none. */
export async function fetchPushesSince({ octokit, repoParams }: Repository, since: number) {
  const query = { ...repoParams, per_page: 100 };
  const pages = octokit.paginate(octokit.rest.repos.listActivities, query, ({ data }, done) => {
    const recent = data
      .map(({ id, ref, timestamp, actor }) => ({ id: String(id), ref, at: Date.parse(timestamp), actor }))
      .filter(({ at }) => at >= since);
    if (recent.length < data.length) done();
    return recent;
  });
  return ((await ignoreStatus([404], pages)) ?? []).toReversed();
}

/** The branches that moved after a comment was written, which a poll finds only later. Times have whole seconds. */
export async function fetchBranchesPushedAfter(repository: Repository, writtenAt: number | undefined) {
  const pushes = writtenAt === undefined ? [] : await fetchPushesSince(repository, writtenAt + 1000);
  return new Set<string | undefined>(pushes.map(({ ref }) => ref.replace(/^refs\/heads\//, "")));
}
