import { getFullName, type Repository } from "../repository.ts";
import { isOwnPost, toSinceTimestamp, withMarker } from "./comments.ts";
import { ignoreStatus } from "../errors.ts";
import { toAuthor } from "../people.ts";
import { fetchPull } from "../pulls/pulls.ts";

/** Undefined for an issue that was deleted or transferred. */
export async function fetchIssue(repository: Repository, number: number) {
  const issue = { ...repository.repoParams, issue_number: number };
  const reply = await ignoreStatus([404, 410], repository.octokit.rest.issues.get(issue));
  if (reply?.data.number !== number) return undefined;
  const { state, locked, labels, title, body, user, repository_url } = reply.data;
  // GitHub redirects for a transferred issue, and also (to `/repositories/ID`) for a renamed repository.
  const isHere =
    repository_url.toLowerCase().endsWith(`/${getFullName(repository).toLowerCase()}`) ||
    reply.url.includes(`/repositories/${repository.id}/`);
  if (!isHere) return undefined;
  return {
    open: state === "open",
    locked,
    labels: labels.flatMap((label) => (typeof label === "string" ? label : (label.name ?? []))),
    title,
    body: body ?? "",
    ...toAuthor(user),
  };
}

/** A PR can still read as open when its merge has closed the issue. So it is also read as an issue, as that was. */
async function fetchPullOfClosedIssue(repository: Repository, number: number) {
  const pull = await fetchPull(repository, number);
  if (pull.state !== "open") return pull;
  const { data } = await repository.octokit.rest.issues.get({
    ...repository.repoParams,
    issue_number: number,
  });
  return data.pull_request?.merged_at ? { ...pull, state: "merged" as const } : pull;
}

/** The issue is read first, so that a merge which has closed it is seen too. */
export async function observeIssue(
  repository: Repository,
  number: number,
  pullNumbers: number[],
  at: number,
) {
  const issue = await fetchIssue(repository, number);
  const read = issue?.open === false ? fetchPullOfClosedIssue : fetchPull;
  const pulls = await Promise.all(pullNumbers.map((pull) => read(repository, pull)));
  return {
    at,
    open: issue?.open ?? false,
    gone: issue ? undefined : true,
    labels: issue?.labels ?? [],
    pulls: pulls.map(({ number, state, head, base, draft }) => ({ number, state, head, base, draft })),
  };
}

export async function closeIssue(repository: Repository, number: number): Promise<void> {
  if (!(await fetchIssue(repository, number))?.open) return;
  const issue = { ...repository.repoParams, issue_number: number };
  await repository.octokit.rest.issues.update({ ...issue, state: "closed", state_reason: "completed" });
}

export async function openIssueOnce(
  repository: Repository,
  { topic, title, text, since }: { topic: string; title: string; text: string; since: number },
): Promise<number> {
  const { octokit, repoParams } = repository;
  const { issues } = octokit.rest;
  const query = { ...repoParams, state: "all", since: toSinceTimestamp(since), per_page: 100 } as const;
  const issue =
    (await octokit.paginate(issues.listForRepo, query)).find(isOwnPost(repository, topic)) ??
    (await issues.create({ ...repoParams, title, body: withMarker(topic, text) })).data;
  return issue.number;
}
