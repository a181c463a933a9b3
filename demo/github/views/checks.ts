import { readCommit } from "../git/commits.ts";
import { listOpenPulls, type Repo } from "../state/state.ts";
import type { CheckRun, CheckSuite, Status, WorkflowRun } from "../state/checks.ts";
import { getSuiteState, latestRuns } from "../rules/check-results.ts";
import { appView, nodeId } from "./accounts.ts";
import { repoApiUrl, repoPageUrl, pushedCommitView, repoView } from "./repos.ts";

/** GitHub leaves out pull requests that come from forks. */
function pullsAt(repo: Repo, sha: string) {
  const repoRef = { id: repo.id, name: repo.name, url: repoApiUrl(repo) };
  return listOpenPulls(repo)
    .filter(({ head }) => head.sha === sha && head.repo === repo)
    .map(({ pullId, number, head, base }) => ({
      id: pullId,
      number,
      url: `${repoRef.url}/pulls/${number}`,
      head: { ref: head.ref, sha, repo: repoRef },
      base: { ...base, repo: repoRef },
    }));
}

export function suiteView(repo: Repo, suite: CheckSuite) {
  const runs = latestRuns(repo.checkRuns.filter((run) => run.suite === suite));
  const url = `${repoApiUrl(repo)}/check-suites/${suite.id}`;
  return {
    id: suite.id,
    node_id: nodeId("CS", suite.id),
    head_sha: suite.sha,
    head_branch: suite.branch,
    before: null,
    after: suite.sha,
    ...getSuiteState(repo, suite),
    app: appView(repo.github, suite.app),
    pull_requests: pullsAt(repo, suite.sha),
    latest_check_runs_count: runs.length,
    url,
    check_runs_url: `${url}/check-runs`,
    created_at: suite.createdAt,
    updated_at: suite.createdAt,
  };
}

export function suiteWithCommitView(repo: Repo, suite: CheckSuite) {
  const { id, tree_id, message, timestamp, author, committer } = pushedCommitView(
    repo,
    readCommit(repo, suite.sha),
  );
  return { ...suiteView(repo, suite), head_commit: { id, tree_id, message, timestamp, author, committer } };
}

export function workflowRunView(repo: Repo, suite: CheckSuite, run: WorkflowRun) {
  const { head_sha, head_branch, head_commit, status, conclusion, pull_requests, ...rest } =
    suiteWithCommitView(repo, suite);
  const url = `${repoApiUrl(repo)}/actions/runs/${run.id}`;
  const links = ["jobs", "logs", "artifacts", "cancel", "rerun"].map((name): [string, string] => [
    `${name}_url`,
    `${url}/${name}`,
  ]);
  const siblings = repo.checkSuites.filter(({ workflowRun }) => workflowRun?.path === run.path);
  return {
    id: run.id,
    node_id: nodeId("WFR", run.id),
    name: run.name,
    display_title: head_commit.message.split("\n")[0],
    path: run.path,
    event: run.event,
    workflow_id: run.workflowId,
    workflow_url: `${repoApiUrl(repo)}/actions/workflows/${run.workflowId}`,
    check_suite_id: suite.id,
    check_suite_url: rest.url,
    run_number: siblings.indexOf(suite) + 1,
    run_attempt: run.attempt,
    run_started_at: run.startedAt,
    created_at: suite.createdAt,
    updated_at: run.startedAt,
    head_sha,
    head_branch,
    head_commit,
    status,
    conclusion,
    pull_requests,
    repository: repoView(repo),
    head_repository: repoView(repo),
    url,
    html_url: `${repoPageUrl(repo)}/actions/runs/${run.id}`,
    ...Object.fromEntries(links),
  };
}

export function checkRunView(repo: Repo, run: CheckRun) {
  const url = `${repoApiUrl(repo)}/check-runs/${run.id}`;
  return {
    id: run.id,
    node_id: nodeId("CR", run.id),
    name: run.name,
    head_sha: run.suite.sha,
    status: run.status,
    conclusion: run.conclusion,
    started_at: run.startedAt,
    completed_at: run.completedAt,
    external_id: run.externalId,
    output: {
      ...run.output,
      annotations_count: run.annotations.length,
      annotations_url: `${url}/annotations`,
    },
    check_suite: { id: run.suite.id },
    app: appView(repo.github, run.suite.app),
    pull_requests: pullsAt(repo, run.suite.sha),
    url,
    html_url: `${repoPageUrl(repo)}/runs/${run.id}`,
    details_url: run.detailsUrl,
  };
}

export const annotationViews = (repo: Repo, { annotations, suite }: CheckRun) =>
  annotations.map((one) => ({ ...one, blob_href: `${repoPageUrl(repo)}/blob/${suite.sha}/${one.path}` }));

export function statusView(
  repo: Repo,
  { id, sha, state, context, description, targetUrl, createdAt }: Status,
) {
  return {
    id,
    node_id: nodeId("SC", id),
    state,
    context,
    description,
    target_url: targetUrl,
    avatar_url: null,
    url: `${repoApiUrl(repo)}/statuses/${sha}`,
    created_at: createdAt,
    updated_at: createdAt,
  };
}
