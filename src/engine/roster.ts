import type { Redis } from "ioredis";
import { z } from "zod";
import { PREFIX, timeOf } from "./redis.ts";

const HARNESSES = `${PREFIX}harnesses`;
const WORKERS = `${PREFIX}workers`;
const ADDRESS = `${PREFIX}address`;
const HEARTBEAT = 3000;
/** A worker that has been silent for this long counts as gone. */
const SILENCE = 3 * HEARTBEAT;
/** Harnesses stay on offer while their worker restarts. */
const OFFER = 60_000;

const workerSchema = z.object({
  name: z.string(),
  harnesses: z.array(z.string()),
  concurrency: z.number(),
  running: z.number(),
});
const beatSchema = workerSchema.extend({ at: z.number() });

export type Enlisted = z.output<typeof workerSchema>;

/** The live workers, and the harnesses that they offer. */
export class Roster {
  constructor(private readonly redis: Redis) {}

  /** Keeps the worker listed until the function that it gives is called. */
  async enlist(describe: () => Enlisted, onError: (error: unknown) => void): Promise<() => Promise<void>> {
    const beat = async () => {
      const worker = describe();
      const at = await timeOf(this.redis);
      const writes = this.redis.multi().hset(WORKERS, worker.name, JSON.stringify({ ...worker, at }));
      // The scores fall along the list, so that a worker's first harness is listed first.
      for (const [index, name] of worker.harnesses.entries())
        writes.zadd(HARNESSES, at + OFFER - index, name);
      await writes.exec();
    };
    await beat();
    let beating = Promise.resolve();
    const timer = setInterval(() => void (beating = beat().catch(onError)), HEARTBEAT);
    return async () => {
      clearInterval(timer);
      if (this.redis.status !== "ready") return;
      await beating;
      await this.redis.hdel(WORKERS, describe().name).catch(onError);
    };
  }

  /** Where the server listens, for the commands that run beside it. */
  async noteAddress(url: string): Promise<void> {
    await this.redis.set(ADDRESS, url);
  }

  async address(): Promise<string | undefined> {
    return (await this.redis.get(ADDRESS)) ?? undefined;
  }

  async workers(): Promise<Enlisted[]> {
    const [now, rows] = await Promise.all([timeOf(this.redis), this.redis.hvals(WORKERS)]);
    const beats = rows.map((json) => beatSchema.parse(JSON.parse(json)));
    const gone = beats.filter(({ at }) => now - at > OFFER).map(({ name }) => name);
    if (gone.length > 0) await this.redis.hdel(WORKERS, ...gone);
    return beats
      .filter(({ at }) => now - at <= SILENCE)
      .map((beat) => workerSchema.parse(beat))
      .toSorted((one, other) => one.name.localeCompare(other.name));
  }

  async harnesses(): Promise<string[]> {
    return this.redis.zrevrangebyscore(HARNESSES, "+inf", await timeOf(this.redis));
  }
}
