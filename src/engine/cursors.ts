import type { Redis } from "ioredis";
import { PREFIX, readTime, script, toOptionalNumber } from "./redis/client.ts";

/** Allows for GitHub's clock and for lists that lag. What is seen twice counts once. */
const OVERLAP_MS = 2 * 60_000;
/** Less than the time for which the inbox remembers what it has seen. */
const MAX_LOOK_BACK_MS = 7 * 24 * 3600_000;

export const MARK_SECONDS = 30 * 24 * 3600;

const getKey = (name: string | number) => `${PREFIX}cursor:${name}`;

const rewind = script(`
local earlier = tonumber(redis.call('HGET', a.key, 'rewound') or a.time)
redis.call('HSET', a.key, 'rewound', string.format('%.0f', math.min(earlier, a.time)), 'rewoundAt', string.format('%.0f', now))
`);

const advance = script(`
redis.call('HSET', a.key, 'reached', string.format('%.0f', a.time))
-- A search that began before the rewind has not served it.
if tonumber(redis.call('HGET', a.key, 'rewoundAt') or 0) < a.time then redis.call('HDEL', a.key, 'rewound', 'rewoundAt') end
`);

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
    const { first, reached, rewound } = await this.read(name);
    const last = reached ?? first ?? now;
    const from = Math.min(last, rewound ?? last);
    const since = Math.max(first ?? now, from - OVERLAP_MS, now - MAX_LOOK_BACK_MS);
    return { since, last, now, hasGap: !reached || since > last };
  }

  async read(name: string | number) {
    const fields = await this.redis.hmget(getKey(name), "first", "reached", "rewound");
    const [first, reached, rewound] = fields.map(toOptionalNumber);
    return { first, reached, rewound };
  }

  /** A mark is a small fact about the events seen so far, such as the time of a label's last webhook. */
  async getMark(name: string): Promise<number | undefined> {
    return toOptionalNumber(await this.redis.get(`${PREFIX}mark:${name}`));
  }

  async setMark(name: string, value: number): Promise<void> {
    await this.redis.set(`${PREFIX}mark:${name}`, value, "EX", MARK_SECONDS);
  }

  /** `time` is when the search began. */
  async advance(name: string | number, time: number): Promise<void> {
    await advance(this.redis, { key: getKey(name), time });
  }

  /** The next search goes back to `time`. */
  async rewind(name: string | number, time: number): Promise<void> {
    await rewind(this.redis, { key: getKey(name), time });
  }
}
