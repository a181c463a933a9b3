import type { Logger } from "pino";
import type { Engine } from "../engine/engine.ts";
import { LONG_QUEUES } from "../engine/queue/policy.ts";
import type { JobHandler } from "../engine/queue/claim.ts";
import { STOPPING, type WorkerContext } from "../jobs/job.ts";
import { DiskWatch } from "./disk.ts";

const PUSH_CONCURRENCY = 4;
const MAX_STATUS_UPDATES = 100;

/** Registers this worker for long jobs. It stays registered while it drains, so that its harnesses stay available. */
export async function startWorker(engine: Engine, worker: WorkerContext, handler: JobHandler, log: Logger) {
  const { name, tags, concurrency, harnesses, janitor, limits } = worker;
  const capacity = { runs: concurrency, checks: concurrency, batches: 2, landings: 2, trials: concurrency };
  const warn = (error: unknown) => log.warn({ err: error }, "Could not announce the worker");
  const disk = new DiskWatch(worker.directory, limits["free-disk"]);
  let isStopping = false;
  let registration: Awaited<ReturnType<Engine["registry"]["register"]>> | undefined;

  async function updateWaitingIssues() {
    await registration?.refresh();
    for (const key of (await engine.admission.waiting("runs")).slice(0, MAX_STATUS_UPDATES))
      await engine.addEffect(key, { effect: { type: "status", number: key.number } });
  }

  const stopWatching = await disk.start((shortage) => {
    if (shortage) log.warn(`This worker takes no new work, because ${shortage}. Make room, and it goes on.`);
    else log.info("The disk has room again");
    if (registration) updateWaitingIssues().catch(warn);
  });
  for (const queue of LONG_QUEUES) engine.queues.work(queue, capacity[queue], handler, name);
  engine.queues.work("pushes", PUSH_CONCURRENCY, handler);
  const describe = () => ({
    name,
    tags,
    capacity,
    harnesses: [...harnesses.keys()],
    paused: isStopping ? STOPPING : disk.shortage,
  });
  registration = await engine.registry.register(describe, warn);
  if (disk.shortage) await updateWaitingIssues();
  const stopJanitor = janitor.start();

  return {
    async pause() {
      isStopping = true;
      stopWatching();
      await registration.refresh();
    },
    async leave() {
      await registration.leave();
      await stopJanitor();
    },
  };
}
