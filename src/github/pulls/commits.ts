import type { Repository } from "../repository.ts";

/** The commits of a PR. GitHub lists 250 at most. */
export async function listCommits({ octokit, repoParams }: Repository, pull: number) {
  const query = { ...repoParams, pull_number: pull, per_page: 100 };
  const commits = await octokit.paginate(octokit.rest.pulls.listCommits, query);
  return commits.map(({ sha, commit }) => ({ sha, author: commit.author?.name }));
}
