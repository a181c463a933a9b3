import type { Logger } from "pino";
import type { Engine } from "../engine/engine.ts";
import { LONG_QUEUES } from "../engine/queue/policy.ts";
import type { JobHandler } from "../engine/queue/run-effect.ts";
import type { WorkerContext } from "../jobs/job.ts";
import { DiskWatch } from "./disk.ts";

const CONCURRENCY = { pushes: 4, batches: 2, landings: 2 };
const MAX_STATUS_UPDATES = 100;
export const STOPPING = "it is stopping";

/** Offers this worker for long work. It stays on the roster while it drains, so that its harnesses stay on offer. */
export async function startWorker(engine: Engine, worker: WorkerContext, handler: JobHandler, log: Logger) {
  const { name, tags, concurrency, harnesses, janitor, limits } = worker;
  const capacity = {
    runs: concurrency,
    checks: concurrency,
    batches: CONCURRENCY.batches,
    landings: CONCURRENCY.landings,
  };
  const warn = (error: unknown) => log.warn({ err: error }, "Could not announce the worker");
  const disk = new DiskWatch(worker.directory, limits["free-disk"]);
  let isStopping = false;
  let listing: Awaited<ReturnType<Engine["registry"]["register"]>> | undefined;

  async function tellWaiting(): Promise<void> {
    await listing?.refresh();
    for (const key of (await engine.admission.waiting("runs")).slice(0, MAX_STATUS_UPDATES))
      await engine.plan(key, { effect: { type: "status", number: key.number } });
  }

  const stopWatching = await disk.start((shortage) => {
    if (shortage) log.warn(`This worker takes no new work, because ${shortage}. Make room, and it goes on.`);
    else log.info("The disk has room again");
    if (listing) tellWaiting().catch(warn);
  });
  for (const queue of LONG_QUEUES) engine.queues.work(queue, capacity[queue], handler, name);
  engine.queues.work("pushes", CONCURRENCY.pushes, handler);
  const describe = () => ({
    name,
    tags,
    capacity,
    harnesses: [...harnesses.keys()],
    paused: isStopping ? STOPPING : disk.shortage,
  });
  listing = await engine.registry.register(describe, warn);
  if (disk.shortage) await tellWaiting();
  const stopJanitor = janitor.start();

  return {
    async pause(): Promise<void> {
      isStopping = true;
      stopWatching();
      await listing.refresh();
    },
    async leave(): Promise<void> {
      await listing.leave();
      await stopJanitor();
    },
  };
}
