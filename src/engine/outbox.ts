import type { Redis } from "ioredis";
import { z } from "zod";
import { type IssueKey, issueKeySchema } from "../threads/documents.ts";
import { type Effect, effectSchema, keyOf, type Planned, QUEUES, queueOf } from "../threads/effects.ts";
import { PREFIX, script } from "./redis.ts";

/** A worker that has not renewed its lease for this long counts as dead. */
export const LEASE = 10_000;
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

export function entryOf(
  { repo, number }: IssueKey,
  { effect, on = number, at = 0, slot, needs = [], prefers = "" }: Planned,
) {
  const key = { repo, number: on };
  return {
    id: `${nameOf(key)}/${keyOf(effect)}`,
    queue: queueOf(effect),
    body: JSON.stringify({ key, effect }),
    at,
    slot: slot?.name ?? "",
    limit: slot?.limit ?? 0,
    needs: needs.join(" "),
    prefers,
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
  redis.call('HSET', key, 'needs', e.needs, 'prefers', e.prefers)
  redis.call('HINCRBY', key, 'version', 1)
  redis.call('ZADD', P .. 'due', math.max(e.at, now + (e.at == 0 and 1000 or 0)), e.id)
end
`;

const plan = script(PLAN);

/** Lua: the sets in which an effect counts against its repository and its worker. */
const SEATS = `
local key, lease = P .. 'effect:' .. a.id, P .. 'lease:' .. a.id
local queue, slot, worker = unpack(redis.call('HMGET', key, 'queue', 'slot', 'worker'))
local seats = {}
if slot and slot ~= '' then table.insert(seats, P .. 'slots:' .. slot) end
if worker then table.insert(seats, P .. 'load:' .. worker .. ':' .. queue) end
`;

/** Lua. A seat outlasts its lease a little, so that interrupted work is in line again before the seat is free. */
const HOLD = `
redis.call('SET', lease, a.token, 'PX', ${LEASE})
redis.call('ZADD', P .. 'due', now + ${LEASE + 1}, a.id)
for _, set in ipairs(seats) do redis.call('ZADD', set, now + ${LEASE + 1000}, a.id) end
`;

const claim = script(`${SEATS}
local body, version, at, limit = unpack(redis.call('HMGET', key, 'body', 'version', 'at', 'limit'))
if not body or (a.worker and a.worker ~= worker) then return end
local held = redis.call('PTTL', lease)
if tonumber(at) > now or held > 0 then
  redis.call('ZADD', P .. 'due', math.max(tonumber(at), now + held + 1), a.id)
  return
end
-- Its reservation may have run out, and the slot have gone to another.
if slot ~= '' then
  redis.call('ZREM', seats[1], a.id)
  if redis.call('ZCOUNT', seats[1], now + 1, '+inf') >= tonumber(limit) then return end
end
if a.worker then redis.call('HSET', key, 'prefers', a.worker, 'reserved', 0) end
${HOLD}
return { body, tonumber(version), redis.call('HINCRBY', key, 'tries', 1) }
`);

const renew = script(`${SEATS}
if redis.call('GET', lease) ~= a.token then return 0 end
${HOLD}
return 1
`);

const release = script(`${SEATS}
if redis.call('GET', lease) ~= a.token then return {} end
redis.call('DEL', lease)
for _, set in ipairs(seats) do redis.call('ZREM', set, a.id) end
redis.call('HDEL', key, 'worker', 'reserved')
local version, at = unpack(redis.call('HMGET', key, 'version', 'at'))
at = tonumber(at)
if tonumber(version) == a.version then
  if not a.again then
    redis.call('DEL', key)
    redis.call('ZREM', P .. 'due', a.id)
    return {}
  end
  at = now + a.again.after
  redis.call('HSET', key, 'at', string.format('%.0f', at))
  if a.again.needs then redis.call('HSET', key, 'needs', a.again.needs) end
  if not a.again.counts then redis.call('HINCRBY', key, 'tries', -1) end
end
redis.call('ZADD', P .. 'due', math.max(now, at), a.id)
return at <= now and { { a.id, queue } } or {}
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

  size(): Promise<number> {
    return this.redis.zcard(`${PREFIX}due`);
  }

  /** Nothing when the effect is done, not due, leased by another, or placed on another `worker`. */
  async claim(lease: Lease, worker?: string): Promise<Claim | undefined> {
    const reply = await claim(this.redis, { ...lease, worker });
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
    again?: { after: number; counts: boolean; needs?: string },
  ): Promise<WakeUp[]> {
    return wakeUps.parse(await release(this.redis, { ...lease, version, again }));
  }

  /** Timers that are due, retries, and effects whose worker died or whose wake-up was lost. */
  async sweep(): Promise<WakeUp[]> {
    return wakeUps.parse(await sweep(this.redis, {}));
  }
}
