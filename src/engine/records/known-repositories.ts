import type { Redis } from "ioredis";
import { z } from "zod";
import { type AccessLoss, accessLossSchema } from "../../threads/model/documents.ts";
import { PREFIX, script } from "../redis/client.ts";

/** `directory` is the key's name since format 1. */
const KEY = `${PREFIX}directory`;
const LOST = `${KEY}:lost`;
const LOST_AT = `${KEY}:lost-at`;
const SET_UP = `${KEY}:welcomed`;

const entrySchema = z.object({ id: z.number(), installation: z.number(), name: z.string() });

export type KnownRepository = z.output<typeof entrySchema> & { lost?: AccessLoss };

const parseEntry = (json: string, lost: unknown): KnownRepository => ({
  ...entrySchema.parse(JSON.parse(json)),
  lost: accessLossSchema.safeParse(lost).data,
});

const record = script(`
if redis.call('HGET', '${KEY}', a.id) ~= ARGV[2] then redis.call('HSET', '${KEY}', a.id, ARGV[2]) end
`);

const setLost = script(`
if a.loss then
  redis.call('HSET', '${LOST}', a.id, a.loss)
  redis.call('HSETNX', '${LOST_AT}', a.id, now)
else
  redis.call('HDEL', '${LOST}', a.id)
  redis.call('HDEL', '${LOST_AT}', a.id)
end
`);

/** Format 1 has no time for a loss, which then counts from when it is first asked for. */
const lostAt = script(`
if redis.call('HEXISTS', '${LOST}', a.id) == 0 then return nil end
redis.call('HSETNX', '${LOST_AT}', a.id, now)
return redis.call('HGET', '${LOST_AT}', a.id)
`);

/** The repositories that Coppice knows, with the `owner/name` and the installation that each had when last seen. */
export class KnownRepositories {
  constructor(private readonly redis: Redis) {}

  async record({ id, installation, name }: KnownRepository): Promise<void> {
    await record(this.redis, { id: String(id) }, JSON.stringify({ id, installation, name }));
  }

  async get(repo: number): Promise<KnownRepository | undefined> {
    const [json, lost] = await Promise.all([KEY, LOST].map((key) => this.redis.hget(key, String(repo))));
    return json ? parseEntry(json, lost) : undefined;
  }

  async setLost(repo: number, loss: AccessLoss | undefined): Promise<void> {
    await setLost(this.redis, { id: String(repo), loss });
  }

  /** Whether the repository was lost before `time`, and has not been back since. */
  async isLostSince(repo: number, time: number): Promise<boolean> {
    const at = await lostAt(this.redis, { id: String(repo) });
    return at !== null && Number(at) < time;
  }

  /** By name. */
  async all(): Promise<KnownRepository[]> {
    const [all, lost] = await Promise.all([this.redis.hgetall(KEY), this.redis.hgetall(LOST)]);
    const entries = Object.entries(all).map(([id, json]) => parseEntry(json, lost[id]));
    return entries.toSorted((one, other) => one.name.localeCompare(other.name));
  }

  /** A repository is given its labels once, so that those which people delete stay away. */
  async isSetUp(repo: number): Promise<boolean> {
    return (await this.redis.sismember(SET_UP, repo)) === 1;
  }

  async markSetUp(repo: number): Promise<void> {
    await this.redis.sadd(SET_UP, repo);
  }
}
