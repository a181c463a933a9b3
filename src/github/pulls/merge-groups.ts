import { ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";

/** Whether the installation lets the App hear of the commits of GitHub's merge queue. */
export const answersMergeGroups = async (repository: Repository) =>
  (await repository.fetchPermissions?.())?.merge_queues !== undefined;

/** A merge group's branch names its base, and the last of its PRs. Undefined for any other branch. */
export function parseGroupBranch(branch: string) {
  const [, base, number] = /^gh-readonly-queue\/(.+)\/pr-(\d+)-[0-9a-f]+$/.exec(branch) ?? [];
  return base === undefined ? undefined : { base, number: Number(number) };
}

/** The groups of all of the repository's merge queues. Each has a branch for as long as it lasts. */
export async function fetchMergeGroups({ octokit, repoParams }: Repository) {
  const request = octokit.rest.git.listMatchingRefs({ ...repoParams, ref: "heads/gh-readonly-queue/" });
  // An empty repository gives 409.
  return ((await ignoreStatus([409], request))?.data ?? []).flatMap(({ ref, object }) => {
    const named = parseGroupBranch(ref.slice("refs/heads/".length));
    return named ? { ...named, commit: object.sha } : [];
  });
}
