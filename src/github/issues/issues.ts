import type { Repository } from "../repository.ts";
import { isOwnPost, buildMarker, toSinceTimestamp } from "./comments.ts";
import { ignoreStatus } from "../errors.ts";
import { toAuthor } from "../people.ts";
import { fetchPull } from "../pulls/pulls.ts";

/** Undefined for an issue that was deleted or transferred. */
export async function fetchIssue({ octokit, repoParams, id }: Repository, number: number) {
  const reply = await ignoreStatus(
    [404, 410],
    octokit.rest.issues.get({ ...repoParams, issue_number: number }),
  );
  if (reply?.data.number !== number) return undefined;
  // GitHub redirects for a transferred issue, and also (to `/repositories/ID`) for a renamed repository.
  const isHere =
    reply.data.repository_url
      .toLowerCase()
      .endsWith(`/${repoParams.owner}/${repoParams.repo}`.toLowerCase()) ||
    reply.url.includes(`/repositories/${id}/`);
  if (!isHere) return undefined;
  const { state, labels, title, body, user } = reply.data;
  return {
    open: state === "open",
    labels: labels.flatMap((label) => (typeof label === "string" ? label : (label.name ?? []))),
    title,
    body: body ?? "",
    ...toAuthor(user),
  };
}

/** The issue is read first: when a merge has closed it, the PR then shows as merged too. */
export async function observeIssue(
  repository: Repository,
  number: number,
  pullNumbers: number[],
  at: number,
) {
  const issue = await fetchIssue(repository, number);
  const pulls = await Promise.all(pullNumbers.map((pull) => fetchPull(repository, pull)));
  return {
    at,
    open: issue?.open ?? false,
    gone: issue ? undefined : true,
    labels: issue?.labels ?? [],
    pulls: pulls.map(({ number, state, head, base }) => ({ number, state, head, base })),
  };
}

export async function closeIssue(repository: Repository, number: number): Promise<void> {
  const { octokit, repoParams } = repository;
  if (!(await fetchIssue(repository, number))?.open) return;
  await octokit.rest.issues.update({
    ...repoParams,
    issue_number: number,
    state: "closed",
    state_reason: "completed",
  });
}

export async function openIssueOnce(
  repository: Repository,
  { topic, title, text, since }: { topic: string; title: string; text: string; since: number },
): Promise<number> {
  const { octokit, repoParams } = repository;
  const { issues } = octokit.rest;
  const query = { ...repoParams, state: "all", since: toSinceTimestamp(since), per_page: 100 } as const;
  const recent = await octokit.paginate(issues.listForRepo, query);
  const found = recent.find(isOwnPost(repository, topic));
  return (
    found ?? (await issues.create({ ...repoParams, title, body: `${buildMarker(topic)}\n${text}` })).data
  ).number;
}
