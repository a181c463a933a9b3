import type { Redis } from "ioredis";
import { PREFIX, script } from "../redis/client.ts";
import { writeTogether } from "../redis/failover.ts";

const take = script(`
local held, line = P .. 'places:' .. a.repo, P .. 'places:' .. a.repo .. ':line'
if not a.anyway then redis.call('SET', held .. ':limit', a.limit) end
if redis.call('SISMEMBER', held, a.thread) == 1 then return 1 end
redis.call('ZADD', line, 'NX', now, a.thread)
if not a.anyway and redis.call('SCARD', held) + redis.call('ZRANK', line, a.thread) >= a.limit then return 0 end
redis.call('ZREM', line, a.thread)
redis.call('SADD', held, a.thread)
return 1
`);

/** A repository has `max-open-prs` slots. A thread takes one before it starts, and others wait in line. */
export class OpenPullSlots {
  constructor(private readonly redis: Redis) {}

  async take(repo: number, thread: string, limit: number, { anyway = false } = {}): Promise<boolean> {
    return (await take(this.redis, { repo, thread, limit, anyway })) === 1;
  }

  /** Undefined while nobody waits. `line` has at most `limit` threads. */
  async read(repo: number): Promise<{ held: string[]; line: string[]; limit: number } | undefined> {
    const key = `${PREFIX}places:${repo}`;
    const limit = Number(await this.redis.get(`${key}:limit`));
    const line = await this.redis.zrange(`${key}:line`, "0", String(limit - 1));
    return line.length > 0 ? { held: await this.redis.smembers(key), line, limit } : undefined;
  }

  async leave(repo: number, thread: string): Promise<void> {
    const key = `${PREFIX}places:${repo}`;
    await writeTogether(this.redis, (writes) => writes.srem(key, thread).zrem(`${key}:line`, thread));
  }
}
