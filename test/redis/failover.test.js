import { expect, onTestFinished, test } from "vitest";
import { askForCredentials, offerCredentials } from "../../src/engine/redis/credential-sharing.ts";
import { createRedis, script } from "../../src/engine/redis/client.ts";
import { writeTogether } from "../../src/engine/redis/failover.ts";
import { openEngine } from "../storage/redis.js";
import { startReplicatedRedis } from "../support/redis-servers.js";
import { until } from "../support/until.js";
import { KEY } from "../threads/inputs.js";

const countClients = async ({ admin }, type) =>
  (await admin.client("LIST", "TYPE", type)).split("\n").filter(Boolean).length;

test("writes that meet a replica wait for the primary, and each is made once", async () => {
  const redis = await startReplicatedRedis();
  const warnings = [];
  const log = { warn: (text) => warnings.push(text), error: (...said) => warnings.push(said) };
  // An engine for each kind of write, so that each is the first of its connection to be refused.
  const open = () => openEngine(redis, { log, timers: { lease: 60_000, retry: 5 } });
  const [commands, scripts, transactions] = await Promise.all([open(), open(), open()]);
  const done = [];
  scripts.queues.work("short", 1, async ({ effect }) => void done.push(effect.number));
  await expect.poll(() => redis.primary().admin.info("clients")).toContain("blocked_clients:1");

  for (const number of [1, 2]) {
    await redis.swapRoles();
    warnings.length = 0;
    transactions.counters.count("runs", "done");
    const writes = Promise.all([
      commands.cursors.setMark("label", number),
      scripts.addEffect(KEY, { effect: { type: "status", number } }),
      transactions.counters.flush(),
      transactions.archive(KEY, "12-a").append(1, [{ type: "text", text: `Entry ${number}` }]),
    ]);
    await Promise.race([writes, until("a warning", () => warnings.join().includes("leads to a replica"))]);
    await expect.poll(() => commands.isHealthy()).toBe(false);
    redis.moveAddress();
    await writes;

    await expect.poll(() => done).toHaveLength(number);
    expect(await commands.cursors.getMark("label")).toBe(number);
    expect(await transactions.counters.totals("runs")).toEqual([["done", number]]);
    const { admin } = redis.primary();
    expect(await admin.xlen("coppice:archive:7/12:12-a:transcript:1")).toBe(number);
    await expect.poll(() => admin.info("clients")).toContain("blocked_clients:1");
    // Only the test's own connection is left on the replica.
    await expect.poll(() => countClients(redis.replica(), "normal")).toBe(1);
    await expect.poll(() => countClients(redis.primary(), "pubsub")).toBe(3);
  }
  expect(done).toEqual([1, 2]);
});

test("connections that only listen follow the primary too", async () => {
  const redis = await startReplicatedRedis();
  const credentials = { id: 1, privateKey: "key", apiUrl: "http://127.0.0.1:1" };
  onTestFinished(await offerCredentials(redis.url, credentials));
  await redis.swapRoles();
  redis.moveAddress();
  expect(await askForCredentials(redis.url, AbortSignal.timeout(30_000))).toEqual(credentials);
});

test("failovers amid a stream of writes lose none, and split no transaction", async () => {
  const redis = await startReplicatedRedis();
  const connection = createRedis(redis.url).on("error", () => {});
  onTestFinished(() => connection.disconnect());
  const push = script("redis.call('RPUSH', a.key, a.item)");
  const kinds = [
    (key, item) => connection.rpush(key, item),
    (key, item) => push(connection, { key, item }),
    (key, item) => writeTogether(connection, (writes) => writes.rpush(key, item).rpush(`${key}:twin`, item)),
  ];
  let isOver = false;
  const writers = [...kinds, ...kinds, ...kinds].map((write, index) => ({
    write,
    key: `list:${index}`,
    made: [],
  }));
  const writing = Promise.all(
    writers.map(async ({ write, key, made }) => {
      // oxlint-disable-next-line no-unmodified-loop-condition -- the test ends the loop.
      while (!isOver) {
        await write(key, String(made.length));
        made.push(String(made.length));
      }
    }),
  );
  for (let round = 0; round < 3; round++) {
    await redis.swapRoles();
    const before = writers.map(({ made }) => made.length);
    redis.moveAddress();
    const allGoOn = () => writers.every(({ made }, index) => made.length > before[index] + 1);
    await Promise.race([writing, until("all to write again", allGoOn)]);
  }
  isOver = true;
  await writing;
  for (const { write, key, made } of writers) {
    for (const list of write === kinds[2] ? [key, `${key}:twin`] : [key])
      expect(await connection.lrange(list, 0, -1)).toEqual(made);
  }
});
