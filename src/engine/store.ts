import type { Redis } from "ioredis";
import { type Issue, type IssueKey, parseIssue } from "../threads/documents.ts";
import type { Planned } from "../threads/effects.ts";
import { indexesOf } from "../threads/indexes.ts";
import type { Input } from "../threads/inputs.ts";
import { entryOf, type Lease, nameOf, PLAN, type WakeUp, wakeUpsOf } from "./outbox.ts";
import { PREFIX, script, timeOf } from "./redis.ts";

/** Longer than GitHub lets anyone redeliver a webhook. */
export const RECEIPT_SECONDS = 8 * 24 * 3600;
export const CHANGES = `${PREFIX}changes`;

/** Pure. Gives nothing when the input changes nothing. */
export type Decide = (
  issue: Issue | undefined,
  input: Input,
  now: number,
) => { issue: Issue; effects: Planned[] } | undefined;

export class LeaseLost extends Error {
  constructor() {
    super("Another worker has taken this job over.");
  }
}

const commit = script(`
if a.lease and redis.call('GET', P .. 'lease:' .. a.lease.id) ~= a.lease.token then return 'fenced' end
local receipt = a.receipt and P .. 'receipt:' .. a.name .. ':' .. a.receipt
if receipt and redis.call('EXISTS', receipt) == 1 then return 'repeated' end
local key = P .. 'issue:' .. a.name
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

export class Store {
  constructor(
    private readonly redis: Redis,
    private readonly decide: Decide,
    private readonly wake: (wakeUps: WakeUp[]) => Promise<void>,
  ) {}

  async read(key: IssueKey): Promise<Issue | undefined> {
    return (await this.load(key)).issue;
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
  ): Promise<Issue | undefined> {
    for (;;) {
      const [{ issue, revision }, now] = await Promise.all([this.load(key), timeOf(this.redis)]);
      const decision = this.decide(issue, input, now);
      if (!decision) return issue;
      const index = indexesOf(decision.issue);
      const unindex = issue ? indexesOf(issue).filter((name) => !index.includes(name)) : [];
      const effects = decision.effects.map((planned) => entryOf(key, planned));
      const reply = await commit(
        this.redis,
        { ...guards, name: nameOf(key), number: key.number, revision, index, unindex, effects },
        JSON.stringify(decision.issue),
      );
      if (reply === "fenced") throw new LeaseLost();
      if (reply === "repeated") return issue;
      if (reply === "saved") {
        await this.wake(wakeUpsOf(effects));
        return decision.issue;
      }
    }
  }

  private async load(key: IssueKey) {
    const [json, revision] = await this.redis.hmget(`${PREFIX}issue:${nameOf(key)}`, "json", "revision");
    return { issue: json ? parseIssue(json) : undefined, revision: revision ?? "0" };
  }
}
