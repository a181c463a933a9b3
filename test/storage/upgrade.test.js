import { readFileSync } from "node:fs";
import { afterAll, beforeEach, expect, test } from "vitest";
import { EFFECTS } from "../../src/effects.ts";
import { upgradeFromFormat1 } from "../../src/engine/upgrade.ts";
import { hasWarned, mayHaveCheck } from "../../src/threads/repository/posted.ts";
import { findFinishedTrials } from "../../src/threads/repository/trials.ts";
import { ownRedis } from "../engine/redis.js";
import { openEngine } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);
beforeEach(() => redis.flushall());

/** Stores `memo:` keys as format 1 had them, upgrades, and empties the cache. */
async function upgrade(memos) {
  for (const [name, value] of Object.entries(memos))
    await redis.set(`coppice:memo:${name}`, JSON.stringify(value));
  await upgradeFromFormat1(redis, EFFECTS);
  await redis.del(await redis.keys("coppice:cache:*"));
}

test("an upgrade keeps what was posted, and the branches that wait for CI", async () => {
  const engine = await openEngine(server);
  await engine.knownRepositories.record({ id: 7, installation: 1, name: "maintainer/project" });
  await upgrade({
    "together:7:3": "together/3/outside/abc",
    "said:7:all:notice checkout-abc": true,
    "trial:7:landing-1-1:tree:1": { pushed: { commit: "landing", at: 5 } },
    "trial:7:search:tree:1": { outcome: { passed: false, log: "" } },
    "trial:7:search:tree:2": { pushed: { commit: "search", at: 6 } },
  });

  const document = await engine.repositories.read({ repo: 7, number: 0 });
  expect([3, 4].map((number) => mayHaveCheck(document, number))).toEqual([true, false]);
  expect(hasWarned(document, "all:notice checkout-abc", await engine.now())).toBe(true);
  expect(document.trials).toContainEqual({
    owner: "landing-1-1",
    key: "tree:1",
    commit: "landing",
    pushedAt: 5,
  });
  expect(findFinishedTrials({ ...document, queues: [{ round: { id: "1-1" } }] })).toMatchObject([
    { commit: "search" },
  ]);
});

test.for([true, false])(
  "an upgrade keeps the id of a run's conversation only if the run is unsaved (%s)",
  async (unsaved) => {
    const { issues } = JSON.parse(readFileSync(new URL("../formats/format-1.json", import.meta.url), "utf8"));
    const [issue] = issues;
    const { key, threads } = issue;
    const { id, runs } = Object.assign(threads[1], { unsaved });
    await redis.hset(`coppice:issue:${key.repo}/${key.number}`, "json", JSON.stringify(issue));
    await upgrade({ [`conversation:${key.repo}:${id}:${runs.length}`]: { id: "chat" } });

    const archive = (await openEngine(server)).archive(key, id);
    expect(await archive.conversationRef(runs.length)).toEqual(unsaved ? { id: "chat" } : undefined);
  },
);
