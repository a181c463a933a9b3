import type { Redis } from "ioredis";
import { z } from "zod";
import { PLACED } from "../threads/effects.ts";
import { PREFIX, script, timeOf } from "./redis.ts";

export const HARNESSES = `${PREFIX}harnesses`;
export const WORKERS = `${PREFIX}workers`;
const ADDRESS = `${PREFIX}address`;
const HEARTBEAT = 2000;
/** A worker that has been silent for this long counts as gone. That is before its leases end. */
export const SILENCE = 7000;
/** Harnesses stay on offer while their worker restarts. */
const OFFER = 60_000;

const workerSchema = z.object({
  name: z.string(),
  harnesses: z.array(z.string()),
  tags: z.array(z.string()),
  capacity: z.record(z.enum(PLACED), z.number()),
  /** Why it takes no new work. */
  paused: z.string().optional(),
});
const beatSchema = workerSchema.extend({ at: z.number() });

export type Enlisted = z.output<typeof workerSchema>;

const beat = script(`
redis.call('HSET', '${WORKERS}', a.name, string.format('{"at":%.0f,', now) .. string.sub(ARGV[1], 2))
-- The scores fall along the list, so that a worker's first harness is listed first.
for index, name in ipairs(a.harnesses) do redis.call('ZADD', '${HARNESSES}', now + ${OFFER} - index, name) end
`);

/** The live workers, and the harnesses that they offer. */
export class Roster {
  constructor(private readonly redis: Redis) {}

  /** Keeps the worker listed until `leave`. `refresh` tells of a change at once. */
  async enlist(describe: () => Enlisted, onError: (error: unknown) => void) {
    await beat(this.redis, describe());
    const refresh = async () => {
      if (this.redis.status === "ready") await beat(this.redis, describe()).catch(onError);
    };
    const timer = setInterval(() => void refresh(), HEARTBEAT);
    return {
      refresh,
      leave: async () => {
        clearInterval(timer);
        if (this.redis.status === "ready") await this.redis.hdel(WORKERS, describe().name).catch(onError);
      },
    };
  }

  /** Where the server listens, for the commands that run beside it. */
  async noteAddress(url: string): Promise<void> {
    await this.redis.set(ADDRESS, url);
  }

  async address(): Promise<string | undefined> {
    return (await this.redis.get(ADDRESS)) ?? undefined;
  }

  async workers() {
    const [now, beats] = await Promise.all([timeOf(this.redis), this.beats()]);
    const live = beats.filter(({ at }) => now - at <= SILENCE);
    return Promise.all(
      live.map(async ({ name, harnesses, tags, capacity, paused }) => {
        const running = await this.redis.zcount(`${PREFIX}load:${name}:runs`, now, "+inf");
        return { name, harnesses, tags, paused, concurrency: capacity.runs, running };
      }),
    );
  }

  /** Removes what is left of workers that have been gone for `time`. */
  async forgetGone(time: number): Promise<void> {
    const now = await timeOf(this.redis);
    for (const { name } of (await this.beats()).filter(({ at }) => now - at > time))
      await this.redis
        .del(PLACED.map((queue) => `${PREFIX}load:${name}:${queue}`))
        .then(() => this.redis.hdel(WORKERS, name));
  }

  async harnesses(): Promise<string[]> {
    return this.redis.zrevrangebyscore(HARNESSES, "+inf", await timeOf(this.redis));
  }

  private async beats() {
    const beats = (await this.redis.hvals(WORKERS)).map((json) => beatSchema.parse(JSON.parse(json)));
    return beats.toSorted((one, other) => one.name.localeCompare(other.name));
  }
}
