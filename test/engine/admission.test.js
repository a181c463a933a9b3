import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { EFFECTS } from "../../src/effects.ts";
import { Outbox } from "../../src/engine/queue/outbox.ts";
import { Admission } from "../../src/engine/queue/admission.ts";
import { WorkerRegistry } from "../../src/engine/queue/worker-registry.ts";
import { LeaseLostError } from "../../src/engine/store.ts";
import { fenced, LeaseGuard } from "../../src/engine/queue/lease-guard.ts";
import { Locks } from "../../src/engine/queue/locks.ts";
import { ownRedis } from "./redis.js";

const { redis } = await ownRedis(afterAll);
const [outbox, admission] = [new Outbox(redis, EFFECTS), new Admission(redis)];

beforeEach(() => redis.flushall());

async function worker(name, runs, more = {}) {
  const capacity = { runs, checks: 0, batches: 0, landings: 0, trials: 0 };
  const { leave } = await new WorkerRegistry(redis).register(
    () => ({ name, harnesses: ["first"], tags: [], capacity, ...more }),
    console.error,
  );
  onTestFinished(leave);
  return leave;
}

/** Plans runs, named as `REPO/THREAD`. Whatever is placed is claimed, and given as `REPO/THREAD on WORKER`. */
const held = new Map();
async function place(names = [], { limit = 9, ...more } = {}) {
  const ids = [];
  for (const [repo, thread] of names.map((name) => name.split("/"))) {
    const planned = { effect: { type: "run", thread }, slot: { name: `repo/${repo}`, limit }, ...more };
    ids.push((await outbox.addEffect({ repo: Number(repo), number: 1 }, planned))[0].id);
  }
  const placed = [];
  for (const [id, , name] of await admission.admit(ids)) {
    const lease = { id, token: randomUUID() };
    expect(await outbox.claim(lease, "another")).toBeUndefined();
    held.set(id.replace("/1/run", ""), [lease, (await outbox.claim(lease, name)).version]);
    placed.push(`${id.replace("/1/run", "")} on ${name}`);
  }
  return placed;
}
const finish = (name) => outbox.release(...held.get(name)).then(() => place());

test("a repository's cap holds over all workers, and its line keeps its order", async () => {
  await worker("one", 2);
  await worker("two", 2);
  const placed = await place(["1/d", "1/c", "1/b", "1/a"], { limit: 2 });
  expect(placed.map((one) => one.slice(0, 3))).toEqual(["1/d", "1/c"]);
  expect(placed.map((one) => one.slice(-3)).toSorted()).toEqual(["one", "two"]);
  expect(await finish("1/c")).toEqual([expect.stringMatching(/^1\/b /)]);
});

test("a repository with a long line does not starve one that comes later", async () => {
  await worker("one", 2);
  expect(await place(["1/a", "1/b", "1/c", "1/d", "1/e"])).toHaveLength(2);
  expect(await place(["2/a", "2/b"])).toEqual([]);
  expect(await finish("1/a")).toEqual(["2/a on one"]);
  expect(await finish("1/b")).toEqual(["1/c on one"]);
  expect(await finish("2/a")).toEqual(["2/b on one"]);
});

test("work waits for a worker with its tags and harness, and holds up nothing behind it", async () => {
  await worker("plain", 9);
  await worker("full", 9, { tags: ["gpu"], harnesses: ["special"], paused: "its disk is full" });
  expect(await place(["1/a"], { needs: ["tag:gpu"] })).toEqual([]);
  expect(await place(["1/b"], { needs: ["harness:special"] })).toEqual([]);
  expect(await place(["1/c"], { needs: ["harness:nowhere"] })).toEqual(["1/c on plain"]);
  await worker("large", 9, { tags: ["gpu"], harnesses: ["special"] });
  expect(await place()).toEqual(["1/a on large", "1/b on large"]);
  expect(await redis.keys("coppice:ready*")).toEqual([]);
});

test("work waits a while for the busy worker that has its worktree, and not for one that is gone", async () => {
  const leave = await worker("home", 1);
  await worker("other", 5);
  expect(await place(["1/a", "1/b", "1/c"], { prefers: "home" })).toEqual(["1/a on home"]);
  await redis.hincrby("coppice:effect:1/1/run/b", "joinedAt", -60_000);
  expect(await place()).toEqual(["1/b on other"]);
  await leave();
  expect(await place()).toEqual(["1/c on other"]);
});

test("work whose lease has ended goes on at once, ahead of the line, although its seat is still taken", async () => {
  const leave = await worker("dead", 1);
  expect(await place(["1/b", "1/a"], { limit: 1 })).toEqual(["1/b on dead"]);
  await leave();
  await worker("heir", 1);
  await redis.del("coppice:lease:1/1/run/b");
  expect(await admission.admit(["1/1/run/b"])).toEqual([["1/1/run/b", "runs", "heir"]]);
});

test("a long run goes back to its worker, which has restarted with no other seat", async () => {
  await worker("home", 1);
  expect(await place(["1/a"])).toEqual(["1/a on home"]);
  await worker("other", 5);
  await redis.hincrby("coppice:effect:1/1/run/a", "since", -60e6);
  await redis.hincrby("coppice:effect:1/1/run/a", "joinedAt", -60_000);
  await redis.del("coppice:lease:1/1/run/a");
  expect(await admission.admit(["1/1/run/a"])).toEqual([["1/1/run/a", "runs", "home"]]);
});

test("trials take the slots that checks leave on all workers, always one, and no check waits for them", async () => {
  const capacity = { runs: 0, checks: 2, batches: 0, landings: 0, trials: 2 };
  async function admit(effects, more) {
    const ids = [];
    for (const effect of effects)
      ids.push((await outbox.addEffect({ repo: 1, number: 0 }, { effect, ...more }))[0].id);
    return (await admission.admit(ids)).map(([id, , name]) => `${id.split("/").at(-1)} on ${name}`);
  }
  const checks = (...names) => admit(names.map((thread) => ({ type: "verify", thread })));
  const trials = (...names) =>
    admit(
      names.map((tree) => ({ type: "trial", installation: 1, tree })),
      { prefers: "busy" },
    );

  await worker("busy", 0, { capacity });
  expect(await checks("a", "b")).toEqual(["a on busy", "b on busy"]);
  await worker("idle", 0, { capacity });
  expect(await trials("t", "u", "v", "w")).toEqual(["t on busy", "u on idle", "v on idle"]);
  expect(await checks("c", "d")).toEqual(["c on idle", "d on idle"]);
});

test("a lock is held by one job at a time, and ends with that job's lease", async () => {
  await worker("one", 3);
  await place(["1/a", "1/b", "1/c"]);
  const locks = new Locks(redis);
  const gates = new EventEmitter();
  const [first, second] = [once(gates, "first"), once(gates, "second")];
  const entered = [];
  const enter = (name, gate, signal = new AbortController().signal) =>
    locks.with("base", { lease: held.get(name)[0], signal }, () => entered.push(name) && gate);
  const isRefused = (name) => expect(enter(name, undefined, AbortSignal.abort())).rejects.toThrow(/abort/);

  const [stale, heir] = [enter("1/a", first), enter("1/b", second)];
  await isRefused("1/c");
  expect(entered).toEqual(["1/a"]);
  await redis.del("coppice:lease:1/1/run/a");
  await expect.poll(() => entered).toEqual(["1/a", "1/b"]);
  gates.emit("first");
  await stale;
  await isRefused("1/c");
  gates.emit("second");
  await heir;
  await enter("1/c");
  expect(entered).toEqual(["1/a", "1/b", "1/c"]);
});

test("a process that wakes after its lease can use nothing, even before its timers or a late renewal", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const guard = new LeaseGuard(10_000);
  const guarded = fenced(outbox, guard.lost);
  expect(await guarded.size()).toBe(0);
  await guard.renew(async () => Boolean(vi.setSystemTime(Date.now() + 10_000)));
  expect(() => guarded.size()).toThrow(LeaseLostError);
  expect(guard.lost.aborted).toBe(true);
});
