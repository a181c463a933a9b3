import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { planBlock } from "../support/agent-tools.js";

const body = planBlock({
  tasks: [
    { id: "left", do: "Left", owns: "left.txt" },
    { id: "right", do: "Right", owns: "right*" },
    { id: "join", do: "Join", owns: ["joined.txt", "right-draft.txt"], after: ["left", "right"] },
  ],
  shared: "deps.txt",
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
  expect(await join.ask("/land")).toContain(`contains the commits of #${right.number}, which is closed.`);
  await right.reopen();
  await issue.reaches("in-review", "1-b");

  expect(await join.ask("/land")).toMatch(/^Landing/);
  expect(await join.reply()).toMatch(/Landed #[23], #[23] and #4\./);
  await expect.poll(async () => (await issue.get()).state).toBe("closed");
  expect([await repo.file("joined.txt"), await repo.file("right-draft.txt")]).toEqual(["l\nr\n", undefined]);
});

/** The two first tasks rewrite one line, and both add to a changelog. */
async function startConflictingSides(newRepo, config, files) {
  const repo = await newRepo({
    config: { ...config, plan: { shared: ["CHANGELOG.md"] } },
    files: { "deps.txt": "none\n", "CHANGELOG.md": "# Changes\n", ...files },
  });
  const issue = await repo.labelIssue("Two sides", { body });
  await (await issue.turn("a")).does("echo l | tee left.txt deps.txt >> CHANGELOG.md");
  const left = await issue.pull("a");
  await (await issue.turn("b")).does("echo r | tee right.txt deps.txt >> CHANGELOG.md");
  return { repo, issue, left, right: await issue.pull("b") };
}

test("a task whose prerequisites conflict starts when one of them has been repaired", async ({ newRepo }) => {
  const { repo, issue } = await startConflictingSides(newRepo, { together: {} });
  const repair = await issue.turn("b");
  await issue.reaches("blocked", "1-c");
  expect(repo.turns()).toHaveLength(3);
  await repair.does("echo l r > deps.txt");

  const join = await issue.turn("c");
  expect(await join.sh("cat deps.txt CHANGELOG.md")).toBe("l r\n# Changes\nl\nr");
  await join.does("touch joined.txt");
  expect((await (await issue.pull("c")).check()).conclusion).toBe("success");
});

test("where no repair will come, the task says so, and a person can start it without the other side", async ({
  newRepo,
}) => {
  const marked = { "joined.txt": "<<<<<<< ours\nl\n=======\nr\n>>>>>>> theirs\n" };
  const { repo, issue, left, right } = await startConflictingSides(newRepo, {}, marked);
  const waits = `It comes after #${left.number} and #${right.number}, which conflict in \`deps.txt\`.`;
  const notice = await issue.reply();
  expect(notice).toContain(waits);
  expect(notice).toContain(`\`/stack #${left.number}\` on #${right.number}`);
  await issue.shows(waits);

  // In format 1 a task started with the markers in its files, and with this list of them.
  await repo.testbed.idle();
  await repo.testbed.withRedis(async (redis) => {
    const key = `coppice:issue:${repo.id}/${issue.number}`;
    const stored = JSON.parse(await redis.hget(key, "json"));
    stored.threads[2].planTask.conflicts = ["joined.txt"];
    await redis.multi().hset(key, "json", JSON.stringify(stored)).hincrby(key, "revision", 1).exec();
  });

  expect(await issue.ask("/resume 1-c")).toContain("Resumed");
  const join = await issue.turn("c");
  expect(join.prompt).toContain(`Your worktree lacks the work of #${right.number}`);
  await join.does("test ! -e right.txt && echo careless >> joined.txt");
  const refusal = await issue.reply();
  expect(refusal).toContain("conflict markers are left in `joined.txt`. Nothing was pushed.");
  await issue.comment(/`(\/agent .*?)`/.exec(refusal)[1]);
  await (await issue.turn("c")).does("cp deps.txt joined.txt");
  expect(await issue.reply()).toContain("Run 2 pushed");
  expect(await (await issue.pull("c")).file("joined.txt")).toBe("l\n");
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
