import { Octokit } from "@octokit/rest";
import type { LocalGitHub } from "../github/start.ts";

const BOT = "coppice[bot]";
const STATUS = "<!-- coppice:status -->";
const silent = { debug() {}, info() {}, warn() {}, error() {} };

export type Maintainer = Awaited<ReturnType<typeof createRepository>>;

/** Creates a repository, and returns its maintainer's actions. They use only GitHub's own API. */
export async function createRepository({ apiUrl, tokens }: LocalGitHub, project = "project") {
  const octokit = new Octokit({ baseUrl: apiUrl, auth: tokens.maintainer, log: silent });
  const { repos, issues, pulls, checks } = octokit.rest;
  const { data: repository } = await repos.createForAuthenticatedUser({ name: project });
  const at = { owner: repository.owner.login, repo: repository.name };

  return {
    remote: repository.clone_url.replace("://", `://${at.owner}:${tokens.maintainer}@`),

    async labelIssue({ title, body }: { title: string; body: string }, ...labels: string[]): Promise<number> {
      const { data } = await issues.create({ ...at, title, body });
      await issues.addLabels({ ...at, issue_number: data.number, labels });
      return data.number;
    },

    async comment(number: number, body: string): Promise<void> {
      await issues.createComment({ ...at, issue_number: number, body });
    },

    /** Coppice's status comment on an issue, and its other comments on that or on a PR. */
    async readComments(number: number): Promise<{ status?: string; notices: string[] }> {
      const comments = await octokit.paginate(issues.listComments, { ...at, issue_number: number });
      const bodies = comments.flatMap(({ user, body }) => (user?.login === BOT && body ? [body] : []));
      return {
        status: bodies.find((body) => body.startsWith(STATUS)),
        notices: bodies.filter((body) => !body.startsWith(STATUS)),
      };
    },

    issue: async (number: number) => (await issues.get({ ...at, issue_number: number })).data,
    pull: async (number: number) => (await pulls.get({ ...at, pull_number: number })).data,
    pulls: () => octokit.paginate(pulls.list, { ...at, state: "all" }),
    branches: async () => (await octokit.paginate(repos.listBranches, at)).map(({ name }) => name),
    tip: async (ref: string) => (await repos.getCommit({ ...at, ref })).data.sha,
    changes: async (ref: string) => (await repos.getCommit({ ...at, ref })).data.files ?? [],

    async files(number: number): Promise<string[]> {
      const files = await octokit.paginate(pulls.listFiles, { ...at, pull_number: number });
      return files.map(({ filename }) => filename);
    },

    /** What the PR adds to its base, oldest first. */
    commits: (number: number) => octokit.paginate(pulls.listCommits, { ...at, pull_number: number }),

    /** Every run of `coppice / NAME` on a commit, newest first. */
    async checks(commit: string, name: "agent" | "together" | "batch report") {
      const filter = { check_name: `coppice / ${name}`, filter: "all" } as const;
      return (await checks.listForRef({ ...at, ref: commit, ...filter })).data.check_runs;
    },
  };
}
