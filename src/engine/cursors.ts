import type { Redis } from "ioredis";
import { PREFIX, readTime, toOptionalNumber } from "./redis/client.ts";

/** Allows for GitHub's clock and for lists that lag. What is seen twice counts once. */
const OVERLAP_MS = 2 * 60_000;
/** Less than the time for which the inbox remembers what it has seen. */
const MAX_LOOK_BACK_MS = 7 * 24 * 3600_000;

export const MARK_SECONDS = 30 * 24 * 3600;

const getKey = (name: string | number) => `${PREFIX}cursor:${name}`;

/** How far the search for missed events has come, for a repository or for the App's deliveries. */
export class Cursors {
  constructor(private readonly redis: Redis) {}

  /**
   * The period to search. Events from more than `lookBack` before the first search are never handled. `last` is when
   * the previous search began. With `hasGap`, something may have happened between that and `since`, as before a
   * restore.
   */
  async window(name: string | number, lookBack = 0) {
    const now = await readTime(this.redis);
    await this.redis.hsetnx(getKey(name), "first", Math.floor((now - lookBack) / 1000) * 1000);
    const { first, reached } = await this.read(name);
    const last = reached ?? first ?? now;
    const since = Math.max(first ?? now, last - OVERLAP_MS, now - MAX_LOOK_BACK_MS);
    return { since, last, now, hasGap: !reached || since > last };
  }

  async read(name: string | number) {
    const [first, reached] = (await this.redis.hmget(getKey(name), "first", "reached")).map(toOptionalNumber);
    return { first, reached };
  }

  /** A mark is a small fact about the events seen so far, such as the time of a label's last webhook. */
  async getMark(name: string): Promise<number | undefined> {
    return toOptionalNumber(await this.redis.get(`${PREFIX}mark:${name}`));
  }

  async setMark(name: string, value: number): Promise<void> {
    await this.redis.set(`${PREFIX}mark:${name}`, value, "EX", MARK_SECONDS);
  }

  async advance(name: string | number, time: number): Promise<void> {
    await this.redis.hset(getKey(name), "reached", time);
  }
}
