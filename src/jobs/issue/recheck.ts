import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import { listBlockers, listSubIssues, type RelatedIssue } from "../../github/issues/relations.ts";
import { hasResult, isLocal, listExternalWaits, toIssueKey } from "../../threads/issue/waits.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getThread, isSettled } from "../../threads/model/state.ts";
import { isInRepository, parseDependencies } from "../../threads/plans/dependencies.ts";
import { getPlanThreads } from "../../threads/plans/tasks.ts";
import { formatResult } from "../../threads/wording/prompts/delegation.ts";
import { issueEffect } from "../effect.ts";
import type { IssueJob } from "../job.ts";
import { freePullSlots, takePullSlot } from "../run/open-pr-slots.ts";

/** Webhooks and other issues wake the job at once. Polling finds what they miss, such as a removed dependency. */
const RECHECK_MS = 15 * 60_000;

/** The open issues and PRs that a thread's issue, or its task's sub-issue, is blocked by or depends on. */
export async function fetchOpenBlockers(job: IssueJob, { task, planTask }: Thread): Promise<string[]> {
  const { engine, issue } = job;
  const { repo, number: own } = issue.key;
  const repository = await job.repository();
  const numbers = [own, ...(planTask?.issue ? [planTask.issue] : [])];
  const written = [task.body, planTask?.issue ? planTask.do : ""].flatMap(parseDependencies);
  const related = await Promise.all(numbers.map((number) => listBlockers(repository, number)));
  const found: Omit<RelatedIssue, "open">[] = related.flat().filter(({ open }) => open);
  for (const dependency of written) {
    const { repository: fullName = "", number } = dependency;
    const [owner = "", name = ""] = fullName.split("/");
    if (isInRepository(repository.repoParams, dependency)) found.push({ repo, number, name: `#${number}` });
    else if ((await fetchIssue({ ...repository, repoParams: { owner, repo: name } }, number))?.open)
      found.push({ repo: undefined, number, name: `${fullName}#${number}` });
  }
  // The plan itself orders its tasks.
  const inPlan = [own, ...getPlanThreads(issue, planTask?.plan).map((other) => other.planTask?.issue)];
  const open = new Set<string>();
  for (const blocker of found.filter((one) => one.repo !== repo || !inPlan.includes(one.number))) {
    // Follow the blocker before reading it, so that its closing cannot be missed.
    if (blocker.repo === repo) await engine.followers.add({ repo, number: blocker.number }, issue.key);
    if (blocker.repo !== repo || (await fetchIssue(repository, blocker.number))?.open) open.add(blocker.name);
  }
  return [...open];
}

/** Checks everything outside the issue that its threads wait for. */
async function recheck(job: IssueJob): Promise<JobResult> {
  const { engine } = job;
  const { key, threads } = job.issue;
  const open = threads.filter((thread) => !isSettled(thread));
  for (const thread of open) {
    if (thread.waits.blocked?.on === "issues")
      await job.dispatch({ type: "blocked", thread: thread.id, names: await fetchOpenBlockers(job, thread) });
    if (thread.waits.blocked?.on === "reviews")
      await recheckPullSlot(job, thread, thread.waits.blocked.limit);
    for (const ref of thread.waits.results?.filter((one) => !isLocal(job.issue, one) && !one.result) ?? []) {
      await engine.followers.add(toIssueKey(ref), key);
      const other = getThread(await engine.store.read(toIssueKey(ref)), ref.thread);
      if (!other || !hasResult(other)) continue;
      const result = formatResult(other, ref, false);
      await job.dispatch({ type: "result-received", thread: thread.id, ref, result });
    }
  }

  const tasks = open.flatMap(({ id, planTask }) => (planTask?.issue ? [{ id, number: planTask.issue }] : []));
  for (const { number } of tasks) await engine.followers.add({ repo: key.repo, number }, key);
  const subIssues = tasks.length > 0 ? await listSubIssues(await job.repository(), key.number) : [];
  const closed = tasks.filter(({ number }) =>
    subIssues.some((one) => one.repo === key.repo && one.number === number && !one.open),
  );
  // The task's own merge may have closed its sub-issue.
  if (closed.length > 0) await job.refresh();
  for (const { id } of closed) await job.dispatch({ type: "sub-issue-closed", thread: id });
  return listExternalWaits(job.issue).length > 0 ? { wait: RECHECK_MS } : undefined;
}

/** Only the first thread in line reads the config, in case the limit was raised. The others use what it stored. */
async function recheckPullSlot(job: IssueJob, thread: Thread, known: number) {
  const slots = await job.engine.pullSlots.read(job.issue.key.repo);
  const reading = slots?.line[0] === thread.id ? await fetchRepoConfig(await job.repository()) : undefined;
  const limit = reading && "config" in reading ? reading.config["max-open-prs"] : (slots?.limit ?? known);
  const hasSlot = await takePullSlot(job, thread, limit);
  await job.dispatch({ type: "waits-for-reviews", thread: thread.id, limit: hasSlot ? undefined : limit });
  if (hasSlot) await freePullSlots(job);
}

export const recheckEffect = issueEffect<"recheck">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  run: recheck,
  giveUp: "silently",
});
