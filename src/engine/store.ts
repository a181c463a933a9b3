import type { Redis } from "ioredis";
import type { IssueKey } from "../threads/documents.ts";
import type { Planned } from "../threads/effects.ts";
import { entryOf, type Lease, nameOf, PLAN, type WakeUp, wakeUpsOf } from "./outbox.ts";
import { PREFIX, script, timeOf } from "./redis.ts";

/** Longer than GitHub lets anyone redeliver a webhook. */
export const RECEIPT_SECONDS = 8 * 24 * 3600;
export const CHANGES = `${PREFIX}changes`;

/** Pure. Gives nothing when the input changes nothing. */
export type Decide<Document, Input> = (
  document: Document | undefined,
  input: Input,
  now: number,
) => { document: Document; effects: Planned[] } | undefined;

export interface Kind<Document, Input> {
  name: "issue" | "repository";
  parse(json: string): Document;
  decide: Decide<Document, Input>;
  indexesOf(document: Document): string[];
}

export class LeaseLost extends Error {
  constructor() {
    super("Another worker has taken this job over.");
  }
}

const commit = script(`
if a.lease and redis.call('GET', P .. 'lease:' .. a.lease.id) ~= a.lease.token then return 'fenced' end
local receipt = a.receipt and P .. 'receipt:' .. a.name .. ':' .. a.receipt
if receipt and redis.call('EXISTS', receipt) == 1 then return 'repeated' end
local key = P .. a.kind .. ':' .. a.name
if (redis.call('HGET', key, 'revision') or '0') ~= a.revision then return 'raced' end
redis.call('HSET', key, 'json', ARGV[2])
redis.call('HINCRBY', key, 'revision', 1)
if receipt then redis.call('SET', receipt, 1, 'EX', ${RECEIPT_SECONDS}) end
for _, index in ipairs(a.unindex) do redis.call('HDEL', P .. 'index', index) end
for _, index in ipairs(a.index) do redis.call('HSET', P .. 'index', index, a.number) end
${PLAN}
redis.call('PUBLISH', '${CHANGES}', a.name)
return 'saved'
`);

export class Store<Document, Input> {
  constructor(
    private readonly redis: Redis,
    private readonly kind: Kind<Document, Input>,
    private readonly wake: (wakeUps: WakeUp[]) => Promise<void>,
  ) {}

  async read(key: IssueKey): Promise<Document | undefined> {
    return (await this.load(key)).document;
  }

  /** The number of the issue that an index names. */
  async find(index: string): Promise<number | undefined> {
    const number = await this.redis.hget(`${PREFIX}index`, index);
    return number === null ? undefined : Number(number);
  }

  /**
   * Saves the document, its indexes, the receipt and the effects in one write, and gives the document as it then is.
   * An input with a `receipt` is applied once. One with a `lease` is refused once that lease is lost.
   */
  async dispatch(
    key: IssueKey,
    input: Input,
    guards: { receipt?: string; lease?: Lease } = {},
  ): Promise<Document | undefined> {
    for (;;) {
      const [{ document, revision }, now] = await Promise.all([this.load(key), timeOf(this.redis)]);
      const decision = this.kind.decide(document, input, now);
      if (!decision) return document;
      const index = this.kind.indexesOf(decision.document);
      const unindex = document ? this.kind.indexesOf(document).filter((name) => !index.includes(name)) : [];
      const effects = decision.effects.map((planned) => entryOf(key, planned));
      const reply = await commit(
        this.redis,
        {
          ...guards,
          kind: this.kind.name,
          name: nameOf(key),
          number: key.number,
          revision,
          index,
          unindex,
          effects,
        },
        JSON.stringify(decision.document),
      );
      if (reply === "fenced") throw new LeaseLost();
      if (reply === "repeated") return document;
      if (reply === "saved") {
        await this.wake(wakeUpsOf(effects));
        return decision.document;
      }
    }
  }

  private async load(key: IssueKey) {
    const [json, revision] = await this.redis.hmget(
      `${PREFIX}${this.kind.name}:${nameOf(key)}`,
      "json",
      "revision",
    );
    return { document: json ? this.kind.parse(json) : undefined, revision: revision ?? "0" };
  }
}
