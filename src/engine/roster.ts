import type { Redis } from "ioredis";
import { PREFIX, timeOf } from "./redis.ts";

const KEY = `${PREFIX}harnesses`;
const HEARTBEAT = 20_000;

/** The harnesses that some live worker offers. */
export class Roster {
  constructor(private readonly redis: Redis) {}

  /** Keeps offering until the function that it gives is called. */
  async offer(names: string[], onError: (error: unknown) => void): Promise<() => void> {
    const beat = async () => {
      const now = await timeOf(this.redis);
      // The scores fall along the list, so that a worker's first harness is listed first.
      await Promise.all(names.map((name, index) => this.redis.zadd(KEY, now + 3 * HEARTBEAT - index, name)));
    };
    await beat();
    const timer = setInterval(() => void beat().catch(onError), HEARTBEAT);
    return () => clearInterval(timer);
  }

  async harnesses(): Promise<string[]> {
    return this.redis.zrevrangebyscore(KEY, "+inf", await timeOf(this.redis));
  }
}
