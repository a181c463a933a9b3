import type { Redis } from "ioredis";
import { PREFIX, toOptionalNumber } from "../redis/client.ts";

const getKey = (name: string) => `${PREFIX}limited:${name}`;
const getMessageKey = (name: string) => getKey(`said:${name}`);

/** What is at its usage limit, and until when, for all workers. One limit can be known by several names. */
export class UsageLimits {
  constructor(private readonly redis: Redis) {}

  /** `said` is the provider's message. */
  async set(names: string[], until: number, said = ""): Promise<void> {
    const put = (key: string, value: string | number) => this.redis.set(key, value, "PXAT", Math.ceil(until));
    await Promise.all(names.flatMap((name) => [put(getMessageKey(name), said), put(getKey(name), until)]));
  }

  async said(name: string): Promise<string | undefined> {
    return (await this.redis.get(getMessageKey(name))) || undefined;
  }

  async until(name: string): Promise<number | undefined> {
    return toOptionalNumber(await this.redis.get(getKey(name)));
  }

  async clear(names: string[]): Promise<void> {
    await this.redis.del([...names.map(getKey), ...names.map(getMessageKey)]);
  }
}
