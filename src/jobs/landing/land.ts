import { setTimeout as sleep } from "node:timers/promises";
import type { JobResult } from "../../engine/queue/claim.ts";
import { isPermanent } from "../../github/errors.ts";
import { getQueue } from "../../threads/repository/landings.ts";
import type { Queue } from "../../threads/repository/queue/documents.ts";
import { leave } from "../../threads/repository/queue/judge-pull.ts";
import { nextStep, type Step } from "../../threads/repository/queue/next-step.ts";
import { toChange } from "../../threads/repository/queue/plan-round.ts";
import { removeFinishedTrials, WaitingError } from "../batches/trials.ts";
import { explainFailure, repositoryEffect } from "../effect.ts";
import { redirectIfTagsMissing, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror } from "../repo/repo-mirror.ts";
import { QueueBase } from "./base.ts";
import { closeIntegration, openIntegration } from "./integration.ts";
import { lookAt } from "./look.ts";
import { advanceMerge, confirmMerge, verifyUpdateIfRequired } from "./merge.ts";
import { checkBase, verifyRound } from "./verify.ts";

/** A new try reads the settings and the rules again, which costs more than so short a wait. */
const MAX_SLEEP_MS = 500;
/** After this many steps the job gives other queues their turn. */
const MAX_STEPS = 500;

async function takeStep(base: QueueBase, queue: Queue, step: Step): Promise<void> {
  const { job } = base;
  switch (step.type) {
    case "look": {
      const { found } = await lookAt(base, queue, step.entry);
      await verifyUpdateIfRequired(base, step.entry, found.seen?.head);
      return base.change({ kind: "entries", changes: [toChange(step.entry, found)] });
    }
    case "confirm":
      return confirmMerge(base, queue, step.entry);
    case "start-round":
      if (await base.noteTip(queue)) return undefined;
      return base.change({ kind: "round-started", pulls: step.entries.map(({ number }) => number) });
    case "verify":
      await base.readAgain();
      return verifyRound(base, queue, step.round, step.entries);
    case "open-integration":
      if (await base.noteTip(queue)) return undefined;
      return openIntegration(base, queue, step.round, step.integration);
    case "close-integration":
      await closeIntegration(job, queue, step.integration);
      return base.change({ kind: "integration-closed" });
    case "merge":
      return advanceMerge(base, queue, step);
    case "check-base":
      return checkBase(base, queue, step.merges);
    case "wait": {
      const wait = step.until - (await job.engine.now());
      if (wait > MAX_SLEEP_MS) throw new WaitingError(wait);
      await sleep(wait);
      job.document = await job.readRepository();
    }
  }
}

/** What GitHub refuses for one PR must not end the others' wait. */
function dropIfRefused(base: QueueBase, step: Step, error: unknown): Promise<void> {
  if (!("entry" in step) || step.type === "confirm" || !isPermanent(error)) throw error;
  const state = leave(explainFailure(error, `land #${step.entry.number}`));
  return base.change({ kind: "entries", changes: [toChange(step.entry, { state })] });
}

/** Moves a base's queue on as far as it can go now. Safe to repeat from any point. */
async function land(job: RepositoryJob, worker: WorkerContext, branch: string): Promise<JobResult> {
  const { engine, claim } = job;
  const known = getQueue(job.document, branch);
  if (!known) return undefined;
  const [startedAt, restoredAt] = [await engine.now(), await engine.restoredAt()];
  const repo = await openJobMirror(job, worker);
  const base = new QueueBase(job, repo, await repo.fetchSettings(), branch);
  const redirect = redirectIfTagsMissing(worker, base.settings.config["runs-on"]);
  if (redirect) return redirect;
  await base.noteTip(known);
  try {
    for (let count = 0; base.queue; count++) {
      if (count >= MAX_STEPS || claim.closing.aborted) return { wait: 0 };
      const clock = { now: await engine.now(), startedAt, restoredAt };
      const step = nextStep(base.queue, clock);
      await takeStep(base, base.queue, step).catch((error: unknown) => dropIfRefused(base, step, error));
    }
    return undefined;
  } catch (error) {
    if (error instanceof WaitingError) return { wait: error.wait };
    throw error;
  }
}

export const landEffect = repositoryEffect<"land">({
  key: ({ base }) => encodeURIComponent(base),
  queue: "landings",
  priority: "normal",
  writes: "urgent",
  tries: 12,
  withoutAccess: "wait",
  async run(job, worker, { base }) {
    const result = await land(job, worker, base);
    if (!getQueue(job.document, base)?.round) await job.setAside(0);
    await removeFinishedTrials(job);
    return result;
  },
  async giveUp(job, error, { base }) {
    const queue = getQueue(job.document, base);
    // GitHub may be the cause, and the report must not depend on it.
    if (queue?.integration)
      await closeIntegration(job, queue, queue.integration).catch((err: unknown) =>
        job.log.warn({ err }, "Could not close an integration PR"),
      );
    await job.dispatch({ type: "queue-abandoned", base, why: explainFailure(error, "go on") });
  },
});
