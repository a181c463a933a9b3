import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeEach, expect, test } from "vitest";
import { runMaintenance } from "../../src/jobs/installation/maintenance.ts";
import { ownRedis } from "../engine/redis.js";
import { KEY, labelled } from "../threads/inputs.js";
import { archivedBytes, MB, openEngine } from "./redis.js";

const { folder, server, redis } = await ownRedis(afterAll);
beforeEach(() => redis.flushall());

const STASH = { kind: "stash", name: "Draft", commit: "c", paths: ["notes"] };
const stored = () => archivedBytes(redis);
const isSame = (one, other) => gunzipSync(one).equals(gunzipSync(other));

/** Returns a function that adds bytes to files of a conversation, and packs it. */
function newConversation() {
  const cwd = mkdtempSync(join(folder, "conversation-"));
  return (sizes) => {
    for (const [name, size] of Object.entries(sizes)) appendFileSync(join(cwd, name), randomBytes(size));
    return execFileSync("tar", ["-cz", "--sort=name", "."], { cwd, maxBuffer: Infinity });
  };
}

test("a conversation is stored once, however many runs and checkpoints add to it", async () => {
  const archive = (await openEngine(server)).archive(KEY, "12-a");
  const grow = newConversation();
  const saved = [];
  for (const run of [1, 2, 3, 4, 5, 6]) {
    // The first file grows, which moves the large one behind it.
    const conversation = grow(run === 1 ? { a: 700, b: 8 * MB } : { a: 700, b: 700 });
    await archive.putCheckpoint(run, { conversation, processes: [] });
    expect(isSame((await archive.checkpoint(run)).conversation, conversation)).toBe(true);
    await archive.putConversation(run, conversation);
    saved.push(conversation);
  }
  expect(await stored()).toBeLessThan(12 * MB);
  await archive.dropCheckpoint(6);
  for (const [index, conversation] of saved.entries())
    expect(isSame(await archive.conversation(index + 1), conversation)).toBe(true);
  await archive.dropWork([1, 2, 3, 4, 5, 6]);
  expect(await redis.keys("coppice:archive:*")).toEqual([]);
});

test("at the limit the oldest conversations go, and none for one that can never fit", async () => {
  const archive = (await openEngine(server, { archiveLimit: MB })).archive(KEY, "12-a");
  for (const [index, size] of [400_000, 400_000, 400_000, 2 * MB].entries())
    await archive.putConversation(index + 1, newConversation()({ a: size }));
  const found = await Promise.all([1, 2, 3, 4].map((run) => archive.conversation(run)));
  expect(found.map(Boolean)).toEqual([false, true, true, false]);
  expect(await stored()).toBeLessThan(MB);
});

test("runs that cannot be saved leave one checkpoint between them", async () => {
  const archive = (await openEngine(server)).archive(KEY, "12-a");
  for (const run of [1, 2, 4]) {
    await archive.putCheckpoint(run, { work: { head: "a", files: "b", bundle: randomBytes(MB) } });
    await archive.putCheckpoint(run, { conversation: newConversation()({ a: MB }), processes: [] });
  }
  expect(await stored()).toBeLessThan(2.1 * MB);
  expect((await archive.checkpoint(4)).work.bundle).toHaveLength(MB);
});

test("a checkpoint keeps its stashes and its conversation's id until it is dropped", async () => {
  const archive = (await openEngine(server)).archive(KEY, "12-a");
  const work = { head: "a", files: "b", aside: [STASH] };
  await archive.putCheckpoint(1, { work, processes: [] });
  await archive.putConversationRef(2, { id: "chat", reportedCost: 3 });
  await archive.putCheckpoint(2, { work });
  await archive.putCheckpoint(2, { processes: [] });
  expect((await archive.checkpoint(1)).work).toBeUndefined();
  expect((await archive.checkpoint(2)).work).toEqual(work);
  expect(await archive.conversationRef(2)).toEqual({ id: "chat", reportedCost: 3 });
  await archive.dropCheckpoint(2);
  expect(await redis.keys("coppice:archive:*")).toEqual([]);
});

test("a conversation and a checkpoint of format 1 open", async () => {
  const archive = (await openEngine(server)).archive(KEY, "12-a");
  const conversation = newConversation()({ a: 10 });
  const [prefix, bundle] = ["coppice:archive:7/12:12-a", Buffer.from("bundle")];
  await redis.set(`${prefix}:conversation:1`, conversation);
  await redis.hset(`${prefix}:checkpoint:2`, {
    head: "a",
    files: "b",
    bundle,
    conversation,
    processes: "sh",
  });
  expect(await archive.conversation(1)).toEqual(conversation);
  expect(await archive.checkpoint(2)).toEqual({
    work: { head: "a", files: "b", bundle },
    conversation,
    processes: ["sh"],
  });
});

test("a lost repository's threads expire, counted from the loss", async () => {
  const engine = await openEngine(server);
  const { store, knownRepositories } = engine;
  await store.dispatch(KEY, labelled());
  await engine.archive(KEY, "12-a").putCommits("tip", Buffer.from("bundle"));
  await knownRepositories.record({ id: KEY.repo, installation: 1, name: "maintainer/project" });
  async function isKept() {
    await runMaintenance(engine, 90);
    return (await store.read(KEY)) !== undefined;
  }
  const lostLongAgo = async () =>
    redis.hset("coppice:directory:lost-at", KEY.repo, (await engine.now()) - 91 * 24 * 3600_000);

  // Format 1 has no time for a loss.
  await redis.hset("coppice:directory:lost", KEY.repo, "uninstalled");
  expect(await isKept()).toBe(true);
  await lostLongAgo();
  await knownRepositories.setLost(KEY.repo, undefined);
  await knownRepositories.setLost(KEY.repo, "suspended");
  expect(await isKept()).toBe(true);

  await lostLongAgo();
  await knownRepositories.setLost(KEY.repo, "uninstalled");
  expect(await isKept()).toBe(false);
  const left = await redis.keys("*");
  expect(left.filter((key) => /^coppice:(issue|archive|latest|open|shelf):/.test(key))).toEqual([]);
});
