import type { Repository } from "../repository.ts";
import { hasStatus } from "../errors.ts";

interface Triage {
  assign: boolean;
  labels: string[];
  /** Logins, and teams as `org/team`. */
  reviewers: string[];
}

/** These requests only add, so they are safe to repeat. Returns GitHub's message if it refuses the reviewers. */
export async function triagePull(
  repository: Repository,
  number: number,
  { assign, labels, reviewers }: Triage,
  askedBy: string,
): Promise<string | undefined> {
  const { octokit, repoParams } = repository;
  await assignAndLabel(repository, number, { assign, labels }, askedBy);
  if (reviewers.length === 0) return undefined;
  const names = reviewers.map((name) => name.replace(/^@/, ""));
  try {
    await octokit.rest.pulls.requestReviewers({
      ...repoParams,
      pull_number: number,
      reviewers: names.filter((name) => !name.includes("/")),
      team_reviewers: names.flatMap((name) => name.split("/")[1] ?? []),
    });
    return undefined;
  } catch (error) {
    if (error instanceof Error && hasStatus([403, 422], error)) return error.message;
    throw error;
  }
}

/** These requests only add, so they are safe to repeat. */
export async function assignAndLabel(
  { octokit, repoParams }: Repository,
  number: number,
  { assign, labels }: { assign: boolean; labels: string[] },
  askedBy: string,
): Promise<void> {
  const issue = { ...repoParams, issue_number: number };
  if (assign && askedBy) await octokit.rest.issues.addAssignees({ ...issue, assignees: [askedBy] });
  if (labels.length > 0) await octokit.rest.issues.addLabels({ ...issue, labels });
}
