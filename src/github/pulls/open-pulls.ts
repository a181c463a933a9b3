import type { Repository } from "../repository.ts";
import { fetchBranch } from "../branches.ts";

/** Oldest first. */
export async function listOpenPulls({ octokit, repoParams }: Repository) {
  const query = { ...repoParams, state: "open", per_page: 100 } as const;
  const pulls = await octokit.paginate(octokit.rest.pulls.list, query);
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
  repository: Repository,
  { number, branch }: { number: number; branch?: string },
  defaultBranch: string,
): Promise<boolean> {
  if (branch === undefined || branch === defaultBranch) return true;
  if ((await fetchBranch(repository, branch))?.protected) return true;
  const oldest = { ...repository.repoParams, sort: "created", direction: "asc", per_page: 20 } as const;
  const closed = await repository.octokit.rest.pulls.list({ ...oldest, base: branch, state: "closed" });
  return closed.data.some((older) => older.merged_at && older.number < number);
}
