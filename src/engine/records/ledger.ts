import type { Redis } from "ioredis";
import { z } from "zod";
import type { IssueKey, BudgetLimit } from "../../threads/model/documents.ts";
import { type Spending, type Usage, usageSchema } from "../../threads/model/usage.ts";
import { formatKey, PREFIX, script, readTime, toOptionalNumber } from "../redis/client.ts";
import { writeTogether } from "../redis/failover.ts";

const KEEP_DAYS_SECONDS = 400 * 24 * 3600;
const PARTS = usageSchema.keyof().options;

/** Who spends: `run` is a run or a side question, unique within its issue. */
export interface Spender {
  key: IssueKey;
  run: string;
  harness: string;
  /** The issue that delegated the work, whose total counts it too. */
  payer?: IssueKey;
}

const add = script(`
if a.estimate and redis.call('HDEL', a.issue, a.estimate) == 0 then return end
for _, row in ipairs(a.rows) do
  for part, amount in pairs(a.usage) do redis.call('HINCRBYFLOAT', row.key, row.name .. ':' .. part, amount) end
end
redis.call('EXPIRE', a.day, ${KEEP_DAYS_SECONDS})
`);

const getEstimateField = (run: string, request: string) => `foreseen/${run}/${request}`;
const estimateSchema = z.object({ harness: z.string(), usage: usageSchema });

const issueKey = (key: IssueKey) => `${PREFIX}spent:${formatKey(key)}`;
const repositoryKey = (repo: number) => `${PREFIX}spent:${repo}`;
const dayKey = (repo: number, time: number) =>
  `${repositoryKey(repo)}:${new Date(time).toISOString().slice(0, 10)}`;

/** What is spent, counted request by request, so that it holds for runs that are under way or were killed. */
export class Ledger {
  constructor(private readonly redis: Redis) {}

  /** Records what a request is likely to cost, for `chargeEstimates`. Without `usage`, removes the estimate. */
  async setEstimate({ key, run, harness }: Spender, request: string, usage?: Usage): Promise<void> {
    const field = getEstimateField(run, request);
    if (usage) await this.redis.hset(issueKey(key), field, JSON.stringify({ harness, usage }));
    else await this.redis.hdel(issueKey(key), field);
  }

  /** Charges what was in flight when a worker was lost, since that worker may store nothing more. */
  async chargeEstimates(spender: Omit<Spender, "harness">): Promise<void> {
    const prefix = getEstimateField(spender.run, "");
    for (const [field, json] of Object.entries(await this.redis.hgetall(issueKey(spender.key)))) {
      if (!field.startsWith(prefix)) continue;
      const { harness, usage } = estimateSchema.parse(JSON.parse(json));
      await this.add({ ...spender, harness }, usage, field.slice(prefix.length));
    }
  }

  /** A `request` with an estimate is charged once, by whoever comes first. */
  async add({ key, run, harness, payer }: Spender, usage: Usage, request?: string): Promise<void> {
    const day = dayKey(key.repo, await readTime(this.redis));
    const rows = [
      { key: issueKey(key), name: `run/${run}` },
      { key: issueKey(key), name: "all" },
      { key: repositoryKey(key.repo), name: "all" },
      ...(payer ? [{ key: issueKey(payer), name: "all" }] : []),
      { key: day, name: "all" },
      { key: day, name: `harness/${harness}` },
    ];
    const amounts = PARTS.flatMap((part) =>
      usage[part] === undefined ? [] : [[part, usage[part].toFixed(9)]],
    );
    await add(this.redis, {
      rows,
      day,
      issue: issueKey(key),
      estimate: request && getEstimateField(run, request),
      usage: Object.fromEntries(amounts),
    });
  }

  /** Where an issue's spending is kept. The repository's totals outlast it. */
  readonly getKey = issueKey;

  readUsage(key: IssueKey, run: string): Promise<Usage | undefined> {
    return this.row(issueKey(key), `run/${run}`);
  }

  /** All that the repository has ever spent. */
  readTotal(repo: number): Promise<Usage | undefined> {
    return this.row(repositoryKey(repo), "all");
  }

  async spending(key: IssueKey, spender?: string): Promise<Spending> {
    const today = dayKey(key.repo, await readTime(this.redis));
    const [run, issue, day, repository, limits] = await Promise.all([
      spender === undefined ? undefined : this.readUsage(key, spender),
      this.row(issueKey(key), "all"),
      this.row(today, "all"),
      this.readTotal(key.repo),
      this.redis.hmget(today, "limit:dollars", "limit:tokens"),
    ]);
    const [dollars, tokens] = limits.map(toOptionalNumber);
    return { run, issue, day, repository, dayLimit: { dollars, tokens } };
  }

  /** What each harness has used in each of the repositories on the days of `times`. */
  async byDay(repos: number[], times: number[]) {
    const days = repos.flatMap((repo) => times.map((time) => ({ repo, time })));
    const hashes = await Promise.all(days.map(({ repo, time }) => this.redis.hgetall(dayKey(repo, time))));
    return days.flatMap((day, index) => {
      const harnesses = new Map<string, Record<string, number>>();
      for (const [field, amount] of Object.entries(hashes[index] ?? {})) {
        const [, harness, part] = /^harness\/(.+):(\w+)$/.exec(field) ?? [];
        if (harness && part) harnesses.set(harness, { ...harnesses.get(harness), [part]: Number(amount) });
      }
      return [...harnesses].map(([harness, parts]) => ({ ...day, harness, usage: usageSchema.parse(parts) }));
    });
  }

  /** Remembers an issue that the day's budget has stopped, for `setDayLimit`. */
  async noteStopped({ repo, number }: IssueKey): Promise<void> {
    const key = `${repositoryKey(repo)}:stopped`;
    await writeTogether(this.redis, (writes) => writes.sadd(key, number).expire(key, 30 * 24 * 3600));
  }

  /** For the day of `time`. Returns the issues that a daily budget has stopped. */
  async setDayLimit(repo: number, time: number, { unit, amount }: Omit<BudgetLimit, "scope">) {
    const key = dayKey(repo, time);
    await writeTogether(this.redis, (writes) =>
      writes.hset(key, `limit:${unit}`, amount).expire(key, KEEP_DAYS_SECONDS),
    );
    return (await this.redis.smembers(`${repositoryKey(repo)}:stopped`)).map(Number);
  }

  private async row(key: string, name: string): Promise<Usage | undefined> {
    const values = await this.redis.hmget(key, ...PARTS.map((part) => `${name}:${part}`));
    const known = PARTS.flatMap((part, index) =>
      values[index] === null ? [] : [[part, Number(values[index])]],
    );
    return known.length > 0 ? usageSchema.parse(Object.fromEntries(known)) : undefined;
  }
}
