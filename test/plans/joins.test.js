import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { planBlock } from "../support/agent-tools.js";

const body = planBlock({
  tasks: [
    { id: "left", do: "Left", owns: "left.txt" },
    { id: "right", do: "Right", owns: "right*" },
    { id: "join", do: "Join", owns: ["joined.txt", "right-draft.txt"], after: ["left", "right"] },
  ],
  shared: "deps.lock",
});

test("`/land` of a task after two others lands those first, and never the commits of a task that is closed", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { land: { method: "squash" } } });
  const issue = await repo.labelIssue("Two sides", { body });
  await (await issue.turn("a")).does("echo l > left.txt");
  await (await issue.turn("b")).does("echo r > right.txt; echo d > right-draft.txt");
  await (await issue.turn("c")).does("cat left.txt right.txt > joined.txt; rm right-draft.txt");
  const [right, join] = [await issue.pull("b"), await issue.pull("c")];
  await issue.reaches("in-review", "1-c");

  await right.close();
  await issue.reaches("settled", "1-b");
  expect(await join.ask("/land")).toContain(`holds the commits of #${right.number}, which is closed.`);
  await right.reopen();
  await issue.reaches("in-review", "1-b");

  expect(await join.ask("/land")).toMatch(/^Landing/);
  expect(await join.reply()).toMatch(/Landed #[23], #[23] and #4\./);
  await expect.poll(async () => (await issue.get()).state).toBe("closed");
  expect([await repo.file("joined.txt"), await repo.file("right-draft.txt")]).toEqual(["l\nr\n", undefined]);
});

test("where prerequisites conflict in a shared file, their markers are never pushed, also after a fresh start", async ({
  repo,
}) => {
  const issue = await repo.labelIssue("Two sides", { body });
  await (await issue.turn("a")).does("echo l | tee left.txt deps.lock");
  await (await issue.turn("b")).does("echo r | tee right.txt deps.lock");
  const careless = await issue.turn("c");
  expect(careless.prompt).toContain("First resolve the conflict markers in: deps.lock");
  await careless.does("touch joined.txt");
  expect(await issue.reply()).toContain("conflict markers are left in `deps.lock`. Nothing was pushed.");

  await issue.comment("/retry 1-c --fresh");
  const careful = await issue.turn("c");
  expect(careful.prompt).toContain("First resolve the conflict markers in: deps.lock");
  await careful.does("test ! -e joined.txt && cat left.txt right.txt | tee joined.txt deps.lock");
  expect(await issue.reply()).toContain("Run 2 pushed");
  const join = await issue.pull("c");
  expect([await join.file("deps.lock"), (await join.check()).conclusion]).toEqual(["l\nr\n", "success"]);
});

test("a task reaches the base when its next parent merges before its PR is pointed at that one", async ({
  repo,
  testbed,
}) => {
  const issue = await repo.labelIssue("Two sides", { body });
  await (await issue.turn("a")).does("echo l > left.txt");
  await (await issue.turn("b")).does("echo r > right.txt");
  await (await issue.turn("c")).does("cat left.txt right.txt > joined.txt");
  const [left, right, join] = [await issue.pull("a"), await issue.pull("b"), await issue.pull("c")];
  await issue.reaches("in-review", "1-c");
  await testbed.idle();
  const [parent, next] =
    (await join.get()).base.ref === (await left.branch()) ? [left, right] : [right, left];
  const branch = await next.branch();

  const stop = testbed.github.intercept(async ({ method, path }, serve) => {
    if (method !== "PATCH" || path !== `/repos/${repo.name}/pulls/${join.number}`) return serve();
    stop();
    await next.merge("squash");
    await expect.poll(() => repo.tip(branch)).toBeUndefined();
    return serve();
  });
  await parent.merge("squash");

  await join.until("the PR to be for main", async () => (await join.get()).base.ref === "main");
  await expect.poll(join.files, { interval: 250 }).toEqual(["joined.txt"]);
});
