import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { EFFECTS } from "../../src/effects.ts";
import { Outbox } from "../../src/engine/queue/outbox.ts";
import { inspectRedis } from "../../src/engine/redis/inspect.ts";
import { LeaseLostError } from "../../src/engine/store.ts";
import { comment, KEY, labelled, issueContext } from "../threads/inputs.js";
import { runMaintenance } from "../../src/jobs/installation/maintenance.ts";
import { log, openEngine } from "../storage/redis.js";
import { ownRedis } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);
const outbox = new Outbox(redis, EFFECTS);

beforeEach(() => redis.flushall());

const leaseOn = (id) => ({ id, token: randomUUID() });
const texts = (issue) => issue.threads[0].queue.map(({ text }) => text).slice(1);

test("inputs from several processes at once are all applied, and one with a known id only once", async () => {
  const engines = [await openEngine(server), await openEngine(server)];
  await engines[0].store.dispatch(KEY, labelled());
  const sent = ["a", "b", "c", "d", "e", "f"];
  await Promise.all(
    engines.flatMap(({ store }) =>
      sent.map((text) => store.dispatch(KEY, comment("agent", text), { receipt: text })),
    ),
  );
  expect(texts(await engines[1].store.read(KEY)).toSorted()).toEqual(sent);
});

test("webhooks that are sent together are stored in order, once each, and one that fails takes no other with it", async () => {
  const { inbox } = await openEngine(server);
  await redis.set("coppice:inbox:7/13", "not a list");
  const add = (id, number = 12) =>
    inbox.add({ repo: 7, number }, { id, name: "issues", payload: "x".repeat(2000) }).catch(() => "failed");
  const later = ["c", "d", "e", "f", "g", "h"];
  const answers = await Promise.all([add("a"), add("b", 13), add("a"), ...later.map((id) => add(id))]);
  expect(answers).toEqual([true, "failed", false, ...later.map(() => true)]);
  const stored = await redis.lrange("coppice:inbox:7/12", 0, -1);
  expect(stored.map((entry) => entry.split(" ")[1])).toEqual(["a", ...later]);
});

test("of a burst of webhooks, the newest 100 are noted as arrived, and so is the next one", async () => {
  const { intake } = await openEngine(server);
  const guids = Array.from({ length: 150 }, (_, index) => `guid-${index}`);
  await Promise.all(guids.map((guid) => intake.noteArrival(guid)));
  await intake.noteArrival("next");
  expect((await intake.readArrivals()).guids).toEqual(["next", ...guids.slice(-99).toReversed()]);
});

test("a document keeps any text whole", async () => {
  const { store } = await openEngine(server);
  const text = 'half a pair \ud83c, NUL \0, 🎉, "quotes" and \\ ]]';
  await store.dispatch(KEY, labelled());
  await store.dispatch(KEY, comment("agent", text));
  await store.dispatch(KEY, comment("queue", ""));
  expect(texts(await store.read(KEY))).toEqual([text]);
});

test("a document of a later format is refused and left as it is", async () => {
  const { store } = await openEngine(server);
  await redis.hset("coppice:issue:7/12", "json", '{"format":99}', "revision", 1);
  await expect(store.dispatch(KEY, labelled())).rejects.toThrow("Upgrade Coppice");
  expect(await redis.hget("coppice:issue:7/12", "json")).toBe('{"format":99}');
});

test("whoever has lost a lease can neither change the document nor finish the effect", async () => {
  const { store } = await openEngine(server);
  await store.dispatch(KEY, labelled());
  const [old, next] = [leaseOn("7/12/run/12-a"), leaseOn("7/12/run/12-a")];
  const { version } = await outbox.claim(old);
  expect(await outbox.claim(next)).toBeUndefined();

  await redis.del("coppice:lease:7/12/run/12-a");
  expect(await outbox.claim(next)).toMatchObject({ tries: 2 });
  expect(await outbox.renew(old)).toBe(false);
  await expect(store.dispatch(KEY, comment("stop", ""), { lease: old })).rejects.toThrow(LeaseLostError);
  await outbox.release(old, version);
  expect(await outbox.renew(next)).toBe(true);
  expect((await store.read(KEY)).threads[0].hold).toBeUndefined();
});

test("a lease that ends in the middle of a checkpoint leaves the rest of it unwritten", async () => {
  const engine = await openEngine(server);
  const lease = new AbortController();
  const checkpoint = { conversation: gzipSync("Hello"), processes: [] };
  const writing = engine.archive(KEY, "12-a", lease.signal).putCheckpoint(1, checkpoint);
  lease.abort(new LeaseLostError());
  await expect(writing).rejects.toThrow(LeaseLostError);
  expect(await redis.keys("coppice:archive:*")).toEqual([]);
});

test("an effect that is added again while it runs, runs once more", async () => {
  const planned = { effect: { type: "status", number: 12 } };
  const lease = leaseOn("7/12/status/12");
  await outbox.addEffect(KEY, planned);
  const first = await outbox.claim(lease);
  await outbox.addEffect(KEY, planned);
  await outbox.addEffect(KEY, planned);
  expect(await outbox.release(lease, first.version)).toEqual({ id: lease.id, delay: 0 });
  expect(await outbox.release(lease, (await outbox.claim(lease)).version)).toBeUndefined();
  expect(await outbox.claim(lease)).toBeUndefined();
  expect(await redis.keys("*")).toEqual([]);
});

test("a timer does not fire early", async () => {
  await outbox.addEffect(KEY, { effect: { type: "wake", thread: "12-a" }, at: Date.now() + 3600_000 });
  expect(await outbox.claim(leaseOn("7/12/wake/12-a"))).toEqual({
    id: "7/12/wake/12-a",
    delay: expect.closeTo(3600_000, -5),
  });
  await outbox.addEffect(KEY, { effect: { type: "wake", thread: "12-b" }, at: Date.now() - 1000 });
  expect(await outbox.claim(leaseOn("7/12/wake/12-b"))).toMatchObject({ tries: 1 });
});

test("effects are done although BullMQ's queues were wiped, and one that throws is tried again", async () => {
  const engine = await openEngine(server);
  await engine.store.dispatch(KEY, labelled());
  await redis.del(...(await redis.keys("coppice:bull:*")));
  const tries = [];
  engine.queues.work("short", 1, async (claim) => {
    if (tries.push(claim.tries) === 1) throw new Error("Not this time.");
  });
  await expect.poll(() => redis.exists("coppice:effect:7/12/status/12")).toBe(0);
  expect(tries).toEqual([1, 2]);
});

test("a document with no thread is removed once it is old enough, unless its open PR is in a batch", async () => {
  const engine = await openEngine(server);
  await engine.knownRepositories.record({ id: KEY.repo, installation: 1, name: "maintainer/project" });
  async function isKeptFor(retentionDays) {
    await runMaintenance(engine, retentionDays);
    return (await engine.store.read(KEY)) !== undefined;
  }
  const help = comment("help", "");
  await engine.store.dispatch(KEY, help);
  expect([await isKeptFor(1), await isKeptFor(-1)]).toEqual([true, false]);

  const { issueContext } = help;
  await engine.store.dispatch(KEY, { type: "added-to-batch", issueContext, by: "maintainer", pull: 12 });
  expect(await isKeptFor(-1)).toBe(true);
  await engine.store.dispatch(KEY, { type: "observed", observed: { ...issueContext.observed, open: false } });
  expect(await isKeptFor(-1)).toBe(false);
});

test("a document that is used just after it was listed as old is kept", async () => {
  const engine = await openEngine(server);
  await engine.knownRepositories.record({ id: KEY.repo, installation: 1, name: "maintainer/project" });
  await engine.store.dispatch(KEY, labelled());
  await engine.store.dispatch(KEY, comment("settle", ""));
  await redis.zadd(`coppice:latest:issue:${KEY.repo}`, 0, KEY.number);
  await runMaintenance(engine, 1);
  expect(await engine.store.read(KEY)).toBeDefined();
});

test("a settled issue is removed with all that belongs to it, once it is old enough", async () => {
  const engine = await openEngine(server);
  const { store, dashboard: board } = engine;
  await store.dispatch(KEY, labelled());
  await store.dispatch(KEY, comment("settle", ""));
  await engine.archive(KEY, "12-a").putCommits("tip", Buffer.from("bundle"));
  await engine.knownRepositories.record({ id: KEY.repo, installation: 1, name: "maintainer/project" });
  const roundAfter = (retentionDays) => runMaintenance(engine, retentionDays);
  await roundAfter(1);
  expect((await board.section([KEY.repo], "settled", { count: 1 })).total).toBe(1);
  await roundAfter(-1);
  expect(
    await redis
      .keys("*")
      .then((keys) => keys.filter((key) => /^coppice:(issue|archive|latest|shelf):/.test(key))),
  ).toEqual([]);
  expect(await store.read(KEY)).toBeUndefined();
});

test("the list of open PRs lasts while it has one, and goes with a lost repository", async () => {
  const engine = await openEngine(server);
  const { batchInputs, knownRepositories } = engine;
  const key = `coppice:batch-inputs:${KEY.repo}`;
  await knownRepositories.record({ id: KEY.repo, installation: 1, name: "maintainer/project" });
  await batchInputs.savePulls(KEY.repo, 1, [{ number: 1 }]);
  await batchInputs.savePulls(KEY.repo, 2, []);
  expect(await redis.ttl(key)).toBeGreaterThan(0);
  await batchInputs.savePulls(KEY.repo, 4, [{ number: 2 }]);
  // A slow job's older reading.
  await batchInputs.savePulls(KEY.repo, 3, []);
  await runMaintenance(engine, -1);
  expect(await redis.ttl(key)).toBe(-1);

  await knownRepositories.setLost(KEY.repo, "removed");
  await runMaintenance(engine, 1);
  expect(await redis.exists(key)).toBe(1);
  await runMaintenance(engine, -1);
  expect(await redis.exists(key)).toBe(0);
});

test("a search finds the beginnings of words, rare or common, with open issues first", async () => {
  const { store, dashboard: board } = await openEngine(server);
  const file = (number, input) =>
    store.dispatch(
      { ...KEY, number },
      { ...input, issueContext: { ...issueContext(), key: { ...KEY, number } } },
    );
  const titles = ["Export CSV (as UTF-8)", "Import csv", "修复登录问题", "Größe ändern"];
  for (const [index, title] of titles.entries())
    await file(index + 1, labelled({ task: { title, body: "" } }));
  await file(2, comment("settle", ""));
  const chore = labelled({ task: { title: "A common chore", body: "" } });
  await Promise.all(Array.from({ length: 510 }, (_, index) => file(100 + index, chore)));
  await file(609, comment("settle", ""));

  const found = async (query, most = 600) =>
    (await board.search([{ id: KEY.repo, name: "maintainer/project" }], query, most)).map(
      ({ number }) => number,
    );
  const expected = {
    csv: [1, 2],
    "CS ex": [1],
    "utf-8 project": [1],
    "csv settled": [2],
    "csv queued": [1],
    "2-a": [2],
    "#609": [609],
    "maintainer/project#2-a": [2],
    登录: [3],
    ÄND: [4],
    "grosse andern": [4],
    "#1": [1],
    "#10": [],
    "https://github.com/maintainer/project/issues/2#issuecomment-1": [2],
    port: [],
    "csv chore": [],
    "!?": [],
  };
  for (const [query, numbers] of Object.entries(expected))
    expect([query, await found(query)]).toEqual([query, numbers]);
  expect((await found("1", 3))[0]).toBe(1);
  const common = await found("chore comm");
  expect([new Set(common).size, common.at(-1)]).toEqual([510, 609]);
  await file(5, labelled({ task: { title: "Rename the project", body: "" } }));
  await file(5, comment("settle", ""));
  const byName = await found("project", 7);
  expect([byName.length, byName[0]]).toEqual([7, 5]);
});

test("a Redis that may evict keys is refused", async () => {
  await redis.config("SET", "maxmemory-policy", "allkeys-lru");
  onTestFinished(() => redis.config("SET", "maxmemory-policy", "noeviction"));
  await expect(inspectRedis(server.url, "", log)).rejects.toThrow("noeviction");
});
