import { runTestsOfOther } from "../../checks/compare/alternatives.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { listUncomparedPairs } from "../../threads/issue/alternatives.ts";
import { getRequiredTags } from "../../threads/model/worker-needs.ts";
import { fetchCommits } from "../batches/combining.ts";
import { issueEffect } from "../effect.ts";
import { type IssueJob, redirectIfTagsMissing, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { buildCheckSettings, toCommandsMethod } from "./run-checks.ts";

/** Runs each alternative on the tests that the others have written. */
async function compareForks(job: IssueJob, worker: WorkerContext): Promise<JobResult> {
  const pairs = listUncomparedPairs(job.issue);
  if (pairs.length === 0) return;
  const repo = await openJobMirror(job, worker);
  const { config, commands } = await repo.fetchSettings();
  const redirect = redirectIfTagsMissing(worker, getRequiredTags(config));
  if (redirect || !Array.isArray(commands.verify)) return redirect;
  const method = toCommandsMethod(commands, commands.verify);
  for (const { thread, own, theirs } of pairs) {
    for (const { commit } of [own, theirs]) await fetchCommits(repo, commit);
    const result = await job.interruptible(async (signal) => {
      const request = { commands: method, base: own.base, branch: thread.base.branch, signal };
      return runTestsOfOther(await buildCheckSettings(job, repo, request), own, theirs);
    });
    await job.dispatch({
      type: "compared",
      thread: thread.id,
      result: { ...result, commit: own.commit, theirs: theirs.commit },
    });
  }
}

export const compareForksEffect = issueEffect<"compare-forks">({
  key: "one per document",
  queue: "checks",
  priority: "low",
  tries: 6,
  withoutAccess: "drop",
  run: compareForks,
  // The table only lacks a figure.
  giveUp: "silently",
});
