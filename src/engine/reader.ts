import type { Redis } from "ioredis";
import type { IssueKey } from "../threads/model/documents.ts";
import { formatKey, PREFIX, toOptionalNumber } from "./redis/client.ts";

export interface StoredKind<Document> {
  name: "issue" | "repository";
  parse(json: string): Document;
}

/** Reads documents. It needs no queue, so a command that runs beside the server can use it. */
export class DocumentReader<Document> {
  constructor(
    protected readonly redis: Redis,
    protected readonly kind: StoredKind<Document>,
  ) {}

  async read(key: IssueKey): Promise<Document | undefined> {
    return (await this.load(key)).document;
  }

  /** A repository's open documents and its `latest` others, the last changed first. */
  async list(repo: number, latest: number): Promise<Document[]> {
    const list = `${this.kind.name}:${repo}`;
    const byTime = `${PREFIX}latest:${list}`;
    const recent = latest > 0 ? await this.redis.zrevrange(byTime, 0, latest - 1) : [];
    const open = await this.redis.zinter(2, byTime, `${PREFIX}open:${list}`);
    const numbers = new Set([...recent, ...open.toReversed()]);
    const documents = await Promise.all(
      [...numbers].map((number) => this.read({ repo, number: Number(number) })),
    );
    return documents.filter((document) => document !== undefined);
  }

  /** The numbers of the documents that last changed before `time`, the oldest first. */
  async changedBefore(repo: number, time: number, { withOpen }: { withOpen: boolean }): Promise<number[]> {
    const list = `${this.kind.name}:${repo}`;
    const numbers = await this.redis.zrangebyscore(`${PREFIX}latest:${list}`, "-inf", time);
    const skipped = new Set(withOpen ? [] : await this.redis.smembers(`${PREFIX}open:${list}`));
    return numbers.filter((number) => !skipped.has(number)).map(Number);
  }

  /** The numbers of the documents that last changed at `time` or later. */
  async changedSince(repo: number, time: number): Promise<number[]> {
    return (await this.redis.zrangebyscore(`${PREFIX}latest:${this.kind.name}:${repo}`, time, "+inf")).map(
      Number,
    );
  }

  /** The number of the issue that an index names. */
  async find(index: string): Promise<number | undefined> {
    return toOptionalNumber(await this.redis.hget(`${PREFIX}index`, index));
  }

  /** Changes whenever the document does, and is much cheaper to read. */
  async readRevision(key: IssueKey): Promise<string> {
    return (await this.redis.hget(`${PREFIX}${this.kind.name}:${formatKey(key)}`, "revision")) ?? "0";
  }

  protected async load(key: IssueKey) {
    const [json, revision] = await this.redis.hmget(
      `${PREFIX}${this.kind.name}:${formatKey(key)}`,
      "json",
      "revision",
    );
    return { document: json ? this.kind.parse(json) : undefined, revision: revision ?? "0" };
  }
}
