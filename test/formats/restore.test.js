import { expect } from "vitest";
import { standaloneTest as test } from "../support/fixtures.js";
import { isMerged, land, listMergeRequests, passCi, protect } from "../together/landings.js";
import { openPull } from "../together/pulls.js";

test("after a restore nothing merges until a writer asks again, and threads adopt their PRs", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  const coppice = await testbed.start();
  const [guarded, repo] = [await testbed.repository(), await testbed.repository()];
  await protect(guarded);
  const stopped = await openPull(guarded, "stopped");
  expect(await land(stopped)).toContain("waits for the required check");
  const [running, merging] = [
    await repo.labelIssue("Add a greeting"),
    await repo.labelIssue("Add a farewell"),
  ];
  const turns = [await running.turn(), await merging.turn()];
  expect(await testbed.run(["backup", "saved"]).ended).toBe(0);

  expect(await stopped.ask("/land stop")).toContain("maintainer stopped it.");
  await passCi(guarded, stopped);
  await turns[0].does("echo hello > greeting.txt", "It greets people.");
  await turns[1].does("echo goodbye > farewell.txt");
  const [open, merged] = [await running.pull(), await merging.pull()];
  await merged.reaches("in-review");
  await merged.merge();
  const later = await repo.openAgentPull("Add a poem", "echo roses > poem.txt");
  await testbed.idle();
  await coppice.stop();
  expect(await testbed.run(["restore", "saved", "--replace"]).ended).toBe(0);
  await testbed.start();

  expect(await stopped.reply()).toMatch(
    /has stopped\. Coppice was restored from a backup[^]*Nothing was merged/,
  );
  expect(listMergeRequests(guarded)).toEqual([]);
  expect(await land(stopped)).toContain("Landed #1.");
  expect(await isMerged(stopped)).toBe(true);

  // The backup does not contain this issue, so its label is put on again.
  await later.issue.unlabel();
  await later.issue.label();
  for (const pull of [open, later.pull]) expect(await pull.reply()).toContain("goes on from it as it is now");
  await merging.shows("Its pull request was merged.");
  await open.reaches("in-review");
  await testbed.idle();
  expect((await open.get()).body).toContain("It greets people.");
  expect((await open.get()).body.match(/### Status/g)).toHaveLength(1);
  expect(repo.untakenTurns()).toEqual([]);

  await open.comment("/agent Be warmer.");
  await (await running.turn()).does("echo dear >> greeting.txt");
  expect(await open.reply()).toContain("pushed");
  expect(await open.file("greeting.txt")).toBe("hello\ndear\n");
  expect(await repo.pulls()).toHaveLength(3);

  // A PR that the thread gives up for a new one is not adopted again, whatever the cache holds.
  await testbed.withRedis(async (redis) => redis.del(await redis.keys("coppice:cache:adopted:*")));
  await repo.git("fetch", "origin", "main");
  const rewritten = await repo.git("commit-tree", "-m", "Start anew", "FETCH_HEAD^{tree}");
  await repo.git("push", "--force", "origin", `${rewritten}:refs/heads/main`);
  expect(await open.ask("/sync")).toContain("A new PR takes the place of this one");
  await testbed.until("the new PR", async () => (await repo.pulls()).length === 4);
});
