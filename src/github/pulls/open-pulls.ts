import type { Repository } from "../repository.ts";
import { isSingledOut } from "../branch-rules.ts";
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

const LONG_LIVED_NAME =
  /^(dev|develop|development|staging|stable|production|release|releases?\/.+|((release|stable|support)[/-])?v?\d+(\.(\d+|x))+)$/;

/**
 * True for the default branch, one with a name of that kind, or one that older PRs were merged into. That a branch is
 * protected is not enough, since a rule may cover feature branches too: a rule must single it out.
 */
export async function isLongLived(
  repository: Repository,
  { number, branch }: { number: number; branch?: string },
  defaultBranch: string,
): Promise<boolean> {
  if (branch === undefined || branch === defaultBranch || LONG_LIVED_NAME.test(branch)) return true;
  const isProtected = (await fetchBranch(repository, branch))?.protected;
  if (isProtected && (await isSingledOut(repository, branch))) return true;
  const oldest = { ...repository.repoParams, sort: "created", direction: "asc", per_page: 20 } as const;
  const closed = await repository.octokit.rest.pulls.list({ ...oldest, base: branch, state: "closed" });
  return closed.data.some((older) => older.merged_at && older.number < number);
}
