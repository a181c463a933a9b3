import { Queue } from "bullmq";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { APP } from "../../src/threads/model/effects.ts";
import { openEngine } from "../storage/redis.js";
import { KEY } from "../threads/inputs.js";
import { ownRedis } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);
const HOUR = 3600_000;
const STATUS = { type: "status", number: 12 };
const WAKE = { type: "wake", thread: "12-a" };

beforeEach(() => redis.flushall());

const redact = (text) => text.replace("hunter2", "[hidden]");
const open = (retry = 5) => openEngine(server, { timers: { lease: 10_000, retry }, redact });

/** The jobs in one state, as any of BullMQ's tools reads them. */
async function listJobs(state, name = "short") {
  const queue = new Queue(name, { connection: redis, prefix: "coppice:bull" });
  const jobs = await queue.getJobs([state]).finally(() => queue.close());
  return jobs.filter(Boolean).map((job) => job.toJSON());
}

async function startWorker(engine, handler) {
  const capacity = { runs: 0, checks: 1, batches: 0, landings: 0, trials: 0 };
  const describe = () => ({ name: "one", harnesses: [], tags: [], capacity });
  const { leave } = await engine.registry.register(describe, console.error);
  onTestFinished(leave);
  engine.queues.work("short", 1, handler);
  engine.queues.work("checks", 1, handler, "one");
  return leave;
}

test("an effect has one job, which is named for it and carries its key", async () => {
  const engine = await open();
  await engine.addEffect(KEY, { effect: STATUS });
  await engine.addEffect(KEY, { effect: STATUS });
  expect(await listJobs("prioritized")).toMatchObject([
    { name: "status", data: { key: "7/12/status/12" }, opts: { attempts: 24 } },
  ]);
});

test("a timer is a delayed job, which adding its effect again replaces", async () => {
  const engine = await open();
  await engine.addEffect(KEY, { effect: WAKE, at: Date.now() + 2 * HOUR });
  await engine.addEffect(KEY, { effect: WAKE, at: Date.now() + HOUR });
  expect(await listJobs("delayed")).toMatchObject([{ name: "wake", delay: expect.closeTo(HOUR, -5) }]);

  const started = [];
  engine.queues.work("short", 1, async () => void started.push(Date.now()));
  const at = Date.now() + 200;
  await engine.addEffect(KEY, { effect: WAKE, at });
  // With nothing for the sweep to find, only BullMQ can start it.
  await redis.del("coppice:due");
  await expect.poll(() => started).toHaveLength(1);
  expect(started[0]).toBeGreaterThanOrEqual(at);
  expect(await listJobs("delayed")).toEqual([]);
});

test("a job that fails backs off in BullMQ, and adding its effect again cuts the wait short", async () => {
  const engine = await open(HOUR);
  const tries = [];
  engine.queues.work("short", 1, async (claim) =>
    tries.push(claim.tries) === 1 ? { retry: new Error("502 for hunter2") } : undefined,
  );
  await engine.addEffect(KEY, { effect: STATUS });
  await expect
    .poll(() => listJobs("delayed"))
    .toMatchObject([
      { name: "status", attemptsMade: 1, failedReason: "502 for [hidden]", delay: 5 * 60_000 },
    ]);

  await engine.addEffect(KEY, { effect: STATUS });
  await expect.poll(() => engine.isPending(KEY, STATUS)).toBe(false);
  expect(tries).toEqual([1, 1]);
});

test("a job that waits is delayed, and uses up no try", async () => {
  const engine = await open();
  const tries = [];
  engine.queues.work("short", 1, async (claim) => ({ wait: tries.push(claim.tries) < 3 ? 10 : HOUR }));
  await engine.addEffect(KEY, { effect: STATUS });
  await expect
    .poll(() => listJobs("delayed"))
    .toMatchObject([{ attemptsMade: 0, delay: expect.closeTo(HOUR, -5) }]);
  expect(tries).toEqual([1, 1, 1]);
});

test("a job that is given up is kept as failed, and does not block the next of its key", async () => {
  const engine = await open();
  const results = [{ retry: new Error("502") }, { failed: new Error("Still 502 for hunter2") }, undefined];
  engine.queues.work("short", 1, async () => results.shift());
  await engine.addEffect(KEY, { effect: STATUS });
  await expect
    .poll(() => listJobs("failed"))
    .toMatchObject([{ name: "status", attemptsMade: 2, failedReason: "Still 502 for [hidden]" }]);
  expect(JSON.stringify(await listJobs("failed"))).not.toContain("hunter2");
  expect(await engine.isPending(KEY, STATUS)).toBe(false);

  await engine.addEffect(KEY, { effect: STATUS });
  await expect.poll(() => results).toEqual([]);
});

test("what a person waits for goes first, and background work last", async () => {
  const engine = await open();
  await engine.addEffect(APP, { effect: { type: "failed-deliveries" } });
  await engine.addEffect(KEY, { effect: STATUS });
  await engine.addEffect(KEY, {
    effect: { type: "react", id: 1, to: { kind: "comment", id: 1 }, content: "eyes" },
  });
  const order = [];
  engine.queues.work("short", 1, async ({ effect }) => void order.push(effect.type));
  await expect.poll(() => order).toEqual(["react", "status", "failed-deliveries"]);
});

test("long work backs off with no slot and no worker, and is admitted again", async () => {
  const engine = await open();
  const verify = (thread) => ({ type: "verify", thread });
  const results = [{ retry: new Error("No space") }, { wait: HOUR }];
  const seen = [];
  const leave = await startWorker(engine, async ({ effect, tries }) => {
    seen.push(`${effect.thread} ${tries}`);
    return results.shift();
  });
  await engine.addEffect(KEY, { effect: verify("12-a") });
  await expect
    .poll(() => listJobs("delayed"))
    .toMatchObject([{ name: "verify", delay: expect.closeTo(HOUR, -5) }]);
  await engine.addEffect(KEY, { effect: verify("12-b") });
  await expect.poll(() => seen).toEqual(["12-a 1", "12-a 2", "12-b 1"]);
  expect(await listJobs("failed", "checks@one")).toMatchObject([{ failedReason: "No space" }]);

  await leave();
  expect(await engine.registry.workers()).toEqual([]);
  expect(await engine.registry.forgetGone(0)).toEqual(["one"]);
  await engine.queues.removeWorker("one");
  expect(await listJobs("failed", "checks@one")).toEqual([]);
});

test("periodic work runs at once, and then by BullMQ's scheduler", async () => {
  const engine = await open();
  const counts = [];
  engine.queues.work("short", 1, async ({ effect }) => void counts.push(effect.count));
  await engine.repeat([{ effect: { type: "look-for-events", count: 0 }, every: 500 }]);
  await expect.poll(() => new Set(counts).size).toBeGreaterThanOrEqual(3);
  expect(counts).toEqual(counts.toSorted((one, other) => one - other));
  expect(counts[0]).toBe(0);
});

test("timers and schedulers are back in BullMQ after its keys were lost", async () => {
  const engine = await open();
  await engine.addEffect(KEY, { effect: WAKE, at: Date.now() + HOUR });
  await engine.repeat([{ effect: { type: "failed-deliveries" }, every: HOUR }]);
  const listDelayed = async () => (await listJobs("delayed")).map(({ name }) => name).toSorted();
  await expect.poll(() => redis.zscore("coppice:due", "7/12/wake/12-a")).not.toBe("0");
  expect(await listDelayed()).toEqual(["failed-deliveries", "wake"]);

  await redis.del(await redis.keys("coppice:bull:*"));
  await expect.poll(listDelayed).toEqual(["failed-deliveries", "wake"]);
});
