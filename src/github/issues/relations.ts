import { hasFullName, type Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

export interface RelatedIssue {
  /** Undefined for an issue in another repository. */
  repo: number | undefined;
  /** `#12` here, and `owner/repo#12` elsewhere. */
  name: string;
  number: number;
  open: boolean;
}

interface ListedIssue {
  number: number;
  state: string;
  repository_url: string;
  repository?: { id: number };
}

/** An older Enterprise Server lacks the route, or the issue is deleted. */
const ABSENT = [404, 410];

/** Closed ones too. */
export async function listBlockers(repository: Repository, number: number): Promise<RelatedIssue[]> {
  const { octokit, repoParams } = repository;
  const issue = { ...repoParams, issue_number: number, per_page: 100 };
  const all = await ignoreStatus(
    ABSENT,
    octokit.paginate(octokit.rest.issues.listDependenciesBlockedBy, issue),
  );
  return (all ?? []).map((blocker) => toRelatedIssue(repository, blocker));
}

/** In GitHub's order, closed ones too. */
export async function listSubIssues(repository: Repository, number: number) {
  const { octokit, repoParams } = repository;
  const issue = { ...repoParams, issue_number: number, per_page: 100 };
  const all = await ignoreStatus(ABSENT, octokit.paginate(octokit.rest.issues.listSubIssues, issue));
  return (all ?? []).map((child) => ({
    ...toRelatedIssue(repository, child),
    title: child.title,
    body: child.body ?? "",
    updatedAt: Date.parse(child.updated_at),
    /** False only if GitHub says that it has no blockers, open or closed. */
    blocked: child.issue_dependencies_summary?.total_blocked_by !== 0,
  }));
}

function toRelatedIssue(own: Repository, issue: ListedIssue): RelatedIssue {
  const { number, state, repository, repository_url } = issue;
  const fullName = repository_url.split("/").slice(-2).join("/");
  // The id survives a rename, but GitHub guarantees only the URL.
  const here = repository ? repository.id === own.id : hasFullName(own, fullName);
  const name = `${here ? "" : fullName}#${number}`;
  return { repo: here ? own.id : undefined, name, number, open: state === "open" };
}
