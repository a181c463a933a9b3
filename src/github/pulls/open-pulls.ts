import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

export type OpenPull = Awaited<ReturnType<typeof listOpenPulls>>[number];

/** Oldest first. */
export async function listOpenPulls({ octokit, repoParams }: Repository) {
  const pulls = await octokit.paginate(octokit.rest.pulls.list, {
    ...repoParams,
    state: "open",
    per_page: 100,
  });
  return pulls
    .map(({ number, title, head, base, draft, labels, updated_at }) => ({
      number,
      title,
      head: head.sha,
      /** Absent when the head is in another repository. */
      branch: head.repo?.id === base.repo.id ? head.ref : undefined,
      base: base.ref,
      /** A commit that the base has had. */
      baseCommit: base.sha,
      draft: draft === true,
      labels: labels.map(({ name }) => name.toLowerCase()),
      updatedAt: Date.parse(updated_at),
    }))
    .toSorted((one, other) => one.number - other.number);
}

/** True for the default branch, a protected one, or one that older PRs were merged into. */
export async function isLongLived(
  { octokit, repoParams }: Repository,
  { number, branch }: Pick<OpenPull, "number" | "branch">,
  defaultBranch: string,
): Promise<boolean> {
  if (branch === undefined || branch === defaultBranch) return true;
  if ((await ignoreStatus([404], octokit.rest.repos.getBranch({ ...repoParams, branch })))?.data.protected)
    return true;
  const closed = await octokit.rest.pulls.list({
    ...repoParams,
    base: branch,
    state: "closed",
    sort: "created",
    direction: "asc",
    per_page: 20,
  });
  return closed.data.some((older) => older.merged_at && older.number < number);
}
