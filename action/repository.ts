import { fetchBranchTip } from "../src/github/branches.ts";
import { createOctokit } from "../src/github/client/requests.ts";
import { ConfigError } from "../src/text/errors.ts";
import type { Repository } from "../src/github/repository.ts";
import { ignoreStatus } from "../src/github/errors.ts";
import { requireVariable } from "./event.ts";

const REQUEST_TIMEOUT_MS = 60_000;
const ACTIONS = { id: 15368, login: "github-actions[bot]" };

export interface Pull {
  number: number;
  head: string;
  base: string;
  /** Absent when the head is in a fork. */
  branch?: string;
  labels: string[];
  open: boolean;
}

interface ApiPull {
  number: number;
  state: string;
  head: { sha: string; ref: string; repo: { id: number } | null };
  base: { ref: string; repo: { id: number } };
  labels: { name: string }[];
}

const toPull = ({ number, state, head, base, labels }: ApiPull): Pull => ({
  number,
  head: head.sha,
  base: base.ref,
  branch: head.repo?.id === base.repo.id ? head.ref : undefined,
  labels: labels.map(({ name }) => name.toLowerCase()),
  open: state === "open",
});

export async function openRepository(token: string): Promise<Repository> {
  const [owner = "", repo = ""] = requireVariable("GITHUB_REPOSITORY").split("/");
  const octokit = createOctokit(requireVariable("GITHUB_API_URL"), token, REQUEST_TIMEOUT_MS);
  const found = await ignoreStatus([401, 404], octokit.rest.repos.get({ owner, repo }));
  if (!found) {
    throw new ConfigError(`\`token\` cannot read ${owner}/${repo}. Leave it out to use the job's own token.`);
  }
  return {
    id: found.data.id,
    octokit,
    repoParams: { owner, repo },
    cloneUrl: found.data.clone_url,
    app: ACTIONS,
    token: async () => token,
    withGitToken: (send) => send(token),
    dropToken: () => {},
    defaultBranch: async () => found.data.default_branch,
    // The job's token reaches no other repository.
    sibling: async () => undefined,
    fetchFallbackConfig: async () => [],
  };
}

/** Oldest first. */
export async function fetchOpenPulls({ octokit, repoParams }: Repository): Promise<Pull[]> {
  const all = await ignoreStatus(
    [403],
    octokit.paginate(octokit.rest.pulls.list, { ...repoParams, state: "open", per_page: 100 }),
  );
  if (!all) {
    throw new ConfigError(
      "GitHub would not list the pull requests. See that the job has the permission `pull-requests: write`, or `read`.",
    );
  }
  return all.map(toPull).sort((one, other) => one.number - other.number);
}

/** Open or closed. Returns nothing when there is no such pull request. */
export async function fetchPull(
  { octokit, repoParams }: Repository,
  number: number,
): Promise<Pull | undefined> {
  const found = await ignoreStatus([404], octokit.rest.pulls.get({ ...repoParams, pull_number: number }));
  return found && toPull(found.data);
}

export async function fetchBranchHead(repository: Repository, branch: string): Promise<string> {
  const tip = await fetchBranchTip(repository, branch);
  if (!tip) throw new ConfigError(`The repository has no branch \`${branch}\`. Correct the input \`base\`.`);
  return tip;
}
