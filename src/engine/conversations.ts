import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { crc32, createGunzip, gzip } from "node:zlib";
import type { ChainableCommander, Redis } from "ioredis";
import { z } from "zod";
import { writeTogether } from "./redis/failover.ts";

const compress = promisify(gzip);

/** A tar file grows and shifts by whole blocks. */
const BLOCK = 512;
/** In blocks. A chunk ends after one block in `usual`. */
const CHUNK = { shortest: 32, usual: 64, longest: 512 };
/** Bytes that one entry of a list takes. */
const ENTRY_SIZE = 56;
const LIST = /^(run|checkpoint):(\d+)$/;

const listSchema = z.array(z.tuple([z.string(), z.number()]));
/** The id and stored size of each chunk, in order. */
type List = z.output<typeof listSchema>;
type Name = `${"run" | "checkpoint"}:${number}`;

const getRun = (name: string) => Number(LIST.exec(name)?.[2]);

/** Splits at points chosen by content, so unchanged data gives the same chunks even if it has shifted. */
async function* splitIntoChunks(archive: Buffer): AsyncGenerator<Buffer> {
  const tar: AsyncIterable<Buffer> = createGunzip({ chunkSize: 2 ** 18 }).end(archive);
  let rest = Buffer.alloc(0);
  let blocks = 0;
  for await (const piece of tar) {
    rest = Buffer.concat([rest, piece]);
    while ((blocks + 1) * BLOCK <= rest.length) {
      const end = ++blocks * BLOCK;
      if (blocks < CHUNK.shortest) continue;
      if (blocks < CHUNK.longest && crc32(rest.subarray(end - BLOCK, end)) % CHUNK.usual > 0) continue;
      yield rest.subarray(0, end);
      [rest, blocks] = [rest.subarray(end), 0];
    }
  }
  if (rest.length > 0) yield rest;
}

function getSize(lists: List[]): number {
  const entries = lists.flat();
  return [...new Map(entries).values()].reduce((sum, size) => sum + size, entries.length * ENTRY_SIZE);
}

/**
 * A thread's conversation as it stood after each run, as a gzipped tar file. Each mostly repeats the one before, so
 * one hash holds every chunk once, and a list of chunks for each run. Only the holder of the run's lease writes.
 */
export class Conversations {
  constructor(
    private readonly redis: Redis,
    private readonly key: string,
    private readonly limits: { bytes: number; seconds: number },
  ) {}

  /**
   * Drops the oldest conversations to stay within the limit. One that exceeds it alone is not stored; its next run
   * gets a hand-off.
   */
  async put(name: Name, archive: Buffer): Promise<void> {
    const { fields, lists } = await this.read();
    const sizes = new Map([...lists.values()].flat());
    const added = new Map<string, Buffer>();
    const list: List = [];
    for await (const chunk of splitIntoChunks(archive)) {
      const id = createHash("sha256").update(chunk).digest("base64url");
      if (!sizes.has(id)) added.set(id, await compress(chunk));
      const size = sizes.get(id) ?? added.get(id)?.length ?? 0;
      sizes.set(id, size);
      list.push([id, size]);
    }
    if (getSize([list]) > this.limits.bytes) return this.drop((other) => other === name);

    lists.delete(name);
    const others = [...lists].toSorted(([one], [other]) => getRun(one) - getRun(other));
    while (getSize([list, ...others.map(([, chunks]) => chunks)]) > this.limits.bytes) others.shift();
    await writeTogether(this.redis, (writes) =>
      this.keepOnly(writes, fields, new Map(others).set(name, list))
        .hset(this.key, added.set(name, Buffer.from(JSON.stringify(list))))
        .expire(this.key, this.limits.seconds),
    );
  }

  /** Concatenated gzip files are one valid gzip file. */
  async get(name: Name): Promise<Buffer | undefined> {
    const list = await this.list(name);
    const chunks = await Promise.all(list.map(([id]) => this.redis.hgetBuffer(this.key, id)));
    return chunks.length > 0 && chunks.every((chunk) => chunk !== null) ? Buffer.concat(chunks) : undefined;
  }

  async drop(isOver: (name: string, run: number) => boolean): Promise<void> {
    const { fields, lists } = await this.read();
    const kept = new Map([...lists].filter(([name]) => !isOver(name, getRun(name))));
    await writeTogether(this.redis, (writes) => this.keepOnly(writes, fields, kept));
  }

  private keepOnly(writes: ChainableCommander, fields: string[], lists: Map<string, List>) {
    const needed = new Set([...lists.keys(), ...[...lists.values()].flat().map(([id]) => id)]);
    for (const field of fields) if (!needed.has(field)) writes.hdel(this.key, field);
    return writes;
  }

  private async read() {
    const fields = await this.redis.hkeys(this.key);
    const names = fields.filter((field) => LIST.test(field));
    const lists = await Promise.all(names.map(async (name) => [name, await this.list(name)] as const));
    return { fields, lists: new Map(lists) };
  }

  private async list(name: string): Promise<List> {
    return listSchema.parse(JSON.parse((await this.redis.hget(this.key, name)) ?? "[]"));
  }
}
