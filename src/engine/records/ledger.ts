import type { Redis } from "ioredis";
import { z } from "zod";
import type { Budget } from "../../config/schema/repository.ts";
import type { BudgetLimit, IssueKey, Unit } from "../../threads/model/documents.ts";
import {
  countTokens,
  DAY_MS,
  type DaySpending,
  type Purpose,
  PURPOSES,
  type Spending,
  type Usage,
  usageSchema,
} from "../../threads/model/usage.ts";
import { script, readTime, toOptionalNumber } from "../redis/client.ts";
import { writeTogether } from "../redis/failover.ts";
import {
  dayIssuesKey,
  dayKey,
  KEEP_DAYS_SECONDS,
  KEEP_ISSUES_SECONDS,
  noteBudget,
  readBudget,
  issueKey,
  PARTS,
  rankingKey,
  readDay,
  readTopIssues,
  readUsageRow,
  repositoryKey,
} from "./spending-days.ts";

/** Who spends: `run` is a run or a side turn, unique within its issue. */
export interface Spender {
  key: IssueKey;
  run: string;
  harness: string;
  /** Absent for a thread's run. */
  purpose?: Purpose;
  /** The model that the request names. */
  model?: string;
  /** The issue that delegated the work, whose total counts it too. */
  payer?: IssueKey;
}

const add = script(`
if a.estimate and redis.call('HDEL', a.issue, a.estimate) == 0 then return end
for _, row in ipairs(a.rows) do
  for part, amount in pairs(a.usage) do redis.call('HINCRBYFLOAT', row.key, row.name .. ':' .. part, amount) end
end
if a.model then redis.call('HINCRBYFLOAT', a.issue, a.model, a.weight) end
for _, ranking in ipairs(a.rankings) do
  redis.call('ZINCRBY', ranking.key, ranking.amount, a.number)
  redis.call('EXPIRE', ranking.key, ${KEEP_ISSUES_SECONDS})
end
redis.call('EXPIRE', a.dayIssues, ${KEEP_ISSUES_SECONDS})
local budget = redis.call('HEXISTS', a.day, 'budget') == 0 and redis.call('HGET', a.repository, 'budget')
if budget then redis.call('HSET', a.day, 'budget', budget) end
redis.call('EXPIRE', a.day, ${KEEP_DAYS_SECONDS})
`);

const getEstimateField = (run: string, request: string) => `foreseen/${run}/${request}`;
const estimateSchema = z.object({
  harness: z.string(),
  purpose: z.enum(PURPOSES).optional(),
  model: z.string().optional(),
  usage: usageSchema,
});
const getModelField = (run: string, model: string) => `model/${run}/${model}`;

/** Orders by dollars, and what has no price by its tokens. */
const weigh = (usage: Usage) => ((usage.dollars ?? 0) + countTokens(usage) / 1e12).toFixed(12);

/** What is spent, counted request by request, so that it holds for runs that are under way or were killed. */
export class Ledger {
  constructor(private readonly redis: Redis) {}

  /** Records what a request is likely to cost, for `chargeEstimates`. Without `usage`, removes the estimate. */
  async setEstimate(
    { key, run, harness, purpose, model }: Spender,
    request: string,
    usage?: Usage,
  ): Promise<void> {
    const field = getEstimateField(run, request);
    if (usage)
      await this.redis.hset(issueKey(key), field, JSON.stringify({ harness, purpose, model, usage }));
    else await this.redis.hdel(issueKey(key), field);
  }

  /** Charges what was in flight when a worker was lost, since that worker may store nothing more. */
  async chargeEstimates(spender: Omit<Spender, "harness">): Promise<void> {
    const prefix = getEstimateField(spender.run, "");
    for (const [field, json] of Object.entries(await this.redis.hgetall(issueKey(spender.key)))) {
      if (!field.startsWith(prefix)) continue;
      const { usage, ...estimate } = estimateSchema.parse(JSON.parse(json));
      await this.add({ ...spender, ...estimate }, usage, field.slice(prefix.length));
    }
  }

  /** A `request` with an estimate is charged once, by whoever comes first. */
  async add(spender: Spender, usage: Usage, request?: string): Promise<void> {
    const { key, run, harness, purpose = "run", model, payer } = spender;
    const now = await readTime(this.redis);
    const [issue, repository] = [issueKey(key), repositoryKey(key.repo)];
    const [day, dayIssues] = [dayKey(key.repo, now), dayIssuesKey(key.repo, now)];
    const rows = [
      { key: issue, name: `run/${run}` },
      { key: issue, name: "all" },
      { key: repository, name: "all" },
      ...(payer ? [{ key: issueKey(payer), name: "all" }] : []),
      { key: day, name: "all" },
      { key: day, name: `harness/${harness}` },
      { key: day, name: `purpose/${purpose}` },
      { key: dayIssues, name: String(key.number) },
    ];
    // An absent count reads as zero. `input` makes the row exist, and no `dollars` means no price.
    const amounts = PARTS.flatMap((part) => {
      const amount = usage[part];
      const isNeeded = amount !== 0 || part === "input" || part === "dollars";
      return amount !== undefined && isNeeded ? [[part, amount.toFixed(9)]] : [];
    });
    const rankings = [now, now + DAY_MS].flatMap((time) => [
      { key: rankingKey(key.repo, time, "dollars"), amount: weigh(usage) },
      { key: rankingKey(key.repo, time, "tokens"), amount: String(countTokens(usage)) },
    ]);
    await add(this.redis, {
      rows,
      rankings,
      issue,
      repository,
      day,
      dayIssues,
      number: String(key.number),
      model: model && getModelField(run, model),
      weight: weigh(usage),
      estimate: request && getEstimateField(run, request),
      usage: Object.fromEntries(amounts),
    });
  }

  /** The model on which a run spent most. A harness may use a small one beside it. */
  async readModel(key: IssueKey, run: string): Promise<string | undefined> {
    const prefix = getModelField(run, "");
    const [first] = Object.entries(await this.redis.hgetall(issueKey(key)))
      .filter(([field]) => field.startsWith(prefix))
      .toSorted(([, one], [, other]) => Number(other) - Number(one));
    return first?.[0].slice(prefix.length);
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

  /** Each of the repositories on each of the days of `times`. */
  readDays(repos: number[], times: number[]): Promise<DaySpending[]> {
    return Promise.all(repos.flatMap((repo) => times.map((time) => readDay(this.redis, repo, time))));
  }

  /** The same, for the days on which something was spent. */
  async byDay(repos: number[], times: number[]) {
    return (await this.readDays(repos, times)).filter(({ usage }) => usage);
  }

  /** Today and yesterday by issue, with each issue's total. Its cost does not depend on how many have spent. */
  readTopIssues(repos: number[], now: number, unit: Unit, count: number) {
    return readTopIssues(this.redis, repos, now, unit, count);
  }

  /** Keeps the config's budgets for the dashboard. A day keeps those that it ended with. */
  noteBudget(repo: number, budget: Budget): Promise<void> {
    return noteBudget(this.redis, repo, budget);
  }

  readBudget(repo: number): Promise<Budget | undefined> {
    return readBudget(this.redis, repo);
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

  private row(key: string, name: string): Promise<Usage | undefined> {
    return readUsageRow(this.redis, key, name);
  }
}
