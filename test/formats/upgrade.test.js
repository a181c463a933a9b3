import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { FORMAT } from "../../src/threads/model/format.ts";
import { ownRedis } from "../engine/redis.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { isMerged, listMergeRequests, passCi } from "../together/landings.js";
import { makeRepositories } from "./landings.js";

/** Puts into Redis the keys that the release left, less its caches and queues, with today's names and times. */
async function load(redis, names, installation) {
  const text = readFileSync(new URL("landings-1.keys", import.meta.url), "utf8");
  const recorded = JSON.parse(text);
  const pairs = new Map([
    ...recorded.names.map((old, index) => [old, names[index]]),
    ["100011", installation],
  ]);
  const anyName = new RegExp(`\\b(?:${[...pairs.keys()].join("|")}|(\\d{13}))\\b`, "g");
  const shift = Date.now() - recorded.time;
  const { keys } = JSON.parse(
    text.replaceAll(anyName, (old, time) => (time ? Number(time) + shift : pairs.get(old))),
  );
  const writers = {
    string: (key, value) => redis.set(key, value),
    hash: (key, value) => redis.hset(key, value),
    list: (key, value) => redis.rpush(key, value),
    set: (key, value) => redis.sadd(key, value),
    zset: (key, value) => redis.zadd(key, ...value.toReversed()),
    stream: (key, value) => Promise.all(value.map(([id, fields]) => redis.xadd(key, id, ...fields))),
  };
  for (const [key, { type, value }] of Object.entries(keys)) await writers[type](key, value);
}

test("landings that wait in the release's data carry on, for the heads that were asked for", async ({
  newTestbed,
}) => {
  const { server, redis } = await ownRedis(onTestFinished);
  const testbed = await newTestbed({ env: { REDIS_URL: server.url } });
  const { guarded, waiting, batched, pinned, names } = await makeRepositories(testbed);
  await pinned.push({ unseen: "" });
  await load(redis, names, testbed.github.deliveries.at(-1).payload.installation.id);
  expect(await redis.get("coppice:format")).toBe("1");

  await testbed.start();
  expect(await redis.get("coppice:format")).toBe(String(FORMAT));
  expect(await pinned.reply()).toContain("No PR for `main` has passed together with the others.");
  expect(await isMerged(waiting)).toBe(false);
  await passCi(guarded, waiting);
  expect(await waiting.reply()).toContain("Landed #1.");
  expect([listMergeRequests(guarded), listMergeRequests(batched)]).toEqual([["1 merge 202"], []]);
});
