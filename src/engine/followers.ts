import type { Redis } from "ioredis";
import { type IssueKey, issueKeySchema } from "../threads/model/documents.ts";
import { nameOf, PREFIX } from "./redis/client.ts";

const KEEP_SECONDS = 24 * 3600;
const keyOf = (key: IssueKey) => `${PREFIX}followers:${nameOf(key)}`;

/** The issues that wait for another. It only makes them prompt: each also looks for itself now and then. */
export class Followers {
  constructor(private readonly redis: Redis) {}

  async add(target: IssueKey, { repo, number }: IssueKey): Promise<void> {
    await this.redis
      .multi()
      .sadd(keyOf(target), JSON.stringify({ repo, number }))
      .expire(keyOf(target), KEEP_SECONDS)
      .exec();
  }

  async of(target: IssueKey): Promise<IssueKey[]> {
    return (await this.redis.smembers(keyOf(target))).map((json) => issueKeySchema.parse(JSON.parse(json)));
  }
}
