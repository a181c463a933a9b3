import { expect } from "vitest";
import { withRecords } from "../../src/engine/records/records.ts";
import { standaloneTest as test } from "../support/fixtures.js";
import { isMerged, land } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

test("a landing that the quota has no room for says until when, merges nothing, and can be stopped", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { github: { "writes-per-minute": 60_000 } } });
  await testbed.start();
  const repo = await testbed.repository();
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  await child.ask("/help");
  const open = (use) => withRecords(`unix://${testbed.redisSocket}`, use);
  const { installation } = await open((records) => records.knownRepositories.get(repo.id));
  const key = `coppice:pace:${installation}:writes`;
  const writes = Array.from({ length: 470 }, (_, index) => [Date.now() - 120_000, index]).flat();
  await testbed.withRedis((redis) => redis.zadd(key, ...writes));

  expect(await land(child)).toMatch(/waits for GitHub's quota to allow all of its merges \(until/);
  expect(await isMerged(parent)).toBe(false);
  expect(await child.ask("/land stop")).toContain("Nothing was merged");
  const listPauses = () => open((records) => records.listPauses());
  await expect.poll(async () => (await listPauses()).map(({ cause }) => cause)).not.toContain("landing");
  expect(await land(child)).toContain("quota");
  await testbed.withRedis((redis) => redis.del(key));
  await repo.push({ news: "" });
  expect(await child.reply()).toContain("Landed #1 and #2.");
});
