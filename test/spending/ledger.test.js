import { afterAll, expect, test } from "vitest";
import { Ledger } from "../../src/engine/records/ledger.ts";
import { usageSchema } from "../../src/threads/model/usage.ts";
import { formatShare } from "../../src/threads/wording/spending.ts";
import { ownRedis } from "../engine/redis.js";
import { passMidnight, waitForLongDay } from "./days.js";

const { redis } = await ownRedis(afterAll);
const ledger = new Ledger(redis);

const spend = (repo, number, usage, more) =>
  ledger.add({ key: { repo, number }, run: "a/1", harness: "first", ...more }, usageSchema.parse(usage));

test("issues of all repositories rank by today and yesterday together, and older days drop out", async () => {
  await waitForLongDay(10_000);
  await spend(1, 1, { dollars: 100 });
  await passMidnight(redis, 1);
  await spend(1, 2, { dollars: 3 });
  await passMidnight(redis, 1);
  await spend(1, 2, { dollars: 3 });
  await spend(2, 3, { dollars: 5 });
  await spend(2, 4, { input: 10, subscription: 10 });
  await spend(1, 5, { input: 20, subscription: 20 });

  const { total, issues } = await ledger.readTopIssues([1, 2], Date.now(), "dollars", 3);
  expect(total).toBe(4);
  expect(issues.map(({ key, today, yesterday }) => [key.number, today.dollars, yesterday?.dollars])).toEqual([
    [2, 3, 3],
    [3, 5, undefined],
    [5, undefined, undefined],
  ]);
  for (const key of await redis.keys("coppice:spent:1:*")) expect(await redis.ttl(key)).toBeGreaterThan(0);
});

test("a review's request that was lost with its worker counts as a review's, once", async () => {
  await waitForLongDay(10_000);
  const spender = { key: { repo: 3, number: 1 }, run: "review-1" };
  const usage = usageSchema.parse({ input: 10, dollars: 2 });
  await ledger.setEstimate({ ...spender, harness: "second", purpose: "review" }, "request", usage);
  await Promise.all([ledger.chargeEstimates(spender), ledger.chargeEstimates(spender)]);
  const [day] = await ledger.readDays([3], [Date.now()]);
  expect([...day.byPurpose, ...day.byHarness]).toEqual([
    ["review", usage],
    ["second", usage],
  ]);
});

test("a run's model is the one that cost most, though a smaller one read more", async () => {
  await spend(4, 1, { input: 9000, dollars: 0.1 }, { model: "small" });
  await spend(4, 1, { input: 1000, dollars: 0.5 }, { model: "maker/large:2" });
  await spend(4, 1, { input: 1000, dollars: 9 }, { model: "other", run: "a/10" });
  expect(await ledger.readModel({ repo: 4, number: 1 }, "a/1")).toBe("maker/large:2");
});

test("a share is never rounded to nothing, nor to all", () => {
  expect([0, 0.001, 2 / 3, 0.999, 1, 1.25].map(formatShare)).toEqual([
    "0%",
    "under 1%",
    "67%",
    "99%",
    "100%",
    "125%",
  ]);
});
