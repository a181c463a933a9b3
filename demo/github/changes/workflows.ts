// GitHub Actions, without its runners: events start runs, and the controls say how their jobs end.

import { z } from "zod";
import { orThrow } from "../api-error.ts";
import { readCommit } from "../git/commits.ts";
import { changedFiles, listPullFiles } from "../git/diff.ts";
import { findCommit, listCommitsAhead, mergeTrees } from "../git/history.ts";
import { getTip, listBranches, toBranchName, ZERO_SHA } from "../git/refs.ts";
import { latestRuns, passes } from "../rules/check-results.ts";
import { hasWorkflows, listTriggered, type Trigger } from "../rules/workflow-triggers.ts";
import type { User } from "../state/accounts.ts";
import { ACTIONS, type CheckRun, type CheckSuite, type WorkflowRun } from "../state/checks.ts";
import { getTargetBranch } from "../state/merges.ts";
import { listPulls, timestamp, type Repo } from "../state/state.ts";
import { emitRunEvent, emitSuiteEvent, newCheckRun } from "./checks.ts";

/** `sha` gets the results. The workflows are read from `tree`, which is that commit's unless it is given. */
type Start = Omit<Trigger, "event"> & { sha: string; branch: string | null; tree?: string };

const asksToSkip = (repo: Repo, sha: string) =>
  /\[(skip ci|ci skip|no ci|skip actions|actions skip)\]/.test(readCommit(repo, sha).message);
const toPaths = (files: { filename: string }[]) => files.map(({ filename }) => filename);

function readPush(repo: Repo, payload: object): Start | undefined {
  const { ref, before, after } = z
    .object({ ref: z.string(), before: z.string(), after: z.string() })
    .parse(payload);
  if (!hasWorkflows(repo, after) || asksToSkip(repo, after)) return undefined;
  const branch = toBranchName(ref) ?? null;
  function listPaths() {
    if (before !== ZERO_SHA) return toPaths(changedFiles(repo, before, after));
    // A new branch is compared with the parent of the first commit that it brings.
    const others = [...listBranches(repo)].flatMap(([name, tip]) => (name === branch ? [] : tip));
    const [first = after] = listCommitsAhead(repo, after, others);
    const { parents, changes } = readCommit(repo, first);
    return parents[0] ? toPaths(changedFiles(repo, parents[0], after)) : changes.map(({ path }) => path);
  }
  return { sha: after, branch, ref, listPaths: branch ? listPaths : undefined };
}

function readPullRequest(repo: Repo, payload: object): Start | undefined {
  const { action, number } = z.object({ action: z.string(), number: z.number() }).parse(payload);
  const pull = orThrow(listPulls(repo).find((one) => one.number === number));
  const { head, base } = pull;
  const tip = getTip(repo, base.ref);
  if (!tip || ![head.sha, tip].some((sha) => hasWorkflows(repo, sha)) || asksToSkip(repo, head.sha))
    return undefined;
  // A run tests the merge with the base, so a pull request that conflicts gets none.
  const tree = mergeTrees(repo, tip, head.sha);
  if (!tree) return undefined;
  const listPaths = () => toPaths(listPullFiles(repo, pull));
  return {
    sha: head.sha,
    branch: head.ref,
    tree,
    action,
    ref: `refs/heads/${getTargetBranch(repo, pull)}`,
    listPaths,
  };
}

function readMergeGroup(_repo: Repo, payload: object): Start | undefined {
  const group = z.object({ head_sha: z.string(), head_ref: z.string(), base_ref: z.string() });
  const { action, merge_group } = z.object({ action: z.string(), merge_group: group }).parse(payload);
  const { head_sha: sha, head_ref, base_ref: ref } = merge_group;
  return { sha, branch: toBranchName(head_ref) ?? head_ref, action, ref };
}

const readers: Record<string, typeof readPush> = {
  push: readPush,
  pull_request: readPullRequest,
  merge_group: readMergeGroup,
};

export function startWorkflows(repo: Repo, sender: User, event: string, payload: object) {
  const { github } = repo;
  // What a workflow does with its own token starts no other, and a fork has its workflows turned off.
  if (sender.login === `${ACTIONS}[bot]` || repo.parent) return;
  const start = readers[event]?.(repo, payload);
  if (!start) return;
  const { sha, branch, tree = orThrow(findCommit(repo, sha)).tree } = start;
  for (const { path, name, jobs } of listTriggered(repo, tree, { ...start, event })) {
    const { app } = orThrow(github.installations.find((one) => one.app.slug === ACTIONS));
    const earlier = repo.checkSuites.find(({ workflowRun }) => workflowRun?.path === path)?.workflowRun;
    const workflowId = earlier?.workflowId ?? github.nextId();
    const startedAt = timestamp();
    const run = {
      id: github.nextId(),
      workflowId,
      name,
      path,
      event,
      attempt: 1,
      startedAt,
      jobs,
      unstarted: jobs,
    };
    const suite = { id: github.nextId(), app, sha, branch, createdAt: startedAt, workflowRun: run };
    repo.checkSuites.push(suite);
    repo.onRunQueued?.(suite, run);
  }
}

export const listJobs = (repo: Repo, suite: CheckSuite) =>
  latestRuns(repo.checkRuns.filter((job) => job.suite === suite));

/** A job has no check run until it starts. */
export function startJob(repo: Repo, suite: CheckSuite, run: WorkflowRun, name: string) {
  const job: CheckRun = { ...newCheckRun(repo, suite, name), status: "in_progress" };
  run.unstarted = run.unstarted.filter((other) => other !== name);
  repo.checkRuns.push(job);
  emitRunEvent(repo, suite.app.bot, job, "created");
  return job;
}

export function endJob(repo: Repo, job: CheckRun, conclusion: string) {
  Object.assign(job, { status: "completed", conclusion, completedAt: timestamp() });
  emitRunEvent(repo, job.suite.app.bot, job, "completed");
}

export function endWithoutJobs(repo: Repo, suite: CheckSuite, run: WorkflowRun, conclusion: string) {
  Object.assign(run, { conclusion, unstarted: [] });
  emitSuiteEvent(repo, suite.app.bot, suite, "completed");
}

/** A new attempt stays in its suite, where its jobs take the place of the earlier ones. */
export function rerun(repo: Repo, suite: CheckSuite, run: WorkflowRun, onlyFailed: boolean) {
  const kept = onlyFailed ? listJobs(repo, suite).filter(passes) : [];
  Object.assign(run, { attempt: run.attempt + 1, startedAt: timestamp(), conclusion: undefined });
  for (const name of run.jobs) if (!kept.some((job) => job.name === name)) startJob(repo, suite, run, name);
  repo.onRunQueued?.(suite, run);
}
