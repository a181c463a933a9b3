import type { Redis } from "ioredis";
import { z } from "zod";
import type { IssueKey } from "../threads/model/documents.ts";
import { type Outbox, type Pending, ADD_EFFECTS, toPending } from "./queue/outbox.ts";
import { formatKey, PREFIX, script, sendTogether } from "./redis/client.ts";
import { RECEIPT_SECONDS } from "./store.ts";

const deliverySchema = z.object({ id: z.string(), name: z.string(), payload: z.unknown(), at: z.number() });

export type Delivery = z.output<typeof deliverySchema>;

interface Seen {
  mark: string;
  /** An event that is no newer than this mark has come in another way. */
  otherMark: string;
  at: number;
}

/** An event's time can differ by this much between its webhook and GitHub's list. */
const SAME_EVENT_TOLERANCE_MS = 1000;

const add = script(`
if a.seen and a.seen.at <= tonumber(redis.call('GET', P .. 'mark:' .. a.seen.otherMark) or 0) + ${SAME_EVENT_TOLERANCE_MS} then return 0 end
-- The receipt holds the mark as it was, so that forgetting the delivery can put that back.
local before = a.seen and redis.call('GET', P .. 'mark:' .. a.seen.mark) or '0'
if not redis.call('SET', P .. 'delivery:' .. a.id, before, 'NX', 'EX', ${RECEIPT_SECONDS}) then return 0 end
local length = redis.call('RPUSH', P .. 'inbox:' .. a.name, string.format('%.0f', a.at or now) .. ' ' .. a.id .. ' ' .. ARGV[2])
if a.seen and a.seen.at > tonumber(before) then
  redis.call('SET', P .. 'mark:' .. a.seen.mark, string.format('%.0f', a.seen.at), 'EX', ${RECEIPT_SECONDS})
end
-- A longer list already has its effect.
if length == 1 then ${ADD_EFFECTS} end
return length
`);

const remove = script(`
local key = P .. 'inbox:' .. a.name
local first = redis.call('LINDEX', key, 0)
if first and string.match(first, '^%d+ (%S+)') == a.id then redis.call('LPOP', key) end
if not a.forget then return end
local before = redis.call('GET', P .. 'delivery:' .. a.id)
redis.call('DEL', P .. 'delivery:' .. a.id)
-- A newer mark is that of a later webhook, which makes this one needless.
if before and a.seen and tonumber(redis.call('GET', P .. 'mark:' .. a.seen.mark) or 0) == a.seen.at then
  redis.call('SET', P .. 'mark:' .. a.seen.mark, before, 'KEEPTTL')
end
`);

/** Webhooks that are stored and not yet handled, in one list for each issue or PR, so that they are handled in order. */
export class Inbox {
  constructor(
    private readonly redis: Redis,
    private readonly outbox: Outbox,
    private readonly enqueue: (effects: Pending[]) => Promise<void>,
  ) {}

  /** False for a duplicate. The same write stores the time in `seen` under its mark, if that is the newest so far. */
  async add(
    key: IssueKey,
    { at, ...delivery }: Omit<Delivery, "at"> & { at?: number },
    seen?: Seen,
  ): Promise<boolean> {
    const effects = [this.outbox.buildEntry(key, { effect: { type: "deliveries" } })];
    const args = { id: encodeURIComponent(delivery.id), name: formatKey(key), at, seen, effects };
    sendTogether(this.redis);
    const length = await add(this.redis, args, JSON.stringify(delivery));
    // The sweep makes up for a job that is lost, so the acknowledgement does not wait for BullMQ.
    if (length === 1) void this.enqueue(toPending(effects));
    return length !== 0;
  }

  async first(key: IssueKey): Promise<Delivery | undefined> {
    const entry = await this.redis.lindex(`${PREFIX}inbox:${formatKey(key)}`, 0);
    if (entry === null) return undefined;
    return deliverySchema.parse({ ...JSON.parse(entry.slice(entry.indexOf(" {"))), at: parseInt(entry) });
  }

  async remove(key: IssueKey, { id }: Delivery): Promise<void> {
    await remove(this.redis, { name: formatKey(key), id: encodeURIComponent(id) });
  }

  /** Removes it as if it had never come: a redelivery is taken as new, and the mark in `seen` is put back. */
  async forget(key: IssueKey, { id }: Delivery, seen?: Seen): Promise<void> {
    await remove(this.redis, { name: formatKey(key), id: encodeURIComponent(id), forget: true, seen });
  }
}
