import type { Redis } from "ioredis";
import { z } from "zod";
import { DEFAULT_TIMERS, LONG_QUEUES } from "./policy.ts";
import { PREFIX, script, readTime } from "../redis/client.ts";

export const HARNESSES = `${PREFIX}harnesses`;
export const WORKERS = `${PREFIX}workers`;
const ADDRESS = `${PREFIX}address`;
/** As shares of a lease. A silent worker counts as gone before its leases end, so its work is not given back to it. */
const HEARTBEAT = 0.2;
const MAX_SILENCE = 0.7;
/** A harness stays listed this long after a heartbeat, so that it does not vanish while its worker restarts. */
const OFFER_MS = 60_000;

const workerSchema = z.object({
  name: z.string(),
  harnesses: z.array(z.string()),
  tags: z.array(z.string()),
  capacity: z.record(z.enum(LONG_QUEUES), z.number()),
  /** Why it takes no new work. */
  paused: z.string().optional(),
});
const heartbeatSchema = workerSchema.extend({ expires: z.number().default(0) });

export type WorkerInfo = z.output<typeof workerSchema>;

const heartbeat = script(`
redis.call('HSET', '${WORKERS}', a.name, string.format('{"expires":%.0f,', now + a.silenceMs) .. string.sub(ARGV[1], 2))
-- The scores fall along the list, so that a worker's first harness is listed first.
for index, name in ipairs(a.harnesses) do redis.call('ZADD', '${HARNESSES}', now + ${OFFER_MS} - index, name) end
`);

/** The live workers, and the harnesses that they offer. */
export class WorkerRegistry {
  constructor(
    private readonly redis: Redis,
    private readonly timers = DEFAULT_TIMERS,
  ) {}

  /** Keeps the worker listed until `leave`. `refresh` sends a heartbeat at once. */
  async register(describe: () => WorkerInfo, onError: (error: unknown) => void) {
    const { lease } = this.timers;
    const send = (silenceMs: number) => heartbeat(this.redis, { ...describe(), silenceMs });
    await send(lease * MAX_SILENCE);
    const refresh = async (silenceMs = lease * MAX_SILENCE) => {
      if (this.redis.status === "ready") await send(silenceMs).catch(onError);
    };
    const timer = setInterval(() => void refresh(), lease * HEARTBEAT);
    return {
      refresh: () => refresh(),
      // Its entry stays, expired, so that `forgetGone` finds its queues.
      leave: () => {
        clearInterval(timer);
        return refresh(-1);
      },
    };
  }

  /** Where the server listens, for the commands that run beside it. */
  async setAddress(url: string): Promise<void> {
    await this.redis.set(ADDRESS, url);
  }

  async address(): Promise<string | undefined> {
    return (await this.redis.get(ADDRESS)) ?? undefined;
  }

  async workers() {
    const [now, heartbeats] = await Promise.all([readTime(this.redis), this.readHeartbeats()]);
    const live = heartbeats.filter(({ expires }) => now <= expires);
    return Promise.all(
      live.map(async ({ name, harnesses, tags, capacity, paused }) => {
        const running = await this.redis.zcount(`${PREFIX}load:${name}:runs`, now, "+inf");
        return { name, harnesses, tags, paused, concurrency: capacity.runs, running };
      }),
    );
  }

  /** Forgets the workers that have been gone for `time`, and gives their names. */
  async forgetGone(time: number): Promise<string[]> {
    const now = await readTime(this.redis);
    const gone = (await this.readHeartbeats())
      .filter(({ expires }) => now - expires > time)
      .map(({ name }) => name);
    for (const name of gone) {
      await this.redis.del(LONG_QUEUES.map((queue) => `${PREFIX}load:${name}:${queue}`));
      await this.redis.hdel(WORKERS, name);
    }
    return gone;
  }

  async harnesses(): Promise<string[]> {
    return this.redis.zrevrangebyscore(HARNESSES, "+inf", await readTime(this.redis));
  }

  private async readHeartbeats() {
    const heartbeats = (await this.redis.hvals(WORKERS)).map((json) =>
      heartbeatSchema.parse(JSON.parse(json)),
    );
    return heartbeats.toSorted((one, other) => one.name.localeCompare(other.name));
  }
}
