// Coppice's checks on the commits of GitHub's merge queue, which waits for each check that the base requires.

import { getConfigPaths, parseRepositoryConfig } from "../../config/read/repository-file.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { ensureCheck, listOwnRuns } from "../../github/checks.ts";
import { fetchRequiredChecks } from "../../github/ci/checks.ts";
import { fetchFiles } from "../../github/config/read.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { findOpenGroup, GROUP_LAG_MS, type MergeGroup } from "../../threads/repository/merge-groups.ts";
import { HALT_REASONS, TOGETHER_CHECK_NAME } from "../../threads/wording/repository/batch.ts";
import { GROUP_ANSWERS, type GroupAnswer } from "../../threads/wording/repository/merge-groups.ts";
import { CHECK_NAME } from "../../threads/wording/verdict.ts";
import { NotRunError, removeFinishedTrials, WaitingError } from "../batches/trials.ts";
import { explainFailure, repositoryEffect } from "../effect.ts";
import { NeedsHumanError, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { lookAtGroup } from "./look.ts";
import { verifyGroup } from "./verify.ts";

/** On a group, these two say the same. */
const VERDICT_CHECKS = [CHECK_NAME, TOGETHER_CHECK_NAME];
const CONFIG_CHECK = "coppice / config";
const LOOK_AGAIN_MS = 2000;

const fetchRequired = async (job: RepositoryJob, { base }: MergeGroup) =>
  fetchRequiredChecks(await job.repository(), base);

async function show(
  job: RepositoryJob,
  { commit, seenAt }: MergeGroup,
  names: string[],
  answer: GroupAnswer,
) {
  const id = `group/${seenAt}/${answer.conclusion ?? "pending"}`;
  for (const name of names) await ensureCheck(await job.repository(), { name, commit, id, ...answer });
}

async function conclude(job: RepositoryJob, group: MergeGroup, answer: GroupAnswer) {
  const names = (await fetchRequired(job, group)).filter((name) => VERDICT_CHECKS.includes(name));
  await show(job, group, names, answer);
  await job.dispatch({ type: "group-answered", commit: group.commit, seenAt: group.seenAt });
}

async function checkConfig(job: RepositoryJob, group: MergeGroup) {
  const repository = await job.repository();
  const files = await fetchFiles(repository, getConfigPaths(repository.repoParams.repo), group.commit);
  const reading = files.length > 0 ? parseRepositoryConfig(files) : { problems: [] };
  await show(job, group, [CONFIG_CHECK], GROUP_ANSWERS.config("problems" in reading ? reading.problems : []));
}

/** GitHub may not list a new group yet. Otherwise it has ended, and that webhook was missed. */
async function waitOrEnd(job: RepositoryJob, { commit, seenAt }: MergeGroup): Promise<JobResult> {
  if ((await job.engine.now()) < seenAt + GROUP_LAG_MS) return { wait: LOOK_AGAIN_MS };
  return job.dispatch({ type: "group-ended", commit });
}

/** Answers a group if that takes no run. Otherwise it shows pending checks, and has the group verified. */
async function answerGroup(job: RepositoryJob, worker: WorkerContext, commit: string): Promise<JobResult> {
  const group = findOpenGroup(job.document, commit);
  if (!group) return undefined;
  const required = await fetchRequired(job, group);
  if (required.includes(CONFIG_CHECK)) await checkConfig(job, group);
  const names = required.filter((name) => VERDICT_CHECKS.includes(name));
  if (names.length === 0) return job.dispatch({ type: "group-answered", commit, seenAt: group.seenAt });

  const found = await lookAtGroup(job, await openJobMirror(job, worker), group);
  if (!found) return waitOrEnd(job, group);
  if ("answer" in found) return conclude(job, group, found.answer);
  const { config, method } = found.facts;
  const needed = method.kind === "commands" ? config["runs-on"] : [];
  const workers = await job.engine.registry.workers();
  const isStuck = needed.length > 0 && !workers.some(({ tags }) => needed.every((tag) => tags.includes(tag)));
  const note = isStuck ? HALT_REASONS.noWorker(needed) : undefined;
  await show(job, group, names, GROUP_ANSWERS.pending(found.facts, note));
  return job.dispatch({ type: "group-pending", commit, seenAt: group.seenAt });
}

/** The commit of a group that has ended may be on the base, where a pending check would stay for ever. */
async function cancelChecks(job: RepositoryJob, commit: string) {
  const repository = await job.repository({ priority: "normal" });
  for (const name of VERDICT_CHECKS) {
    const pending = (await listOwnRuns(repository, name, commit)).find(
      ({ status }) => status !== "completed",
    );
    if (pending)
      await ensureCheck(repository, {
        name,
        commit,
        id: `group/${pending.id}/ended`,
        ...GROUP_ANSWERS.ended,
      });
  }
}

async function runGroup(job: RepositoryJob, worker: WorkerContext, commit: string): Promise<JobResult> {
  const group = findOpenGroup(job.document, commit);
  if (!group?.isPending) {
    await removeFinishedTrials(job);
    return group ? undefined : cancelChecks(job, commit);
  }
  const repo = await openJobMirror(job, worker);
  const found = await lookAtGroup(job, repo, group);
  if (!found) return waitOrEnd(job, group);
  try {
    await conclude(
      job,
      group,
      "answer" in found ? found.answer : await verifyGroup(job, repo, group, found.facts),
    );
    return await removeFinishedTrials(job);
  } catch (error) {
    if (error instanceof WaitingError) return { wait: error.wait };
    throw error instanceof NotRunError ? new NeedsHumanError(error.message) : error;
  }
}

async function giveUp(
  job: RepositoryJob,
  error: unknown,
  { commit }: EffectOf<"answer-group" | "verify-group">,
) {
  const group = findOpenGroup(job.document, commit);
  if (!group) return;
  try {
    await conclude(job, group, GROUP_ANSWERS.unverified(explainFailure(error, "verify this merge group")));
  } finally {
    // A group that GitHub took no answer for is forgotten, so that the next look for missed events starts it anew.
    if (findOpenGroup(job.document, commit)) await job.dispatch({ type: "group-ended", commit });
    await removeFinishedTrials(job);
  }
}

const policy = { writes: "urgent", tries: 8, withoutAccess: "wait", giveUp } as const;

/** It is apart from `verify-group`, so that a known tree waits for no run of another group. */
export const answerGroupEffect = repositoryEffect<"answer-group">({
  ...policy,
  key: ({ commit }) => commit,
  queue: "pushes",
  priority: "urgent",
  run: (job, worker, { commit }) => answerGroup(job, worker, commit),
});

export const verifyGroupEffect = repositoryEffect<"verify-group">({
  ...policy,
  key: ({ commit }) => commit,
  queue: "landings",
  priority: "normal",
  run: (job, worker, { commit }) => runGroup(job, worker, commit),
});
