import type { Redis } from "ioredis";
import { type IssueKey, issueKeySchema } from "../threads/model/documents.ts";
import { formatKey, PREFIX } from "./redis/client.ts";
import { writeTogether } from "./redis/failover.ts";

const KEEP_SECONDS = 24 * 3600;
const getKey = (key: IssueKey) => `${PREFIX}followers:${formatKey(key)}`;

/** The issues that wait for another. This only saves time, since each also polls. */
export class Followers {
  constructor(private readonly redis: Redis) {}

  async add(target: IssueKey, { repo, number }: IssueKey): Promise<void> {
    const key = getKey(target);
    await writeTogether(this.redis, (writes) =>
      writes.sadd(key, JSON.stringify({ repo, number })).expire(key, KEEP_SECONDS),
    );
  }

  async list(target: IssueKey): Promise<IssueKey[]> {
    return (await this.redis.smembers(getKey(target))).map((json) => issueKeySchema.parse(JSON.parse(json)));
  }
}
