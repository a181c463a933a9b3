// How the ledger stores a repository's days, and how they are read back.

import type { Redis } from "ioredis";
import { z } from "zod";
import { type Budget, repositorySchema } from "../../config/schema/repository.ts";
import type { IssueKey, Unit } from "../../threads/model/documents.ts";
import { DAY_MS, type DaySpending, formatDay, type Usage, usageSchema } from "../../threads/model/usage.ts";
import { formatKey, PREFIX, readTime, script } from "../redis/client.ts";

export const KEEP_DAYS_SECONDS = 400 * 24 * 3600;
/** Only today and yesterday are shown by issue. */
export const KEEP_ISSUES_SECONDS = 3 * 24 * 3600;
export const PARTS = usageSchema.keyof().options;

export const issueKey = (key: IssueKey) => `${PREFIX}spent:${formatKey(key)}`;
export const repositoryKey = (repo: number) => `${PREFIX}spent:${repo}`;
export const dayKey = (repo: number, time: number) => `${repositoryKey(repo)}:${formatDay(time)}`;
export const dayIssuesKey = (repo: number, time: number) => `${dayKey(repo, time)}:issues`;
/** Ranks the issues by what they spent on that day and the day before, so that no reader has to add the two. */
export const rankingKey = (repo: number, time: number, unit: Unit) => `${dayKey(repo, time)}:top:${unit}`;

const parseBudget = (json: string | null | undefined): Budget | undefined =>
  json ? repositorySchema.shape.budget.parse(JSON.parse(json)) : undefined;

const setBudget = script(`
if redis.call('HGET', a.repository, 'budget') == a.budget then return end
redis.call('HSET', a.repository, 'budget', a.budget)
if redis.call('EXISTS', a.day) == 1 then redis.call('HSET', a.day, 'budget', a.budget) end
`);

export async function noteBudget(redis: Redis, repo: number, budget: Budget): Promise<void> {
  const day = dayKey(repo, await readTime(redis));
  await setBudget(redis, { repository: repositoryKey(repo), day, budget: JSON.stringify(budget) });
}

export const readBudget = async (redis: Redis, repo: number) =>
  parseBudget(await redis.hget(repositoryKey(repo), "budget"));

export async function readUsageRow(redis: Redis, key: string, name: string): Promise<Usage | undefined> {
  const values = await redis.hmget(key, ...PARTS.map((part) => `${name}:${part}`));
  const known = PARTS.flatMap((part, index) =>
    values[index] === null ? [] : [[part, Number(values[index])]],
  );
  return known.length > 0 ? usageSchema.parse(Object.fromEntries(known)) : undefined;
}

/** The fields `START NAME:PART` of a hash, by name and part. */
export function groupFields(hash: Record<string, string>, start = ""): Map<string, Record<string, number>> {
  const rows = new Map<string, Record<string, number>>();
  for (const [field, amount] of Object.entries(hash)) {
    const colon = field.lastIndexOf(":");
    if (colon < 0 || !field.startsWith(start)) continue;
    const name = field.slice(start.length, colon);
    rows.set(name, { ...rows.get(name), [field.slice(colon + 1)]: Number(amount) });
  }
  return rows;
}

export async function readDay(redis: Redis, repo: number, time: number): Promise<DaySpending> {
  const hash = await redis.hgetall(dayKey(repo, time));
  const split = (start: string) =>
    new Map([...groupFields(hash, start)].map(([name, parts]) => [name, usageSchema.parse(parts)]));
  return {
    repo,
    time,
    usage: split("all").get(""),
    byHarness: split("harness/"),
    byPurpose: split("purpose/"),
    budget: parseBudget(hash.budget),
    dayLimit: groupFields(hash).get("limit") ?? {},
  };
}

/** The `count` issues that spent most on the day of `now` and the day before, and how many spent at all. */
export async function readTopIssues(redis: Redis, repos: number[], now: number, unit: Unit, count: number) {
  const rankings = await Promise.all(
    repos.map(async (repo) => {
      const key = rankingKey(repo, now, unit);
      const [total, flat] = await Promise.all([
        redis.zcard(key),
        redis.zrevrange(key, 0, count - 1, "WITHSCORES"),
      ]);
      const numbers = z.array(z.coerce.number()).parse(flat);
      const top = numbers.flatMap((number, at) =>
        at % 2 ? [] : { key: { repo, number }, score: numbers[at + 1] ?? 0 },
      );
      return { total, top };
    }),
  );
  const ranked = rankings.flatMap(({ top }) => top).toSorted((one, other) => other.score - one.score);
  const issues = ranked.slice(0, count).map(async ({ key }) => {
    const read = (time: number) => readUsageRow(redis, dayIssuesKey(key.repo, time), String(key.number));
    const [today, yesterday, inAll] = await Promise.all([
      read(now),
      read(now - DAY_MS),
      readUsageRow(redis, issueKey(key), "all"),
    ]);
    return { key, today, yesterday, inAll };
  });
  return { total: rankings.reduce((sum, { total }) => sum + total, 0), issues: await Promise.all(issues) };
}
