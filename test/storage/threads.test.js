import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { EFFECTS } from "../../src/effects.ts";
import { Outbox } from "../../src/engine/queue/outbox.ts";
import { diffCacheKey, getRunRange } from "../../src/threads/views/diffs.ts";
import { giveCommand } from "../support/reviewer.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { startRemoteWorker } from "../support/workers.js";
import { shell } from "../worktrees/fixture.js";
import { archivedBytes, MB } from "./redis.js";

async function followUp(issue, pull, script) {
  await pull.comment("/agent Go on.");
  await (await issue.turn("a")).does(script);
  await pull.reply();
}

test("a large file is stored once, a closed PR frees it, and an empty disk gets every run back", async ({
  newTestbed,
  annotate,
}) => {
  const testbed = await newTestbed();
  const stored = () => testbed.withRedis(archivedBytes);
  let coppice = await testbed.start();
  async function emptyTheDisk() {
    await coppice.stop();
    await rm(join(testbed.home, "workers"), { recursive: true });
    coppice = await testbed.start();
  }
  const repo = await testbed.repository();
  const { issue, pull } = await repo.openAgentPull("Add a model", `head -c ${MB} /dev/urandom > model`);
  for (const line of [1, 2, 3]) await followUp(issue, pull, `echo ${line} >> notes`);
  await annotate(`Redis holds ${await stored()} bytes of the thread.`);
  expect(await stored()).toBeLessThan(1.1 * MB);

  await emptyTheDisk();
  const key = { repo: repo.id, number: issue.number };
  await testbed.withRedis(async (redis) => {
    const { threads } = JSON.parse(await redis.hget(`coppice:issue:${repo.id}/1`, "json"));
    const span = getRunRange(threads[0].runs[2]);
    await new Outbox(redis, EFFECTS).addEffect(key, { effect: { type: "diff", id: "run-3", ...span } });
    await expect
      .poll(() => redis.get(`coppice:cache:${diffCacheKey(repo.id, span)}`))
      .toContain(" 1\\n+2\\n");
  });

  await pull.comment("/agent Write a draft.");
  await (await issue.turn()).sh("echo unpushed > draft");
  const branch = await pull.branch();
  await pull.close();
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
  await expect.poll(stored).toBeLessThan(0.1 * MB);
  await repo.git("push", "origin", "--delete", branch);

  await emptyTheDisk();
  await giveCommand(issue, "/resume");
  const resumed = await issue.turn("a");
  expect(await resumed.sh("wc -c < model; tail -n 1 notes; cat draft")).toBe(`${MB}\n3\nunpushed`);
  await giveCommand(issue, "/fork --from 3");
  expect(await (await issue.turn("b")).sh("wc -c < model; cat notes")).toBe(`${MB}\n1\n2`);
});

test("the limit is for all runs together, and the advice in its message works", async ({ newTestbed }) => {
  const testbed = await newTestbed({ config: { limits: { work: "1MB" } } });
  await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write files");
  const first = await issue.turn();
  await first.sh("head -c 600000 /dev/urandom > one");
  await first.finish("Out of ideas", 1);
  await issue.reply();

  await giveCommand(issue, "/retry");
  await (await issue.turn()).does("rm one; head -c 600000 /dev/urandom > two; echo kept > small");
  expect(await issue.reply()).toMatch(/would take 1\.1 MB, and `limits.work` is 1\.0 MB[^]*`\/agent <text>`/);
  expect(await testbed.withRedis(archivedBytes)).toBeLessThan(MB);

  await giveCommand(issue, "/agent Remove the large file.");
  await (await issue.turn()).does("rm two");
  const pull = await issue.pull();
  expect(await pull.files()).toEqual(["small"]);
  await pull.reaches("in-review");
  await pull.comment("/agent Go on.");
  expect(await (await issue.turn()).sh("git status --short; ls")).toBe("README.md\nsmall");
  await giveCommand(issue, "/fork --from 1");
  expect(await (await issue.turn("b")).sh("wc -c < one")).toBe("600000");
});

test("a checkpoint holds only what its run adds, and other workers compare and go on from it", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({
    config: { concurrency: 1, timers: SHORT_TIMERS, limits: { snapshot: "200ms" } },
  });
  await testbed.start(["start", "--no-worker"]);
  const dying = await startRemoteWorker(testbed, "dying");
  const repo = await testbed.repository({ config: { together: { enabled: true } } });
  const issue = await repo.labelIssue("Add a model");
  const first = await issue.turn();
  await first.sh(`head -c ${MB} /dev/urandom > model`);
  await first.finish("Out of ideas", 1);
  await issue.reply();
  await giveCommand(issue, "/retry");
  const second = await issue.turn();
  await second.sh("echo ours > README.md");
  const snapshots = (redis) => redis.hget(`coppice:repository:${repo.id}/0`, "json");
  await expect.poll(() => testbed.withRedis(snapshots)).toMatch(/"snapshots":\[\{/);

  await startRemoteWorker(testbed, "other", { concurrency: 2 });
  const other = await repo.labelIssue("Change the README");
  const theirs = await other.turn();
  await theirs.sh("echo theirs > README.md");
  await other.shows("| Changes the same lines | `README.md`, with `1-a` of #1.");
  expect(await testbed.withRedis(archivedBytes)).toBeLessThan(1.1 * MB);

  await dying.stop("SIGKILL");
  expect(await (await issue.turn()).sh("wc -c < model; cat README.md")).toBe(`${MB}\nours`);
});

test("a commit that is purged from the base leaves the disk, and so does a lost repository", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { limits: { idle: "300ms" } } });
  await testbed.start();
  const repo = await testbed.repository();
  const clean = await repo.tip();
  const purged = await repo.push({ secret: "hunter2" });
  const answer = async (issue) => {
    await (await issue.turn()).finish("Nothing to do.");
    await issue.reply();
  };
  await answer(await repo.labelIssue("Look around"));
  const folder = join(testbed.home, "workers", "1", "repos", String(repo.id));
  const objects = () => shell(join(folder, "mirror.git"), "git cat-file --batch-all-objects --batch-check");
  await expect.poll(objects).toContain(purged);

  await repo.git("push", "--force", "origin", `${clean}:main`);
  await answer(await repo.labelIssue("Look again"));
  await expect.poll(objects).not.toContain(purged);
  await expect.poll(objects).toContain(clean);

  await testbed.as().rest.repos.update({ ...repo.at, archived: true });
  await expect.poll(() => existsSync(folder)).toBe(false);
  await testbed.as().rest.repos.update({ ...repo.at, archived: false });
  await testbed.idle();
  await repo.openAgentPull();
});
