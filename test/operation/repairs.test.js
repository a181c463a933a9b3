import { expect } from "vitest";
import { giveCommand } from "../support/reviewer.js";
import { standaloneTest as test } from "../support/fixtures.js";
import { startRemoteWorker } from "../support/workers.js";

test("another worker goes on with a merge that is half done, also after a person's push", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  await testbed.start(["start", "--no-worker"]);
  const first = await startRemoteWorker(testbed, "first");
  const repo = await testbed.repository({ files: { colour: "grey\n", shape: "dot\n" } });
  const issue = await repo.labelIssue("Be a red star");
  await (await issue.turn()).does("touch idea; git stash -qu; echo red > colour; echo star > shape");
  await (await issue.turn()).finish();
  const pull = await issue.pull();
  await pull.reaches("in-review");
  const base = await repo.push({ colour: "blue\n", shape: "square\n", news: "new\n" });

  await giveCommand(pull, "/sync");
  const interrupted = await issue.turn();
  await interrupted.sh("echo purple > colour");
  await pull.comment("/stop");
  await interrupted.ended;
  await pull.reaches("needs-you");
  expect(await first.stop()).toBe(0);
  // Catching up with this leaves the merge as format 1 stored it: as files alone.
  const pushed = await pull.push({ theirs: "" });

  await startRemoteWorker(testbed, "second");
  await pull.comment("/resume");
  const resumed = await issue.turn();
  expect(
    await resumed.sh(
      "git status -s | sort -bk2; git rev-parse MERGE_HEAD; cat colour; git stash list | wc -l",
    ),
  ).toBe(`UU colour\nA  news\nUU shape\n${base}\npurple\n1`);
  await resumed.does("git checkout --theirs shape");
  await pull.until("the merge", async () => (await pull.head()) !== pushed);
  await repo.git("fetch", "origin", await pull.head());
  expect(await repo.git("rev-parse", "FETCH_HEAD^@")).toBe(`${pushed}\n${base}`);
  expect(await pull.files()).toEqual(["colour", "theirs"]);
});
