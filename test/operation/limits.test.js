import { tmpdir } from "node:os";
import { expect, test as plainTest } from "vitest";
import { DiskWatch } from "../../src/worker/disk.ts";
import { testWith } from "../support/fixtures.js";

const test = testWith({ config: { limits: { work: "100KB" } } });

test("work that is too large to keep is refused with the setting", async ({ repo }) => {
  const issue = await repo.labelIssue("Write a file");
  await (await issue.turn()).does("head -c 300000 /dev/urandom > large; touch small");
  expect(await issue.reply()).toContain("`limits.work`");
  expect(await repo.pulls()).toEqual([]);
});

test("a push during which workers keep dying fails, with the reason", async ({ testbed, repo }) => {
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  const effect = `coppice:effect:${repo.id}/1/publish/1-a`;
  // Each claim counts a try, also one whose worker dies.
  const restore = testbed.github.intercept(async ({ method, path }, next) => {
    if (method !== "POST" || !path.endsWith("/pulls")) return next();
    restore();
    await testbed.withRedis((redis) =>
      redis.multi().hset(effect, "tries", 12).del(effect.replace("effect", "lease")).exec(),
    );
    return new Response("", { status: 503 });
  });
  await turn.does("touch file");
  expect(await issue.reply()).toContain("Workers died each time");
  await issue.reaches("failed");
});

plainTest("a disk that has room again ends the pause", async ({ onTestFinished }) => {
  const disk = new DiskWatch(tmpdir(), Number.MAX_SAFE_INTEGER);
  const reported = [];
  onTestFinished(await disk.start((shortage) => reported.push(shortage)));
  disk.minFreeBytes = 1;
  await expect.poll(() => reported).toEqual([expect.stringContaining("limits.free-disk"), undefined]);
});
