import type { Redis } from "ioredis";
import { z } from "zod";
import { type IssueKey, issueKeySchema } from "../../threads/model/documents.ts";
import { type Effect, effectSchema, type EffectRequest } from "../../threads/model/effects.ts";
import { DEFAULT_TIMERS, effectKey, type QueuePolicies } from "./policy.ts";
import { formatKey, PREFIX, script } from "../redis/client.ts";

/** The sweep queues an effect again when its job has not started this long after its time. */
const SWEEP_GRACE_MS = 1000;
const SWEEP_AGAIN_MS = 15_000;

const bodySchema = z.object({ key: issueKeySchema, effect: effectSchema });
const pendingSchema = z.tuple([z.string(), z.number()]).transform(([id, delay]) => ({ id, delay }));
const parsePending = (reply: unknown) => (reply === null ? undefined : pendingSchema.parse(reply));
const claimSchema = z
  .tuple([z.string(), z.number(), z.number()])
  .transform(([json, version, tries]) => ({ ...bodySchema.parse(JSON.parse(json)), version, tries }));
const claimReplySchema = z.union([pendingSchema, claimSchema]);

/** An effect that needs a job. Its id is `REPO/NUMBER/TYPE`, and then its key if it has one. */
export type Pending = z.output<typeof pendingSchema>;
/** `tries` counts this try, and those that failed or whose worker died. */
export type StoredClaim = z.output<typeof claimSchema>;

export interface Lease {
  id: string;
  token: string;
}

/** When an effect is to run again. A try that only waits is not counted. */
export interface Again {
  delay: number;
  isCounted: boolean;
  needs?: string;
}

type Entry = ReturnType<Outbox["buildEntry"]>;

export const toPending = (entries: Entry[]): Pending[] =>
  entries.map(({ id, at }) => ({ id, delay: Math.max(0, at - Date.now()) }));

/** Lua: writes `a.effects` to the outbox. `due` holds each effect, by the time at which the sweep looks at it. */
export const ADD_EFFECTS = `
for _, e in ipairs(a.effects) do
  local key = P .. 'effect:' .. e.id
  redis.call('HSET', key, 'body', e.body, 'queue', e.queue, 'at', e.at, 'slot', e.slot, 'limit', e.limit, 'tries', 0)
  redis.call('HSET', key, 'needs', e.needs, 'prefers', e.prefers)
  redis.call('HINCRBY', key, 'version', 1)
  redis.call('ZADD', P .. 'due', math.max(e.at, now) + ${SWEEP_GRACE_MS}, e.id)
end
`;

const addEffects = script(ADD_EFFECTS);

/** Lua: `slots` are the sets in which an effect counts against the limits of its repository and its worker. */
const SLOTS = `
local key, lease = P .. 'effect:' .. a.id, P .. 'lease:' .. a.id
local queue, slot, worker = unpack(redis.call('HMGET', key, 'queue', 'slot', 'worker'))
local slots = {}
if slot and slot ~= '' then table.insert(slots, P .. 'slots:' .. slot) end
if worker then table.insert(slots, P .. 'load:' .. worker .. ':' .. queue) end
`;

/** Lua. A slot outlasts its lease a little, so that interrupted work is in line again before the slot is free. */
const HOLD = `
redis.call('SET', lease, a.token, 'PX', a.leaseMs)
redis.call('ZADD', P .. 'due', now + a.leaseMs + 1, a.id)
for _, set in ipairs(slots) do redis.call('ZADD', set, now + a.leaseMs + 1000, a.id) end
`;

const claim = script(`${SLOTS}
local body, version, at, limit = unpack(redis.call('HMGET', key, 'body', 'version', 'at', 'limit'))
if not body or (a.worker and a.worker ~= worker) then return end
local held = redis.call('PTTL', lease)
if held > 0 then
  redis.call('ZADD', P .. 'due', now + held + 1, a.id)
  return
end
if tonumber(at) > now then return { a.id, math.ceil(at - now) } end
-- Its reservation may have run out, and the slot have gone to another effect.
if slot ~= '' then
  redis.call('ZREM', slots[1], a.id)
  if redis.call('ZCOUNT', slots[1], now + 1, '+inf') >= tonumber(limit) then return end
end
if a.worker then redis.call('HSET', key, 'prefers', a.worker, 'reserved', 0) end
${HOLD}
return { body, tonumber(version), redis.call('HINCRBY', key, 'tries', 1) }
`);

const renew = script(`${SLOTS}
if redis.call('GET', lease) ~= a.token then return 0 end
${HOLD}
return 1
`);

const release = script(`${SLOTS}
if redis.call('GET', lease) ~= a.token then return end
redis.call('DEL', lease)
for _, set in ipairs(slots) do redis.call('ZREM', set, a.id) end
redis.call('HDEL', key, 'worker', 'reserved')
local version, at = unpack(redis.call('HMGET', key, 'version', 'at'))
if tonumber(version) == a.version then
  if not a.again then
    redis.call('DEL', key)
    redis.call('ZREM', P .. 'due', a.id)
    return
  end
  at = now + a.again.delay
  redis.call('HSET', key, 'at', string.format('%.0f', at))
  if a.again.needs then redis.call('HSET', key, 'needs', a.again.needs) end
  if not a.again.isCounted then redis.call('HINCRBY', key, 'tries', -1) end
end
local delay = math.max(0, math.ceil(at - now))
redis.call('ZADD', P .. 'due', now + delay + ${SWEEP_GRACE_MS}, a.id)
return { a.id, delay }
`);

const getPending = script(`
local at = redis.call('HGET', P .. 'effect:' .. a.id, 'at')
if at then return { a.id, math.max(0, math.ceil(at - now)) } end
`);

const sweep = script(`
local found = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', P .. 'due', '-inf', now, 'LIMIT', 0, 500)) do
  local delay = math.max(0, math.ceil((redis.call('HGET', P .. 'effect:' .. id, 'at') or 0) - now))
  redis.call('ZADD', P .. 'due', now + delay + (delay > 0 and ${SWEEP_GRACE_MS} or ${SWEEP_AGAIN_MS}), id)
  table.insert(found, { id, delay })
end
return found
`);

/** The effects that are still to be done. It is written together with the documents, so BullMQ's jobs can be rebuilt from it. */
export class Outbox {
  constructor(
    private readonly redis: Redis,
    readonly policies: QueuePolicies,
    readonly timers = DEFAULT_TIMERS,
  ) {}

  /** What `ADD_EFFECTS` takes in `a.effects`. */
  buildEntry(
    { repo, number }: IssueKey,
    { effect, on = number, at = 0, slot, needs = [], prefers = "" }: EffectRequest,
  ) {
    const key = { repo, number: on };
    return {
      id: `${formatKey(key)}/${effectKey(this.policies, effect)}`,
      queue: this.policies[effect.type].queue,
      body: JSON.stringify({ key, effect }),
      at,
      slot: slot?.name ?? "",
      limit: slot?.limit ?? 0,
      needs: needs.join(" "),
      prefers,
    };
  }

  async addEffect(key: IssueKey, request: EffectRequest): Promise<Pending[]> {
    const effects = [this.buildEntry(key, request)];
    await addEffects(this.redis, { effects });
    return toPending(effects);
  }

  async has(key: IssueKey, effect: Effect): Promise<boolean> {
    return (await this.redis.exists(`${PREFIX}effect:${this.buildEntry(key, { effect }).id}`)) === 1;
  }

  async getPending(id: string): Promise<Pending | undefined> {
    return parsePending(await getPending(this.redis, { id }));
  }

  size(): Promise<number> {
    return this.redis.zcard(`${PREFIX}due`);
  }

  /** `Pending` when the effect is not due yet. Nothing when it is done, leased by another, or given to another `worker`. */
  async claim(lease: Lease, worker?: string): Promise<StoredClaim | Pending | undefined> {
    const reply = await claim(this.redis, { ...lease, leaseMs: this.timers.lease, worker });
    return reply === null ? undefined : claimReplySchema.parse(reply);
  }

  async renew(lease: Lease): Promise<boolean> {
    return (await renew(this.redis, { ...lease, leaseMs: this.timers.lease })) === 1;
  }

  /** The effect is done, unless it is to run `again` or was added again in the meantime. */
  async release(lease: Lease, version: number, again?: Again): Promise<Pending | undefined> {
    return parsePending(await release(this.redis, { ...lease, version, again }));
  }

  /** The effects whose job was lost or whose worker died. */
  async sweep(): Promise<Pending[]> {
    return pendingSchema.array().parse(await sweep(this.redis, {}));
  }

  /** Has the next sweeps queue every effect, also those whose time has not come. */
  async markAllForSweep(): Promise<void> {
    await this.redis.zunionstore(`${PREFIX}due`, 1, `${PREFIX}due`, "WEIGHTS", 0);
  }
}
