import type { Repository } from "./repository.ts";
import { hasStatus, ignoreStatus } from "./errors.ts";

/** The branch's tip before each of its last 30 force pushes. Undefined if this GitHub lacks the route. */
export async function fetchFormerTips({ octokit, repoParams }: Repository, branch: string) {
  const query = { ...repoParams, ref: `refs/heads/${branch}`, per_page: 30 };
  const request = octokit.rest.repos.listActivities({ ...query, activity_type: "force_push" });
  return (await ignoreStatus([404], request))?.data.map(({ before }) => before);
}

/** Follows a rename. Undefined for a deleted branch. */
export async function fetchBranch({ octokit, repoParams }: Repository, branch: string) {
  return (await ignoreStatus([404], octokit.rest.repos.getBranch({ ...repoParams, branch })))?.data;
}

export async function fetchBranchesUnder({ octokit, repoParams }: Repository, prefix: string) {
  const request = octokit.rest.git.listMatchingRefs({ ...repoParams, ref: `heads/${prefix}` });
  // An empty repository gives 409.
  const data = (await ignoreStatus([409], request))?.data ?? [];
  return data.map(({ ref }) => ref.slice("refs/heads/".length));
}

export async function fetchBranchRules({ octokit, repoParams }: Repository, branch: string) {
  const rules = octokit.paginate(octokit.rest.repos.getBranchRules, { ...repoParams, branch, per_page: 100 });
  return (await ignoreStatus([403, 404], rules)) ?? [];
}

export async function fetchBranchTip({ octokit, repoParams }: Repository, branch: string) {
  const reply = await ignoreStatus(
    [404, 409],
    octokit.rest.git.getRef({ ...repoParams, ref: `heads/${branch}` }),
  );
  return reply?.data.object.sha;
}

/** Keeps a branch with commits after `merged`. It is `needed` while an open PR is based on it: that PR would close. */
export async function tryToDeleteMergedBranch(repository: Repository, branch: string, merged: string) {
  const { octokit, repoParams } = repository;
  if ((await fetchBranchTip(repository, branch)) !== merged) return "done";
  const { data } = await octokit.rest.pulls.list({ ...repoParams, base: branch, state: "open", per_page: 1 });
  if (data.length > 0) return "needed";
  return (await deleteBranch(repository, branch)) ? "done" : "refused";
}

/** False if the branch is left for later. */
export const deleteMergedBranch = async (repository: Repository, branch: string, merged: string) =>
  (await tryToDeleteMergedBranch(repository, branch, merged)) === "done";

/** False if a rule forbids it. */
export async function deleteBranch({ octokit, repoParams }: Repository, branch: string): Promise<boolean> {
  try {
    await octokit.rest.git.deleteRef({ ...repoParams, ref: `heads/${branch}` });
    return true;
  } catch (error) {
    if (!hasStatus([404, 422], error)) throw error;
    // A branch that is already gone gives 422 too.
    return !/cannot delete/i.test(String(error));
  }
}
