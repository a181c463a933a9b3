import type { Redis } from "ioredis";
import { z } from "zod";
import type { Issue } from "../../threads/model/documents.ts";
import { countTokens, formatDay, usageSchema } from "../../threads/model/usage.ts";
import { COUNTS, listTallies, type Tally } from "../../threads/views/tallies.ts";
import { PREFIX } from "../redis/client.ts";
import { groupFields, KEEP_DAYS_SECONDS } from "./spending-days.ts";

const talliesKey = (repo: number, day: string) => `${PREFIX}tallies:${repo}:${day}`;
const agentSchema = z.tuple([z.string(), z.string().nullable()]);
const countsSchema = z.partialRecord(z.enum(COUNTS), z.number());

/** Dollars are stored in billionths. Whole numbers leave no rest when they are taken away again. */
const DOLLAR = 1e9;

/** What `COUNT_TALLIES` takes as `a.tallies`: an issue's part of the totals of each day. */
export function buildTallyEntry(issue: Issue): string {
  const days = new Map<string, Record<string, number>>();
  for (const { day, harness, model, counts, usage } of listTallies(issue)) {
    const fields = days.get(day) ?? {};
    // No field is kept for zero, so `priced` tells what is free from what has no price.
    const priced = Number(usage?.dollars !== undefined);
    const amounts = { ...counts, ...usage, priced, dollars: (usage?.dollars ?? 0) * DOLLAR };
    for (const [part, amount] of Object.entries(amounts)) {
      const field = `${JSON.stringify([harness, model])}:${part}`;
      if (amount >= 0.5) fields[field] = (fields[field] ?? 0) + Math.round(amount);
    }
    days.set(day, fields);
  }
  return JSON.stringify(
    [...days].map(([day, fields]) => ({
      key: talliesKey(issue.key.repo, day),
      expires: Date.parse(day) / 1000 + KEEP_DAYS_SECONDS,
      fields,
    })),
  );
}

/**
 * Lua: makes `a.tallies` the part that the document at `key` has in the totals. The document remembers its part, so a
 * PR that is reopened, or a write that is repeated, is never counted twice. The totals outlast the document.
 */
export const COUNT_TALLIES = `
local function count(json, sign)
  for _, day in ipairs(cjson.decode(json)) do
    for field, amount in pairs(day.fields) do
      if redis.call('HINCRBY', day.key, field, string.format('%.0f', sign * amount)) <= 0 then
        redis.call('HDEL', day.key, field)
      end
    end
    redis.call('EXPIREAT', day.key, day.expires)
  end
end
if a.tallies then
  local counted = redis.call('HGET', key, 'tallies') or '[]'
  if counted ~= a.tallies then
    count(counted, -1)
    count(a.tallies, 1)
    redis.call('HSET', key, 'tallies', a.tallies)
  end
end
`;

function parseTally([agent, amounts]: [string, Record<string, number>]): Tally {
  const [harness, model] = agentSchema.parse(JSON.parse(agent));
  const counts = countsSchema.parse(Object.fromEntries(COUNTS.map((name) => [name, amounts[name] ?? 0])));
  const dollars = amounts.priced && (amounts.dollars ?? 0) / DOLLAR;
  const usage = usageSchema.parse({ ...amounts, dollars });
  const isMetered = usage.dollars !== undefined || countTokens(usage) > 0;
  return { harness, model: model ?? undefined, counts, usage: isMetered ? usage : undefined };
}

/** Totals of what came of the threads, by repository, day, harness and model. The store updates them with each document. */
export class Tallies {
  constructor(private readonly redis: Redis) {}

  /** Of the threads that began on the days of `times`. Its cost does not depend on how many there are. */
  async read(repos: number[], times: number[]): Promise<Tally[]> {
    const keys = repos.flatMap((repo) => times.map((time) => talliesKey(repo, formatDay(time))));
    const hashes = await Promise.all(keys.map((key) => this.redis.hgetall(key)));
    return hashes.flatMap((hash) => [...groupFields(hash)].map(parseTally));
  }
}
