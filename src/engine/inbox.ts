import type { Redis } from "ioredis";
import { z } from "zod";
import type { IssueKey } from "../threads/documents.ts";
import { entryOf, nameOf, PLAN, type WakeUp, wakeUpsOf } from "./outbox.ts";
import { PREFIX, script } from "./redis.ts";
import { RECEIPT_SECONDS } from "./store.ts";

const deliverySchema = z.object({ id: z.string(), name: z.string(), payload: z.unknown(), at: z.number() });

export type Delivery = z.output<typeof deliverySchema>;

const add = script(`
if not redis.call('SET', P .. 'delivery:' .. a.id, 1, 'NX', 'EX', ${RECEIPT_SECONDS}) then return 0 end
redis.call('RPUSH', P .. 'inbox:' .. a.lane, now .. ' ' .. a.id .. ' ' .. ARGV[2])
${PLAN}
return 1
`);

const remove = script(`
local key = P .. 'inbox:' .. a.lane
local first = redis.call('LINDEX', key, 0)
if first and string.match(first, '^%d+ (%S+)') == a.id then redis.call('LPOP', key) end
if a.forget then redis.call('DEL', P .. 'delivery:' .. a.id) end
`);

/** Webhooks that are stored and not yet handled, in one lane for each issue or PR. */
export class Inbox {
  constructor(
    private readonly redis: Redis,
    private readonly wake: (wakeUps: WakeUp[]) => Promise<void>,
  ) {}

  async add(lane: IssueKey, delivery: Omit<Delivery, "at">): Promise<void> {
    const effects = [entryOf(lane, { effect: { type: "deliveries" } })];
    const args = { id: encodeURIComponent(delivery.id), lane: nameOf(lane), effects };
    if ((await add(this.redis, args, JSON.stringify(delivery))) === 1) await this.wake(wakeUpsOf(effects));
  }

  async first(lane: IssueKey): Promise<Delivery | undefined> {
    const entry = await this.redis.lindex(`${PREFIX}inbox:${nameOf(lane)}`, 0);
    if (entry === null) return undefined;
    return deliverySchema.parse({ ...JSON.parse(entry.slice(entry.indexOf(" {"))), at: parseInt(entry) });
  }

  /** With `forget`, a redelivery of it is taken as new. */
  async remove(lane: IssueKey, { id }: Delivery, { forget = false } = {}): Promise<void> {
    await remove(this.redis, { lane: nameOf(lane), id: encodeURIComponent(id), forget });
  }
}
