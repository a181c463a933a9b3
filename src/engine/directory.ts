import type { Redis } from "ioredis";
import { z } from "zod";
import { type Loss, lossSchema } from "../threads/documents.ts";
import { PREFIX, script } from "./redis.ts";

const KEY = `${PREFIX}directory`;
const LOST = `${KEY}:lost`;
const WELCOMED = `${KEY}:welcomed`;

const entrySchema = z.object({ id: z.number(), installation: z.number(), name: z.string() });

export type Listed = z.output<typeof entrySchema> & { lost?: Loss };

const listedIn = (json: string, lost: unknown): Listed => ({
  ...entrySchema.parse(JSON.parse(json)),
  lost: lossSchema.safeParse(lost).data,
});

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
    const [json, lost] = await Promise.all([
      this.redis.hget(KEY, String(repo)),
      this.redis.hget(LOST, String(repo)),
    ]);
    return json === null ? undefined : listedIn(json, lost);
  }

  async setLost(repo: number, loss: Loss | undefined): Promise<void> {
    await (loss ? this.redis.hset(LOST, repo, loss) : this.redis.hdel(LOST, String(repo)));
  }

  /** By name. */
  async all(): Promise<Listed[]> {
    const [all, lost] = await Promise.all([this.redis.hgetall(KEY), this.redis.hgetall(LOST)]);
    const entries = Object.entries(all).map(([id, json]) => listedIn(json, lost[id]));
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
