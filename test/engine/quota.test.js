import { afterAll, beforeEach, expect, test } from "vitest";
import { listPauses, RateLimiter } from "../../src/engine/limits/rate-limiter.ts";
import { ownRedis } from "./redis.js";

const MINUTE = 60_000;
const { redis } = await ownRedis(afterAll);

beforeEach(() => redis.flushall());

function open(quota) {
  const logged = [];
  const note = (_about, text) => logged.push(text);
  const limiter = new RateLimiter(redis, { perMinute: 600_000, ...quota }, { info: note, warn: note });
  const ask = (count, priority, owner = () => undefined) =>
    Promise.all(Array.from({ length: count }, (_, index) => limiter.reserve(1, priority, owner(index))));
  /** How many of `count` writes are granted. */
  const write = async (count, priority, owner) =>
    (await ask(count, priority, () => owner)).filter(({ granted }) => granted).length;
  return { limiter, logged, ask, write };
}

/** Scripts read Redis's clock, so this moves all stored times back. */
async function pass(time) {
  for (const key of await redis.keys("*")) {
    const type = await redis.type(key);
    if (type === "zset")
      await Promise.all((await redis.zrange(key, 0, -1)).map((member) => redis.zincrby(key, -time, member)));
    for (const [owner, json] of type === "hash" ? Object.entries(await redis.hgetall(key)) : []) {
      const aside = JSON.parse(json);
      await redis.hset(key, owner, JSON.stringify({ ...aside, at: aside.at - time }));
    }
  }
}

const minutes = (time) => Math.round(time / MINUTE);
const causes = async () => (await listPauses(redis)).map(({ cause }) => cause).toSorted();

test("each priority stops at its share of the hour, and each pause is logged once with its end", async () => {
  const { limiter, logged, write } = open({ perHour: 100 });
  expect([await write(30, "progress"), await write(90, "normal")]).toEqual([20, 60]);
  expect(await causes()).toEqual(["normal", "progress"]);
  const { pausedUntil } = await limiter.readDelay(1);
  expect(minutes(pausedUntil - Date.now())).toBe(60);
  expect(await write(30, "urgent")).toBe(20);
  expect(logged).toEqual([
    expect.stringMatching(/^Edits that only show progress for installation 1 wait until [\d:]{8} UTC/),
    expect.stringMatching(/^Ordinary writes .* The rest is kept for merges and replies\.$/),
    expect.stringMatching(/^All writes to GitHub .*`github.writes-per-hour` is used up/),
  ]);
  expect(await limiter.reserve(2, "normal")).toEqual({ granted: true, wait: 0 });
  await pass(61 * MINUTE);
  expect([await causes(), await limiter.readDelay(1), await write(50, "normal")]).toEqual([
    [],
    undefined,
    50,
  ]);
  expect(await write(1, "progress")).toBe(0);
});

test("a pause lasts until several writes have room, or until the quota is raised", async () => {
  const { limiter, write } = open({ perHour: 100 });
  await write(1, "normal");
  await pass(30 * MINUTE);
  await write(79, "normal");
  expect(minutes((await limiter.reserve(1, "normal")).wait)).toBe(60);
  await pass(31 * MINUTE);
  expect(await write(1, "normal")).toBe(0);
  expect([await open({ perHour: 200 }).write(1, "normal"), await causes()]).toEqual([1, []]);
});

test("an urgent write passes the line, and refused jobs come back one by one", async () => {
  const { limiter, ask } = open({ perMinute: 80, perHour: 500 });
  const replies = await ask(50, "normal", (index) => `job ${index}`);
  const waits = replies.map(({ wait }) => wait);
  expect(replies.filter(({ granted }) => granted).length).toBeLessThan(10);
  expect(waits.at(-1)).toBeGreaterThan(40_000);
  expect(await limiter.readDelay(1)).toEqual({});
  const [first, second] = await ask(2, "urgent");
  expect([first, second.granted]).toEqual([{ granted: true, wait: 0 }, true]);
  expect(second.wait).toBeLessThanOrEqual(750);
});

test("no minute has more writes than its quota, whatever their priorities", async () => {
  const { ask } = open({ perMinute: 20, perHour: 5000 });
  for (let step = 0; step < 60; step++) {
    await ask(3, "normal");
    await ask(step % 40 < 25 ? 0 : 3, "urgent");
    await pass(2500);
  }
  const times = (await redis.zrange("coppice:pace:1:writes", 0, -1, "WITHSCORES")).filter((_, at) => at % 2);
  const busiest = Math.max(
    ...times.map((from) => times.filter((at) => at - from >= 0 && at - from < MINUTE - 1).length),
  );
  expect(busiest).toBe(20);
});

test.for(["urgent", "normal", "progress"])("a quota of 1 grants one %s write", async (priority) => {
  const { limiter, write } = open({ perMinute: 1, perHour: 1 });
  expect(await write(3, priority)).toBe(1);
  await pass(61 * MINUTE);
  expect([await limiter.setAside(1, 30, "land"), await write(3, "urgent", "land")]).toEqual([0, 1]);
});

test("what is set aside is its owner's alone, and leaves room for replies", async () => {
  const { limiter, write } = open({ perHour: 100 });
  await write(40, "normal");
  expect([await limiter.setAside(1, 50, "land"), await limiter.setAside(1, 50, "land")]).toEqual([0, 0]);
  expect(await limiter.setAside(1, 10, "other")).toBeGreaterThan(0);
  expect([await write(9, "normal"), await write(20, "urgent")]).toEqual([0, 10]);
  expect([await limiter.setAside(1, 50, "land"), await write(60, "urgent", "land")]).toEqual([0, 50]);
});

test("a landing that must wait gets the room that comes free, and what it does not use is given back", async () => {
  const { limiter, logged, write } = open({ perHour: 100 });
  await write(60, "normal");
  await pass(20 * MINUTE);
  expect(minutes(await limiter.setAside(1, 1000, "land"))).toBe(40);
  await limiter.setAside(1, 1000, "land");
  expect([await causes(), logged]).toEqual([["landing"], [expect.stringMatching(/^Merges .* wait until/)]]);
  await pass(41 * MINUTE);
  await write(5, "urgent");
  expect([await write(1, "normal"), await limiter.setAside(1, 1000, "land")]).toEqual([0, 0]);
  await pass(11 * MINUTE);
  expect(await write(1, "normal")).toBe(1);
  await limiter.setAside(1, 90, "land");
  expect(await write(1, "normal")).toBe(0);
  await limiter.setAside(1, 0, "land");
  expect([await causes(), await write(1, "normal")]).toEqual([[], 1]);
});

test("GitHub's pause is never cut short, and doubles while GitHub names no time", async () => {
  const { limiter, logged } = open({ perHour: 100 });
  await limiter.pause(1, { kind: "primary", wait: 30 * MINUTE });
  expect(minutes(await limiter.pause(1, { kind: "primary", wait: 1000 }))).toBe(30);
  expect([await limiter.pausedFor(1), await limiter.setAside(1, 1, "land")].map(minutes)).toEqual([30, 30]);
  expect(logged).toEqual([expect.stringContaining("GitHub's primary rate limit")]);
  const waits = [];
  for (let round = 0; round < 6; round++) {
    await pass(31 * MINUTE);
    const together = await Promise.all([1, 2].map(() => limiter.pause(1, { kind: "secondary" })));
    waits.push(minutes(Math.max(...together)));
  }
  expect([waits, logged.length]).toEqual([[1, 2, 4, 8, 15, 15], 7]);
});
