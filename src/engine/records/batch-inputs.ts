import type { Redis } from "ioredis";
import { z } from "zod";
import { type RepositoryConfig, storedConfigSchema } from "../../config/schema/repository.ts";
import { type OpenPull, openPullSchema } from "../../threads/model/open-pulls.ts";
import { PREFIX, script } from "../redis/client.ts";
import { getReportsKey } from "./reports.ts";

/** For a repository with no open PR. While it has one, the page must not forget that, however quiet it is. */
const KEEP_SECONDS = 90 * 24 * 3600;
const getKey = (repo: number) => `${PREFIX}batch-inputs:${repo}`;

/** Jobs read at the same time, so a reading that began before the stored one is dropped. */
const save = script(`
if a.onlyIfKnown and redis.call('EXISTS', a.key) == 0 then return end
if a.at < tonumber(redis.call('HGET', a.key, a.clock) or 0) then return end
redis.call('HSET', a.key, a.clock, string.format('%d', a.at))
for index, field in ipairs(a.fields) do
  if redis.call('HGET', a.key, field) ~= ARGV[index + 1] then
    redis.call('HSET', a.key, field, ARGV[index + 1])
    redis.call('HINCRBY', a.key, 'revision', 1)
  end
end
if redis.call('HGET', a.key, 'count') == '0' then redis.call('EXPIRE', a.key, ${KEEP_SECONDS}) else redis.call('PERSIST', a.key) end
`);

const rank = script(`
local ranks = {}
for index, keys in ipairs(a.keys) do
  local count = tonumber(redis.call('HGET', keys[1], 'count') or 0)
  ranks[index] = count > 0 and 2 or math.min(1, redis.call('EXISTS', keys[1], keys[2]))
end
return ranks
`);

const inputsSchema = z.object({
  pulls: z.array(openPullSchema).default([]),
  /** The last config that had no mistakes. */
  config: storedConfigSchema.optional().catch(undefined),
  /** The mistakes that the config has now. */
  problems: z.array(z.string()).default([]),
});

/** A repository's open PRs and config as a job last read them, so that the dashboard need not ask GitHub. */
export class BatchInputs {
  constructor(private readonly redis: Redis) {}

  /** `at` is when the reading began. A repository that never had an open PR gets no key. */
  savePulls(repo: number, at: number, pulls: OpenPull[]): Promise<void> {
    const guards = { at, clock: "pullsAt", onlyIfKnown: pulls.length === 0 };
    return this.save(repo, guards, { pulls, count: pulls.length });
  }

  saveConfig(repo: number, at: number, reading: { config: RepositoryConfig } | { problems: string[] }) {
    const values =
      "problems" in reading ? { problems: reading.problems } : { config: reading.config, problems: [] };
    return this.save(repo, { at, clock: "configAt", onlyIfKnown: true }, values);
  }

  async remove(repo: number): Promise<void> {
    await this.redis.del(getKey(repo));
  }

  /** It changes whenever the result of `read` does. */
  readRevision(repo: number): Promise<string | null> {
    return this.redis.hget(getKey(repo), "revision");
  }

  async read(repo: number): Promise<z.output<typeof inputsSchema>> {
    const stored = Object.entries(await this.redis.hgetall(getKey(repo)));
    return inputsSchema.parse(Object.fromEntries(stored.map(([field, json]) => [field, JSON.parse(json)])));
  }

  /** Those that have open PRs, and then those that had some. */
  async selectActive<Known extends { id: number }>(repositories: Known[]): Promise<Known[]> {
    const keys = repositories.map(({ id }) => [getKey(id), getReportsKey(id)]);
    const ranks = z.array(z.number()).parse(await rank(this.redis, { keys }));
    return [2, 1].flatMap((wanted) => repositories.filter((_, index) => ranks[index] === wanted));
  }

  private async save(repo: number, guards: object, values: object): Promise<void> {
    const texts = Object.values(values).map((value) => JSON.stringify(value));
    await save(this.redis, { ...guards, key: getKey(repo), fields: Object.keys(values) }, ...texts);
  }
}
