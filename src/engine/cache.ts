import type { Redis } from "ioredis";
import type { z } from "zod";
import { PREFIX } from "./redis/client.ts";

const KEEP_SECONDS = 30 * 24 * 3600;

/** Saves requests and work. It may be emptied at any moment, so nothing that must last belongs here. */
export class Cache {
  constructor(private readonly redis: Redis) {}

  async get<Value>(name: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const json = await this.redis.get(`${PREFIX}cache:${name}`);
    return json === null ? undefined : schema.safeParse(JSON.parse(json)).data;
  }

  async set(name: string, value: unknown, seconds = KEEP_SECONDS): Promise<void> {
    await this.redis.set(`${PREFIX}cache:${name}`, JSON.stringify(value), "EX", seconds);
  }
}
