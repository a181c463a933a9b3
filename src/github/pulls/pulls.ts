import type { RestEndpointMethodTypes } from "@octokit/rest";
import type { Repository } from "../repository.ts";
import { buildMarker } from "../issues/comments.ts";
import { hasGraphqlError, ignoreStatus } from "../errors.ts";

const END = buildMarker("end");
const MAX_BODY_LENGTH = 65_536;
const READY = `mutation ($id: ID!) {
  markPullRequestReadyForReview(input: { pullRequestId: $id }) { pullRequest { id } }
}`;
const DRAFT = `mutation ($id: ID!) {
  convertPullRequestToDraft(input: { pullRequestId: $id }) { pullRequest { id } }
}`;

export type PullRequest = Awaited<ReturnType<typeof fetchPull>>;

export async function fetchPull({ octokit, repoParams }: Repository, number: number) {
  return toPullRequest((await octokit.rest.pulls.get({ ...repoParams, pull_number: number })).data);
}

function toPullRequest(data: RestEndpointMethodTypes["pulls"]["get"]["response"]["data"]) {
  const own = data.head.repo?.id === data.base.repo.id;
  return {
    number: data.number,
    node: data.node_id,
    state: data.merged ? ("merged" as const) : data.state,
    draft: data.draft === true,
    body: data.body ?? "",
    head: data.head.sha,
    base: data.base.ref,
    /** Until the merge, `merge_commit_sha` is only a test merge. */
    mergeCommit: (data.merged && data.merge_commit_sha) || undefined,
    /** Branch protection wants it up to date with its base. */
    behind: data.mergeable_state === "behind",
    rebaseable: data.rebaseable !== false,
    undecided: data.mergeable === null,
    /** Absent when the head is in another repository. */
    branch: own ? data.head.ref : undefined,
    /** When that other repository was last pushed to. */
    pushedAt: own ? undefined : Date.parse(data.head.repo?.pushed_at ?? ""),
  };
}

/** The thread id in the description of a PR that this App opened. */
export function parseThreadId(
  { app }: Repository,
  pull: { body?: string | null; user: { login: string } | null },
) {
  return pull.user?.login === app.login
    ? /<!-- coppice:thread (\d+-[a-z]) -->/.exec(pull.body ?? "")?.[1]
    : undefined;
}

/** All PRs that were ever opened from a branch, newest first. */
export async function listPullsFrom(repository: Repository, branch: string) {
  const { octokit, repoParams } = repository;
  const head = `${repoParams.owner}:${branch}`;
  const pulls = await octokit.paginate(octokit.rest.pulls.list, {
    ...repoParams,
    head,
    state: "all",
    per_page: 100,
  });
  return pulls.map((pull) => ({
    number: pull.number,
    thread: parseThreadId(repository, pull),
    isOpen: pull.state === "open",
    openedAt: Date.parse(pull.created_at),
  }));
}

interface NewPull {
  thread: string;
  title: string;
  /** Stands before Coppice's part of the description. */
  lead?: string;
  text: string;
  head: string;
  base: string;
  draft: boolean;
}

const withMarkers = (thread: string, text: string) => `${buildMarker(`thread ${thread}`)}\n${text}\n\n${END}`;

export async function openPull({ octokit, repoParams }: Repository, request: NewPull): Promise<PullRequest> {
  const { thread, lead, text, draft, ...rest } = request;
  const pull = { ...repoParams, ...rest, body: `${lead ? `${lead}\n\n` : ""}${withMarkers(thread, text)}` };
  // Some plans have no drafts in private repositories. The failing check still shows.
  const isDraftByCoppice = draft
    ? await ignoreStatus([422], octokit.rest.pulls.create({ ...pull, draft }))
    : undefined;
  return toPullRequest((isDraftByCoppice ?? (await octokit.rest.pulls.create(pull))).data);
}

/** Replaces Coppice's part of the description, and leaves what people wrote around it. */
export async function updateDescription(
  { octokit, repoParams }: Repository,
  pull: PullRequest,
  thread: string,
  text: string,
) {
  const [start, end] = [pull.body.indexOf(buildMarker(`thread ${thread}`)), pull.body.indexOf(END)];
  if (start < 0 || end < start) return;
  const body = pull.body.slice(0, start) + withMarkers(thread, text) + pull.body.slice(end + END.length);
  if (body === pull.body || body.length > MAX_BODY_LENGTH) return;
  await octokit.rest.pulls.update({ ...repoParams, pull_number: pull.number, body });
}

/** False if GitHub refuses, for example because the branch was deleted and recreated. */
export async function reopenPull({ octokit, repoParams }: Repository, number: number): Promise<boolean> {
  const reopening = octokit.rest.pulls.update({ ...repoParams, pull_number: number, state: "open" });
  return (await ignoreStatus([422], reopening)) !== undefined;
}

export async function closePull(repository: Repository, number: number): Promise<void> {
  const { octokit, repoParams } = repository;
  if ((await fetchPull(repository, number)).state !== "open") return;
  await octokit.rest.pulls.update({ ...repoParams, pull_number: number, state: "closed" });
}

export async function markReady({ octokit }: Repository, { node }: PullRequest): Promise<void> {
  await octokit.graphql(READY, { id: node });
}

/** False if the PR is closed, or the account's plan has no drafts (which GitHub may report as forbidden). */
export async function markDraft({ octokit }: Repository, { node }: PullRequest): Promise<boolean> {
  try {
    await octokit.graphql(DRAFT, { id: node });
    return true;
  } catch (error) {
    if (hasGraphqlError(["UNPROCESSABLE", "FORBIDDEN"], error)) return false;
    throw error;
  }
}

export async function fetchBranchTip(
  { octokit, repoParams }: Repository,
  branch: string,
): Promise<string | undefined> {
  return (await ignoreStatus([404], octokit.rest.git.getRef({ ...repoParams, ref: `heads/${branch}` })))?.data
    .object.sha;
}

/** Keeps a branch with commits after `merged`. Returns false while an open PR is based on it: that PR would close. */
export async function deleteMergedBranch(
  repository: Repository,
  branch: string,
  merged: string,
): Promise<boolean> {
  const { octokit, repoParams } = repository;
  if ((await fetchBranchTip(repository, branch)) !== merged) return true;
  const dependants = await octokit.rest.pulls.list({
    ...repoParams,
    base: branch,
    state: "open",
    per_page: 1,
  });
  if (dependants.data.length > 0) return false;
  await deleteBranch(repository, branch);
  return true;
}

export async function deleteBranch({ octokit, repoParams }: Repository, branch: string): Promise<void> {
  await ignoreStatus([404, 422], octokit.rest.git.deleteRef({ ...repoParams, ref: `heads/${branch}` }));
}
