import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { script } from "../redis/client.ts";
import type { Lease } from "./outbox.ts";

const POLL_MS = 50;
/** Only a dead job's lock stays this long. */
const KEEP_SECONDS = 24 * 3600;

const take = script(`
local key = P .. 'lease:lock:' .. a.name
local id, token = unpack(redis.call('HMGET', key, 'id', 'token'))
if id and redis.call('GET', P .. 'lease:' .. id) == token then return 0 end
redis.call('HSET', key, 'id', a.id, 'token', a.token)
redis.call('EXPIRE', key, ${KEEP_SECONDS})
return 1
`);

const release = script(`
local key = P .. 'lease:lock:' .. a.name
if redis.call('HGET', key, 'token') == a.token then redis.call('DEL', key) end
`);

/** Lets jobs on any workers take turns at one piece of work. A lock ends with the lease of the job that holds it. */
export class Locks {
  constructor(private readonly redis: Redis) {}

  async with<Result>(
    name: string,
    { lease, signal }: { lease: Lease; signal: AbortSignal },
    work: () => Promise<Result>,
  ): Promise<Result> {
    while ((await take(this.redis, { name, ...lease })) === 0) await sleep(POLL_MS, undefined, { signal });
    try {
      return await work();
    } finally {
      await release(this.redis, { name, ...lease });
    }
  }
}
