import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import type { Redis } from "ioredis";
import type { z } from "zod";
import { PREFIX } from "../redis/client.ts";

const CIPHER = "aes-256-gcm";
const [NONCE, TAG] = [12, 16];

const derive = (secret: string, purpose: string) => createHmac("sha256", secret).update(purpose).digest();
const getKey = (kind: string, secret: string) => `${PREFIX}vault:${derive(secret, kind).toString("hex")}`;

function seal(secret: string, value: unknown): Buffer {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, derive(secret, "seal"), nonce);
  const text = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), text]);
}

export const newSecret = () => randomBytes(32).toString("base64url");

/** Sessions and one-time links. Each one's key and encryption derive from a secret that only its holder has, so a copy of Redis reveals none. */
export class Vault {
  constructor(private readonly redis: Redis) {}

  async put(kind: string, secret: string, value: unknown, milliseconds: number): Promise<void> {
    await this.redis.set(
      getKey(kind, secret),
      seal(secret, value),
      "PX",
      Math.max(1, Math.ceil(milliseconds)),
    );
  }

  /** Keeps the time at which the value ends. Returns false, and stores nothing, if it is gone. */
  async replace(kind: string, secret: string, value: unknown): Promise<boolean> {
    return (await this.redis.set(getKey(kind, secret), seal(secret, value), "KEEPTTL", "XX")) !== null;
  }

  async get<Value>(kind: string, secret: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const sealed = await this.redis.getBuffer(getKey(kind, secret));
    if (!sealed) return undefined;
    const decipher = createDecipheriv(CIPHER, derive(secret, "seal"), sealed.subarray(0, NONCE));
    decipher.setAuthTag(sealed.subarray(NONCE, NONCE + TAG));
    const text = Buffer.concat([decipher.update(sealed.subarray(NONCE + TAG)), decipher.final()]);
    return schema.safeParse(JSON.parse(text.toString())).data;
  }

  /** Reads and removes the value. Of several callers, only one gets it. */
  async take<Value>(kind: string, secret: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const value = await this.get(kind, secret, schema);
    return value !== undefined && (await this.remove(kind, secret)) ? value : undefined;
  }

  async remove(kind: string, secret: string): Promise<boolean> {
    return (await this.redis.del(getKey(kind, secret))) === 1;
  }
}
