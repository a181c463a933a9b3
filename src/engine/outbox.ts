import type { Redis } from "ioredis";
import { z } from "zod";
import { type IssueKey, issueKeySchema } from "../threads/documents.ts";
import { type Effect, effectSchema, keyOf, type Planned, QUEUES, queueOf } from "../threads/effects.ts";
import { PREFIX, script } from "./redis.ts";

/** A worker that has not renewed its lease for this long counts as dead. */
export const LEASE = 15_000;
/** An effect that waits is woken again after this long, in case its wake-up was lost. */
const WAKE_AGAIN = 15_000;

export const nameOf = ({ repo, number }: IssueKey) => `${repo}/${number}`;

const wakeUps = z.array(z.tuple([z.string(), z.enum(QUEUES)]));
const body = z.object({ key: issueKeySchema, effect: effectSchema });

/** An effect's id and queue. */
export type WakeUp = z.output<typeof wakeUps>[number];

export interface Lease {
  id: string;
  token: string;
}

export interface Claim extends z.output<typeof body> {
  version: number;
  /** Counts this try, and those that failed or whose worker died. */
  tries: number;
}

export function entryOf({ repo, number }: IssueKey, { effect, on = number, at = 0, slot }: Planned) {
  const key = { repo, number: on };
  return {
    id: `${nameOf(key)}/${keyOf(effect)}`,
    queue: queueOf(effect),
    body: JSON.stringify({ key, effect }),
    at,
    slot: slot?.name ?? "",
    limit: slot?.limit ?? 0,
  };
}

export function wakeUpsOf(entries: ReturnType<typeof entryOf>[]): WakeUp[] {
  return entries.filter(({ at }) => at === 0).map(({ id, queue }) => [id, queue]);
}

/** Lua: writes `a.effects` to the outbox. */
export const PLAN = `
for _, e in ipairs(a.effects) do
  local key = P .. 'effect:' .. e.id
  redis.call('HSET', key, 'body', e.body, 'queue', e.queue, 'at', e.at, 'slot', e.slot, 'limit', e.limit, 'tries', 0)
  redis.call('HINCRBY', key, 'version', 1)
  redis.call('ZADD', P .. 'due', math.max(e.at, now + (e.at == 0 and 1000 or 0)), e.id)
end
`;

const plan = script(PLAN);

const claim = script(`
local key, lease = P .. 'effect:' .. a.id, P .. 'lease:' .. a.id
local body, version, at, slot, limit = unpack(redis.call('HMGET', key, 'body', 'version', 'at', 'slot', 'limit'))
if not body then return end
if tonumber(at) > now then
  redis.call('ZADD', P .. 'due', at, a.id)
  return
end
local held = redis.call('PTTL', lease)
if held > 0 then
  redis.call('ZADD', P .. 'due', now + held, a.id)
  return
end
if slot ~= '' then
  local slots, waiting = P .. 'slots:' .. slot, P .. 'waiting:' .. slot
  redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
  if redis.call('ZCARD', slots) >= tonumber(limit) then
    redis.call('ZADD', waiting, 'NX', now, a.id)
    redis.call('ZADD', P .. 'due', now + ${WAKE_AGAIN}, a.id)
    return
  end
  redis.call('ZREM', waiting, a.id)
  redis.call('ZADD', slots, now + ${LEASE}, a.id)
end
redis.call('SET', lease, a.token, 'PX', ${LEASE})
redis.call('ZADD', P .. 'due', now + ${LEASE}, a.id)
return { body, tonumber(version), redis.call('HINCRBY', key, 'tries', 1) }
`);

const renew = script(`
local lease = P .. 'lease:' .. a.id
if redis.call('GET', lease) ~= a.token then return 0 end
redis.call('PEXPIRE', lease, ${LEASE})
redis.call('ZADD', P .. 'due', now + ${LEASE}, a.id)
local slot = redis.call('HGET', P .. 'effect:' .. a.id, 'slot')
if slot and slot ~= '' then redis.call('ZADD', P .. 'slots:' .. slot, now + ${LEASE}, a.id) end
return 1
`);

const release = script(`
local key, lease = P .. 'effect:' .. a.id, P .. 'lease:' .. a.id
local woken = {}
if redis.call('GET', lease) ~= a.token then return woken end
redis.call('DEL', lease)
local version, queue, at, slot, limit = unpack(redis.call('HMGET', key, 'version', 'queue', 'at', 'slot', 'limit'))
if slot ~= '' then
  redis.call('ZREM', P .. 'slots:' .. slot, a.id)
  local free = tonumber(limit) - redis.call('ZCARD', P .. 'slots:' .. slot)
  if free > 0 then
    for _, id in ipairs(redis.call('ZRANGE', P .. 'waiting:' .. slot, 0, free - 1)) do
      table.insert(woken, { id, redis.call('HGET', P .. 'effect:' .. id, 'queue') })
    end
  end
end
if tonumber(version) ~= a.version then
  redis.call('ZADD', P .. 'due', math.max(now, tonumber(at)), a.id)
  if tonumber(at) <= now then table.insert(woken, { a.id, queue }) end
elseif a.again then
  redis.call('HSET', key, 'at', now + a.again.after)
  if not a.again.counts then redis.call('HINCRBY', key, 'tries', -1) end
  redis.call('ZADD', P .. 'due', now + a.again.after, a.id)
else
  redis.call('DEL', key)
  redis.call('ZREM', P .. 'due', a.id)
end
return woken
`);

const sweep = script(`
local woken = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', P .. 'due', '-inf', now, 'LIMIT', 0, 500)) do
  redis.call('ZADD', P .. 'due', now + ${WAKE_AGAIN}, id)
  table.insert(woken, { id, redis.call('HGET', P .. 'effect:' .. id, 'queue') })
end
return woken
`);

/** What is still to be done. It is the truth; a BullMQ job only wakes a worker for one of its entries. */
export class Outbox {
  constructor(private readonly redis: Redis) {}

  async plan(key: IssueKey, planned: Planned): Promise<WakeUp[]> {
    const effects = [entryOf(key, planned)];
    await plan(this.redis, { effects });
    return wakeUpsOf(effects);
  }

  async holds(key: IssueKey, effect: Effect): Promise<boolean> {
    return (await this.redis.exists(`${PREFIX}effect:${entryOf(key, { effect }).id}`)) === 1;
  }

  /** Nothing when the effect is done, not due, leased by another, or refused a slot. */
  async claim(lease: Lease): Promise<Claim | undefined> {
    const reply = await claim(this.redis, lease);
    if (reply === null) return undefined;
    const [json, version, tries] = z.tuple([z.string(), z.number(), z.number()]).parse(reply);
    return { ...body.parse(JSON.parse(json)), version, tries };
  }

  async renew(lease: Lease): Promise<boolean> {
    return (await renew(this.redis, lease)) === 1;
  }

  /** The effect is done, unless it is to run `again` or was planned anew in the meantime. */
  async release(
    lease: Lease,
    version: number,
    again?: { after: number; counts: boolean },
  ): Promise<WakeUp[]> {
    return wakeUps.parse(await release(this.redis, { ...lease, version, again }));
  }

  /** Timers that are due, retries, and effects whose worker died or whose wake-up was lost. */
  async sweep(): Promise<WakeUp[]> {
    return wakeUps.parse(await sweep(this.redis, {}));
  }
}
