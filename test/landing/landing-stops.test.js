import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { interceptMerge, isMerged, land, listMergeRequests, readQueue } from "../together/landings.js";
import { playCi, openBatchPull } from "../together/batches.js";
import { openPull } from "../together/pulls.js";

const readPinned = (repo) =>
  repo.testbed.withRedis(
    async (redis) => JSON.parse(await redis.hget(`coppice:repository:${repo.id}/0`, "json"))?.pinned,
  );

test("a stop during a merge whose reply is lost says what was merged", async ({ repo, testbed }) => {
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  const before = await parent.get();
  interceptMerge(repo, parent, async (next) => {
    await child.comment("/land stop");
    await expect.poll(async () => (await readQueue(repo)).entries[0].stop).toBe("maintainer stopped it.");
    await next();
    // A PR can read as open just after its merge.
    let stale = 2;
    testbed.github.intercept(({ path, actor }, later) =>
      path === `/repos/${repo.name}/pulls/1` && actor === "coppice[bot]" && stale-- > 0
        ? Response.json(before)
        : later(),
    );
    return new Response("Bad Gateway", { status: 502 });
  });

  expect(await land(child)).toMatch(
    /Landed #1\. .* not tested as it is now[^]*Not merged: #2\. maintainer stopped it\./,
  );
  expect([await isMerged(parent), await isMerged(child)]).toEqual([true, false]);
});

test("a waiting /land all keeps its heads when the cache is emptied", async ({ newRepo, testbed }) => {
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit"], together: {} } });
  const ci = playCi(repo);
  const pull = await openBatchPull(repo, "one", { one: "" });
  await ci.next();
  await pull.comment("/land all");
  await expect.poll(() => readPinned(repo)).toHaveLength(1);

  await pull.push({ unseen: "" });
  await testbed.withRedis(async (redis) => redis.del(await redis.keys(`coppice:cache:*:${repo.id}:*`)));
  expect(await pull.reply()).toContain("No PR for `main` has passed together with the others.");
  expect(await readPinned(repo)).toEqual([]);
  expect(listMergeRequests(repo)).toEqual([]);
  await pull.close();
});
