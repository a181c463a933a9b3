import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { z } from "zod";
import { PREFIX, script } from "../redis/client.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** A write waits for its turn at most this long. Beyond that its job gives up the worker, and comes back. */
const MAX_WAIT_MS = 5000;
const LOW_PRIORITY_SHARE = 1 / 5;

const reserve = script(`
local key = P .. 'pace:' .. a.installation
local writes, lowPriority = key .. ':writes', key .. ':progress'
redis.call('ZREMRANGEBYSCORE', writes, '-inf', now - ${HOUR})
redis.call('ZREMRANGEBYSCORE', lowPriority, '-inf', now - ${HOUR})
local turn = now
local last = redis.call('ZRANGE', writes, -1, -1, 'WITHSCORES')[2]
if last then turn = math.max(turn, last + ${MINUTE} / a.perMinute) end
local limiting = redis.call('ZRANGE', writes, -a.perHour, -a.perHour, 'WITHSCORES')[2]
if limiting then turn = math.max(turn, limiting + ${HOUR}) end
local wait = math.ceil(turn - now)
if wait > ${MAX_WAIT_MS} then return { 0, wait } end
if a.lowPriority then
  if redis.call('ZCARD', lowPriority) + 1 > a.perHour * ${LOW_PRIORITY_SHARE}
    or redis.call('ZCOUNT', lowPriority, now - ${MINUTE}, '+inf') + 1 > a.perMinute * ${LOW_PRIORITY_SHARE} then
    return { 0, ${MINUTE} }
  end
  redis.call('ZADD', lowPriority, turn, a.id)
  redis.call('PEXPIRE', lowPriority, ${2 * HOUR})
end
redis.call('ZADD', writes, turn, a.id)
redis.call('PEXPIRE', writes, ${2 * HOUR})
return { 1, wait }
`);

/** Keeps all processes together within one installation's quota of writes. Times are in milliseconds. */
export class RateLimiter {
  constructor(
    private readonly redis: Redis,
    private readonly quota: { perMinute: number; perHour: number },
  ) {}

  /** When `granted`, the write may go after `wait`. Otherwise, ask again after `wait`. */
  async reserve(installation: number, lowPriority: boolean): Promise<{ granted: boolean; wait: number }> {
    const reply = await reserve(this.redis, { ...this.quota, installation, lowPriority, id: randomUUID() });
    const [granted, wait] = z.tuple([z.number(), z.number()]).parse(reply);
    return { granted: granted === 1, wait };
  }

  async pause(installation: number, time: number): Promise<void> {
    await this.redis.set(`${PREFIX}pace:${installation}:paused`, 1, "PX", Math.ceil(time));
  }

  async pausedFor(installation: number): Promise<number> {
    return Math.max(0, await this.redis.pttl(`${PREFIX}pace:${installation}:paused`));
  }
}
