import type { Redis } from "ioredis";
import { ConfigError } from "../../text/errors.ts";
import { readTime } from "../redis/client.ts";
import type { BackupRecord } from "./file.ts";

const PAGE = 200;

/** `isLast` saves asking for a page that is known to be empty. */
type Pages = AsyncGenerator<{ rows: Buffer[][]; isLast: boolean }>;

async function* scanned(scan: (cursor: string) => Promise<[Buffer, Buffer[]]>): Pages {
  let cursor = "0";
  do {
    const [next, items] = await scan(cursor);
    cursor = next.toString();
    yield { rows: items.length > 0 ? [items] : [], isLast: cursor === "0" };
  } while (cursor !== "0");
}

/** A field of an archive is a whole git bundle. */
async function* fieldByField(redis: Redis, key: Buffer): Pages {
  for (const field of await redis.hkeysBuffer(key)) {
    const value = await redis.hgetBuffer(key, field);
    if (value) yield { rows: [[field, value]], isLast: false };
  }
  yield { rows: [], isLast: true };
}

async function* readString(redis: Redis, key: Buffer): Pages {
  const value = await redis.getBuffer(key);
  yield { rows: value ? [[value]] : [], isLast: true };
}

async function* readList(redis: Redis, key: Buffer): Pages {
  for (let from = 0, isLast = false; !isLast; from += PAGE) {
    const items = await redis.lrangeBuffer(key, from, from + PAGE - 1);
    isLast = items.length < PAGE;
    yield { rows: items.length > 0 ? [items] : [], isLast };
  }
}

async function* readStream(redis: Redis, key: Buffer): Pages {
  for (let from = "-", isLast = false; !isLast;) {
    const entries = await redis.xrangeBuffer(key, from, "+", "COUNT", PAGE);
    from = `(${entries.at(-1)?.[0].toString()}`;
    isLast = entries.length < PAGE;
    yield { rows: entries.map(([id, fields]) => [id, ...fields]), isLast };
  }
}

function readPages(redis: Redis, key: Buffer, type: string, isBulky: boolean): [BackupRecord["kind"], Pages] {
  switch (type) {
    case "string":
      return [type, readString(redis, key)];
    case "hash":
      if (isBulky) return [type, fieldByField(redis, key)];
      return [type, scanned((at) => redis.hscanBuffer(key, at, "COUNT", PAGE))];
    case "set":
      return [type, scanned((at) => redis.sscanBuffer(key, at, "COUNT", PAGE))];
    case "zset":
      return [type, scanned((at) => redis.zscanBuffer(key, at, "COUNT", PAGE))];
    case "list":
      return [type, readList(redis, key)];
    case "stream":
      return [type, readStream(redis, key)];
    default:
      throw new ConfigError(
        `The key ${key.toString()} is a ${type}, which Coppice neither writes nor can back up. Move it out of this database.`,
      );
  }
}

/** The records that build one key, in pages. */
export async function* readRecords(
  redis: Redis,
  key: Buffer,
  isBulky: boolean,
): AsyncGenerator<BackupRecord[]> {
  const [type, now, left] = await Promise.all([redis.type(key), readTime(redis), redis.pttl(key)]);
  const page: BackupRecord[] = [{ kind: "clear", key, items: [] }];
  if (type === "none") return yield page;
  const [kind, pages] = readPages(redis, key, type, isBulky);
  for await (const { rows, isLast } of pages) {
    page.push(...rows.map((items) => ({ kind, key, items })));
    if (isLast && left >= 0) page.push({ kind: "expiry", key, items: [Buffer.from(String(now + left))] });
    yield page.splice(0);
  }
}

const COMMANDS = {
  clear: "DEL",
  string: "SET",
  hash: "HSET",
  list: "RPUSH",
  set: "SADD",
  zset: "ZADD",
  stream: "XADD",
  expiry: "PEXPIREAT",
};

export function toCommand({ kind, key, items }: BackupRecord): [string, ...Buffer[]] {
  // ZSCAN gives each member before its score, and ZADD takes it after.
  return [COMMANDS[kind], key, ...(kind === "zset" ? items.toReversed() : items)];
}
