import type { Repository } from "../repository.ts";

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
