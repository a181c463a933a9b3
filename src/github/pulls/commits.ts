import type { Repository } from "../repository.ts";

/** The commits of a PR. GitHub lists 250 at most. */
export async function listCommits({ octokit, at }: Repository, pull: number) {
  const commits = await octokit.paginate(octokit.rest.pulls.listCommits, {
    ...at,
    pull_number: pull,
    per_page: 100,
  });
  return commits.map(({ sha, commit }) => ({ sha, author: commit.author?.name }));
}
