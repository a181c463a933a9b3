import type { Redis } from "ioredis";
import { PREFIX, toOptionalNumber } from "../redis/client.ts";

const getKey = (name: string) => `${PREFIX}limited:${name}`;

/** What is at its usage limit, and until when, for all workers. One limit can be known by several names. */
export class UsageLimits {
  constructor(private readonly redis: Redis) {}

  async set(names: string[], until: number): Promise<void> {
    await Promise.all(names.map((name) => this.redis.set(getKey(name), until, "PXAT", Math.ceil(until))));
  }

  async until(name: string): Promise<number | undefined> {
    return toOptionalNumber(await this.redis.get(getKey(name)));
  }

  async clear(names: string[]): Promise<void> {
    await this.redis.del(names.map(getKey));
  }
}
