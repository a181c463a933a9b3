import type { Logger } from "pino";
import type { Engine } from "../engine/engine.ts";
import type { Performer } from "../engine/queue/run-effect.ts";
import { LONG_QUEUES } from "../engine/queue/policy.ts";
import { DiskWatch } from "./disk.ts";
import type { Workshop } from "../jobs/job.ts";

const AT_ONCE = { pushes: 4, batches: 2, landings: 2 };
const MOST_TOLD = 100;
export const STOPPING = "it is stopping";

/** Offers this worker for long work. It stays on the roster while it drains, so that its harnesses stay on offer. */
export async function startWorker(engine: Engine, workshop: Workshop, performer: Performer, log: Logger) {
  const { name, tags, concurrency, harnesses, janitor, limits } = workshop;
  const capacity = {
    runs: concurrency,
    checks: concurrency,
    batches: AT_ONCE.batches,
    landings: AT_ONCE.landings,
  };
  const warn = (error: unknown) => log.warn({ err: error }, "Could not announce the worker");
  const disk = new DiskWatch(workshop.directory, limits["free-disk"]);
  let isStopping = false;
  let listing: Awaited<ReturnType<Engine["roster"]["enlist"]>> | undefined;

  async function tellWaiting(): Promise<void> {
    await listing?.refresh();
    for (const key of (await engine.placement.waiting("runs")).slice(0, MOST_TOLD))
      await engine.plan(key, { effect: { type: "status", number: key.number } });
  }

  const stopWatching = await disk.start((shortage) => {
    if (shortage) log.warn(`This worker takes no new work, because ${shortage}. Make room, and it goes on.`);
    else log.info("The disk has room again");
    if (listing) tellWaiting().catch(warn);
  });
  for (const queue of LONG_QUEUES) engine.queues.work(queue, capacity[queue], performer, name);
  engine.queues.work("pushes", AT_ONCE.pushes, performer);
  const describe = () => ({
    name,
    tags,
    capacity,
    harnesses: [...harnesses.keys()],
    paused: isStopping ? STOPPING : disk.shortage,
  });
  listing = await engine.roster.enlist(describe, warn);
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
