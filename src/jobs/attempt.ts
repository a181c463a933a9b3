import type { Performed, Task } from "../engine/perform.ts";
import { isRefusal, Paused } from "../github/errors.ts";
import { type Services, Stuck } from "./job.ts";

/**
 * Does `work`, and decides what a failure means: wait for the rate limit, try again later, or give up. With the
 * engine's back-off, 12 tries last about 20 minutes and 24 about 80.
 */
export async function attempt(
  task: Task,
  {
    tries,
    services: { log, engine },
    giveUp,
  }: {
    tries: number;
    services: Pick<Services, "log" | "engine">;
    giveUp(this: void, error: unknown): Promise<void>;
  },
  work: () => Promise<Performed>,
): Promise<Performed> {
  const about = { tries: task.tries };
  try {
    if (task.tries > tries) throw new Error("Workers died each time that they tried.");
    return await work();
  } catch (error) {
    if (task.lost.aborted) {
      log.warn("This worker has lost a job to another");
      return "retry";
    }
    if (task.closing.aborted && !(error instanceof Stuck)) return { wait: 0 };
    if (error instanceof Paused) return { wait: error.wait };
    if (!(error instanceof Stuck)) engine.counters.count("job_failures", task.effect.type);
    if (!(error instanceof Stuck) && !isRefusal(error) && task.tries < tries) {
      log.warn({ ...about, err: error }, "A job failed, and will be tried again");
      return "retry";
    }
    if (!(error instanceof Stuck)) log.error({ ...about, err: error }, "A job failed for good");
    await giveUp(error);
    return undefined;
  }
}
