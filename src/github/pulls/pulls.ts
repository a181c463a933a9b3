import type { RestEndpointMethodTypes } from "@octokit/rest";
import { z } from "zod";
import type { Repository } from "../repository.ts";
import type { Post } from "../issues/comments.ts";
import { hasGraphqlError, ignoreStatus } from "../errors.ts";

const PAGE_SIZE = 100;
const READY = `mutation ($id: ID!) {
  markPullRequestReadyForReview(input: { pullRequestId: $id }) { pullRequest { id } }
}`;
const DRAFT = `mutation ($id: ID!) {
  convertPullRequestToDraft(input: { pullRequestId: $id }) { pullRequest { id } }
}`;

const stacked = z.object({ stack: z.object({ id: z.number(), base: z.object({ ref: z.string() }) }) });

export type PullRequest = Awaited<ReturnType<typeof fetchPull>>;

export async function fetchPull({ octokit, repoParams }: Repository, number: number) {
  return toPullRequest((await octokit.rest.pulls.get({ ...repoParams, pull_number: number })).data);
}

function toPullRequest(data: RestEndpointMethodTypes["pulls"]["get"]["response"]["data"]) {
  const own = data.head.repo?.id === data.base.repo.id;
  const { stack } = stacked.safeParse(data).data ?? {};
  return {
    number: data.number,
    node: data.node_id,
    state: data.merged ? ("merged" as const) : data.state,
    draft: data.draft === true,
    title: data.title,
    /** GitHub's editor saves Windows line ends. */
    body: (data.body ?? "").replaceAll("\r\n", "\n"),
    head: data.head.sha,
    base: data.base.ref,
    /** Until the merge, `merge_commit_sha` is only a test merge. */
    mergeCommit: (data.merged && data.merge_commit_sha) || undefined,
    /** Branch protection wants it up to date with its base. */
    behind: data.mergeable_state === "behind",
    /** A person has put it in this one of GitHub's own stacks, so only GitHub can change its base. */
    nativeStack: stack?.id,
    nativeStackBase: stack?.base.ref,
    /** Absent when the head is in another repository. */
    branch: own ? data.head.ref : undefined,
    /** When that other repository was last pushed to. */
    pushedAt: own ? undefined : Date.parse(data.head.repo?.pushed_at ?? ""),
  };
}

/** The thread id in the description of a PR that this App opened. */
export function parseThreadId({ app }: Repository, pull: Post) {
  return pull.user?.login === app.login
    ? /<!-- coppice:thread (\d+-[a-z]) -->/.exec(pull.body ?? "")?.[1]
    : undefined;
}

/** All PRs that were ever opened from a branch, newest first. */
export async function listPullsFrom(repository: Repository, branch: string) {
  const { octokit, repoParams } = repository;
  const query = { ...repoParams, head: `${repoParams.owner}:${branch}`, per_page: 100 };
  const pulls = await octokit.paginate(octokit.rest.pulls.list, { ...query, state: "all" });
  return pulls.map((pull) => ({
    number: pull.number,
    thread: parseThreadId(repository, pull),
    isOpen: pull.state === "open",
    openedAt: Date.parse(pull.created_at),
  }));
}

/** The commits of a PR. GitHub lists 250 at most. */
export async function listCommits({ octokit, repoParams }: Repository, pull: number) {
  const query = { ...repoParams, pull_number: pull, per_page: 100 };
  const commits = await octokit.paginate(octokit.rest.pulls.listCommits, query);
  return commits.map(({ sha, commit }) => ({
    sha,
    author: commit.author?.name,
    isUnsigned: commit.verification?.verified === false,
  }));
}

/** Files are sorted by path, so for `.github` the first page is nearly always enough. */
export async function pullChangesAny({ octokit, repoParams }: Repository, pull: number, paths: string[]) {
  for (let page = 1; ; page++) {
    // 422 is for a diff that GitHub cannot make.
    const reply = await ignoreStatus(
      [404, 422],
      octokit.rest.pulls.listFiles({ ...repoParams, pull_number: pull, per_page: PAGE_SIZE, page }),
    );
    const files = reply?.data ?? [];
    if (files.some((file) => paths.includes(file.filename) || paths.includes(file.previous_filename ?? "")))
      return true;
    const last = files[PAGE_SIZE - 1]?.filename;
    if (last === undefined || paths.every((path) => path < last)) return false;
  }
}

interface NewPull {
  title: string;
  body: string;
  head: string;
  base: string;
  draft: boolean;
}

export async function openPull({ octokit, repoParams }: Repository, request: NewPull): Promise<PullRequest> {
  const { draft, ...rest } = request;
  const pull = { ...repoParams, ...rest };
  // Some GitHub plans have no drafts in private repositories. The failing check still shows.
  const asDraft = draft && (await ignoreStatus([422], octokit.rest.pulls.create({ ...pull, draft })));
  return toPullRequest((asDraft || (await octokit.rest.pulls.create(pull))).data);
}

export function updatePull(
  { octokit, repoParams }: Repository,
  number: number,
  change: { title?: string; body?: string; base?: string; state?: "open" | "closed" },
) {
  return octokit.rest.pulls.update({ ...repoParams, pull_number: number, ...change });
}

/** False if GitHub refuses, for example because the branch was deleted and recreated. */
export async function reopenPull(repository: Repository, number: number): Promise<boolean> {
  return (await ignoreStatus([422], updatePull(repository, number, { state: "open" }))) !== undefined;
}

export async function closePull(repository: Repository, number: number): Promise<void> {
  const { state } = await fetchPull(repository, number);
  if (state === "open") await updatePull(repository, number, { state: "closed" });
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
