import { expect, test as plain } from "vitest";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { test } from "../support/fixtures.js";
import { interceptMerge, isMerged, land, listMergeRequests } from "./landings.js";
import { playCi, openBatchPull } from "./batches.js";
import { openPull } from "./pulls.js";

const readDocument = (repo) =>
  repo.testbed.withRedis(async (redis) =>
    JSON.parse(await redis.hget(`coppice:repository:${repo.id}/0`, "json")),
  );

plain.for([
  ["after the command was taken", { at: 20 }, "main", false],
  ["before it, but written later", { at: 5, writtenAt: 2000 }, "main", false],
  ["before it", { at: 5, writtenAt: 1000 }, "main", true],
  ["for another base", { at: 20 }, "release", true],
])(
  "a stop that comes %s, while no landing has begun, decides whether one does",
  ([, asked, base, begins]) => {
    const stop = { type: "landing-stop-asked", installation: 1, base, by: "maintainer", asked };
    const { document } = decideRepository(undefined, stop, 30);
    const landing = { id: "1-1", base: "main", issue: 1, replyTo: { number: 1 }, pulls: [{ number: 1 }] };
    const start = { type: "landing-asked", installation: 1, landing, asked: { at: 10, writtenAt: 1000 } };
    const decided = decideRepository(document, start, 40);

    expect(decided.document.landings).toHaveLength(Number(begins));
    expect(decided.effects.some(({ effect }) => effect.type === "land")).toBe(begins);
    expect(decided.effects[0].effect.body).toContain(begins ? "Landing #1" : "stopped before it began");
  },
);

test("a stop during a merge whose reply is lost says what was merged", async ({ repo, testbed }) => {
  const parent = await openPull(repo, "parent");
  const child = await openPull(repo, "child", { base: "parent" });
  const before = await parent.get();
  interceptMerge(repo, parent, async (next) => {
    await child.comment("/land stop");
    await expect.poll(async () => (await readDocument(repo)).landings[0].stoppedBy).toBe("maintainer");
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

  expect(await land(child)).toMatch(/maintainer stopped it\.\s+Merged: #1\. Not merged: #2\./);
  expect([await isMerged(parent), await isMerged(child)]).toEqual([true, false]);
});

test("a waiting /land all keeps its heads when the cache is emptied", async ({ newRepo, testbed }) => {
  const repo = await newRepo({ config: { verify: "ci", checks: ["unit"], together: {} } });
  const ci = playCi(repo);
  const pull = await openBatchPull(repo, "one", { one: "" });
  await ci.next();
  await pull.comment("/land all");
  await expect.poll(async () => (await readDocument(repo))?.pinned).toHaveLength(1);

  await pull.push({ unseen: "" });
  await testbed.withRedis(async (redis) => redis.del(await redis.keys(`coppice:cache:*:${repo.id}:*`)));
  expect(await pull.reply()).toContain("No PR for `main` passes with its batch.");
  expect((await readDocument(repo)).pinned).toEqual([]);
  expect(listMergeRequests(repo)).toEqual([]);
  await pull.close();
});
