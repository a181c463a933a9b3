import type { Repository } from "./repository.ts";
import { ignoreStatus } from "./errors.ts";

/** The branch's tip before each of its last 30 force pushes. Undefined if this GitHub lacks the route. */
export async function fetchFormerTips({ octokit, repoParams }: Repository, branch: string) {
  const query = {
    ...repoParams,
    ref: `refs/heads/${branch}`,
    activity_type: "force_push",
    per_page: 30,
  } as const;
  const reply = await ignoreStatus([404], octokit.rest.repos.listActivities(query));
  return reply?.data.map(({ before }) => before);
}

/** Follows a rename. Undefined for a deleted branch. */
export async function fetchPresentName({ octokit, repoParams }: Repository, branch: string) {
  return (await ignoreStatus([404], octokit.rest.repos.getBranch({ ...repoParams, branch })))?.data.name;
}

export async function fetchBranchesUnder(
  { octokit, repoParams }: Repository,
  prefix: string,
): Promise<string[]> {
  const { data } = await octokit.rest.git.listMatchingRefs({ ...repoParams, ref: `heads/${prefix}` });
  return data.map(({ ref }) => ref.slice("refs/heads/".length));
}
