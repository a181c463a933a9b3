import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { z } from "zod";
import { PREFIX } from "../redis/client.ts";

/** Longer than a landing waits. It removes those that a crash has left out of their document. */
const KEEP_SECONDS = 8 * 24 * 3600;
const getKey = (id: string) => `${PREFIX}attachment:${id}`;

/** Values that are too large for the document that names them. None ever changes. */
export class Attachments {
  constructor(private readonly redis: Redis) {}

  /** Returns its id. */
  async add(value: unknown): Promise<string> {
    const id = randomUUID();
    await this.redis.set(getKey(id), JSON.stringify(value), "EX", KEEP_SECONDS);
    return id;
  }

  async get<Value>(id: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const json = await this.redis.get(getKey(id));
    return json === null ? undefined : schema.parse(JSON.parse(json));
  }

  async remove(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.redis.del(ids.map(getKey));
  }
}
