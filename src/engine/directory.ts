import type { Redis } from "ioredis";
import { z } from "zod";
import { PREFIX, script } from "./redis.ts";

const KEY = `${PREFIX}directory`;
const WELCOMED = `${KEY}:welcomed`;

const entrySchema = z.object({ id: z.number(), installation: z.number(), name: z.string() });

export type Listed = z.output<typeof entrySchema>;

const note = script(`
if redis.call('HGET', '${KEY}', a.id) ~= ARGV[2] then redis.call('HSET', '${KEY}', a.id, ARGV[2]) end
`);

/** The repositories that Coppice has met, with the `owner/name` and the installation that each had when last seen. */
export class Directory {
  constructor(private readonly redis: Redis) {}

  async note({ id, installation, name }: Listed): Promise<void> {
    await note(this.redis, { id: String(id) }, JSON.stringify({ id, installation, name }));
  }

  async get(repo: number): Promise<Listed | undefined> {
    const json = await this.redis.hget(KEY, String(repo));
    return json === null ? undefined : entrySchema.parse(JSON.parse(json));
  }

  /** By name. */
  async all(): Promise<Listed[]> {
    const entries = (await this.redis.hvals(KEY)).map((json) => entrySchema.parse(JSON.parse(json)));
    return entries.toSorted((one, other) => one.name.localeCompare(other.name));
  }

  /** A repository is given its labels once, so that those which people delete stay away. */
  async isWelcomed(repo: number): Promise<boolean> {
    return (await this.redis.sismember(WELCOMED, repo)) === 1;
  }

  async markWelcomed(repo: number): Promise<void> {
    await this.redis.sadd(WELCOMED, repo);
  }
}
