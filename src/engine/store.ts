import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { IssueKey } from "../threads/model/documents.ts";
import type { EffectRequest } from "../threads/model/effects.ts";
import type { Outcome } from "../threads/model/outcomes.ts";
import { splitReplies } from "../threads/model/presses.ts";
import { type Lease, type Outbox, type Pending, ADD_EFFECTS, toPending } from "./queue/outbox.ts";
import { getChannel, formatKey, PREFIX, script, readTime } from "./redis/client.ts";
import type { IssueSummary } from "../threads/views/summaries.ts";
import type { AuditEntry } from "../threads/model/audit.ts";
import {
  decideRepository,
  parseRepository,
  type RepositoryDocument,
  type RepositoryEvent,
} from "../threads/repository/decide.ts";
import { DocumentReader, type StoredKind } from "./reader.ts";
import { ADD_AUDIT_ENTRY } from "./records/audit.ts";
import { buildIndexEntry, INDEX_SUMMARY, UNINDEX_SUMMARY } from "./records/dashboard-index.ts";
import { COUNT_TALLIES } from "./records/tallies.ts";
import { buildOutcomeEntry, WRITE_OUTCOMES } from "./records/presses.ts";

/** Longer than GitHub lets anyone redeliver a webhook. */
export const RECEIPT_SECONDS = 8 * 24 * 3600;
export const CHANGES = "changes";

interface Decision<Document> {
  document: Document;
  effects: EffectRequest[];
  auditEntry?: AuditEntry;
  /** The press of a button that asked for it. */
  pressed?: { press: string; outcome: Outcome };
}

/** Pure. Undefined when the input changes nothing. */
export type Decide<Document, Input> = (
  document: Document | undefined,
  input: Input,
  now: number,
) => Decision<Document> | undefined;

interface Kind<Document, Input> extends StoredKind<Document> {
  decide: Decide<Document, Input>;
  getIndexKeys(document: Document): string[];
  /** `list` includes every open document. */
  isOpen(document: Document): boolean;
  summarize?(document: Document): IssueSummary | undefined;
  buildTallyEntry?(document: Document): string;
}

export const REPOSITORY_KIND: Kind<RepositoryDocument, RepositoryEvent> = {
  name: "repository",
  parse: parseRepository,
  decide: decideRepository,
  getIndexKeys: () => [],
  isOpen: () => true,
};

interface Guards {
  receipt?: string;
  lease?: Lease;
}

export class LeaseLostError extends Error {
  constructor() {
    super("Another worker has taken this job over.");
  }
}

const commit = script(`
local key = P .. a.kind .. ':' .. a.name
-- A write is sent again when Redis dies before it has answered.
if redis.call('HGET', key, 'write') == a.write then return 'saved' end
if a.lease and redis.call('GET', P .. 'lease:' .. a.lease.id) ~= a.lease.token then return 'fenced' end
local receipt = a.receipt and P .. 'receipt:' .. a.name .. ':' .. a.receipt
if receipt and redis.call('EXISTS', receipt) == 1 then return 'repeated' end
if (redis.call('HGET', key, 'revision') or '0') ~= a.revision then return 'raced' end
redis.call('HSET', key, 'json', ARGV[2], 'write', a.write)
redis.call('HINCRBY', key, 'revision', 1)
if receipt then redis.call('SET', receipt, 1, 'EX', ${RECEIPT_SECONDS}) end
for _, index in ipairs(a.unindex) do redis.call('HDEL', P .. 'index', index) end
for _, index in ipairs(a.index) do redis.call('HSET', P .. 'index', index, a.number) end
redis.call('ZADD', P .. 'latest:' .. a.list, now, a.number)
redis.call(a.open and 'SADD' or 'SREM', P .. 'open:' .. a.list, a.number)
${ADD_EFFECTS}
${INDEX_SUMMARY}
${COUNT_TALLIES}
${ADD_AUDIT_ENTRY}
${WRITE_OUTCOMES}
redis.call('PUBLISH', a.channel, a.name)
return 'saved'
`);

const remove = script(`
local key = P .. a.kind .. ':' .. a.name
if redis.call('HGET', key, 'revision') ~= a.revision then return end
redis.call('DEL', key)
for _, other in ipairs(a.also) do redis.call('DEL', other) end
for _, index in ipairs(a.unindex) do redis.call('HDEL', P .. 'index', index) end
redis.call('ZREM', P .. 'latest:' .. a.list, a.number)
redis.call('SREM', P .. 'open:' .. a.list, a.number)
${UNINDEX_SUMMARY}
`);

export class Store<Document, Input> extends DocumentReader<Document> {
  constructor(
    redis: Redis,
    protected override readonly kind: Kind<Document, Input>,
    private readonly outbox: Outbox,
    private readonly enqueue: (effects: Pending[]) => Promise<void>,
  ) {
    super(redis, kind);
  }

  /**
   * Saves the document, its indexes, the receipt and the effects in one write, and returns the latest document.
   * An input with a `receipt` is applied once. One with a `lease` is refused once that lease is lost.
   */
  dispatch(key: IssueKey, input: Input, guards: Guards = {}): Promise<Document | undefined> {
    return this.apply(key, (document, now) => this.kind.decide(document, input, now), guards);
  }

  /** The same, with a pure decision of the caller's. It is made again if the document has changed meanwhile. */
  async apply(
    key: IssueKey,
    decide: (document: Document | undefined, now: number) => ReturnType<Decide<Document, Input>>,
    guards: Guards,
  ): Promise<Document | undefined> {
    for (;;) {
      const [{ document, revision }, now] = await Promise.all([this.load(key), readTime(this.redis)]);
      const decision = decide(document, now);
      if (!decision) return document;
      const index = this.kind.getIndexKeys(decision.document);
      const before = document ? this.kind.getIndexKeys(document) : [];
      const { jobs, replies } = splitReplies(decision.effects);
      const effects = jobs.map((request) => this.outbox.buildEntry(key, request));
      const outcomes = replies.map(({ press, outcome }) => buildOutcomeEntry(press, "later", outcome));
      const { pressed } = decision;
      if (pressed) outcomes.push(buildOutcomeEntry(pressed.press, "first", pressed.outcome));
      const summary = this.kind.summarize?.(decision.document);
      const reply = await commit(
        this.redis,
        {
          ...guards,
          // A press that was refused may be tried again.
          ...(pressed && pressed.outcome.result !== "refused" && { receipt: `button-${pressed.press}` }),
          ...this.locate(key),
          open: this.kind.isOpen(decision.document),
          channel: getChannel(this.redis, CHANGES),
          write: randomUUID(),
          auditEntry: decision.auditEntry && JSON.stringify(decision.auditEntry),
          revision,
          index,
          unindex: before.filter((name) => !index.includes(name)),
          effects,
          tallies: this.kind.buildTallyEntry?.(decision.document),
          outcomes,
          summary: summary && buildIndexEntry(summary),
        },
        JSON.stringify(decision.document),
      );
      if (reply === "fenced") throw new LeaseLostError();
      if (reply === "repeated") return document;
      if (reply === "saved") {
        await this.enqueue(toPending(effects));
        return decision.document;
      }
    }
  }

  async hasOpen(repo: number): Promise<boolean> {
    return (await this.redis.exists(`${PREFIX}open:${this.kind.name}:${repo}`)) === 1;
  }

  /** Removes a document and the keys that `listKeys` returns. Does nothing if that returns undefined, or if the document changes meanwhile. */
  async remove(key: IssueKey, listKeys: (document: Document) => string[] | undefined): Promise<void> {
    const { document, revision } = await this.load(key);
    const also = document && listKeys(document);
    if (!document || !also) return;
    await remove(this.redis, {
      ...this.locate(key),
      revision,
      also,
      unindex: this.kind.getIndexKeys(document),
    });
  }

  /** What the scripts need to find a document and its lists. */
  private locate(key: IssueKey) {
    const kind = this.kind.name;
    return {
      kind,
      name: formatKey(key),
      list: `${kind}:${key.repo}`,
      repo: String(key.repo),
      number: key.number,
    };
  }
}
