import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { testAlone as test } from "../support/fixtures.js";
import { machine } from "../support/workers.js";
import { until } from "../support/until.js";

const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
const most = (turns) => Math.max(...turns.map(({ alongside }) => alongside));

test(
  "20 issues labelled at once give 20 PRs, each with its own change, within the worker's concurrency",
  { tags: "slow" },
  async ({ newWorld }) => {
    const world = await newWorld({ config: { concurrency: 3 } });
    await world.start();
    const repo = await world.repository({ config: { concurrency: 10 } });
    const issues = [];
    for (const number of range(20)) issues.push(await repo.openIssue(`Add file ${number}`));
    await Promise.all(issues.map((issue) => issue.label()));

    // No agent ends before all is queued, so any that could start too early has had its chance.
    const waiting = [await repo.turn(), await repo.turn(), await repo.turn()];
    await world.quiet();
    for (const count of range(20)) {
      const turn = waiting.shift();
      await turn.does(`echo ${turn.thread} > file-${parseInt(turn.thread)}.txt`);
      if (count <= 17) waiting.push(await repo.turn());
    }

    for (const issue of issues)
      expect(await (await issue.pull()).files()).toEqual([`file-${issue.number}.txt`]);
    expect(await repo.pulls()).toHaveLength(20);
    expect(repo.turns()).toHaveLength(20);
    expect(most(repo.turns())).toBe(3);
  },
);

test(
  "a repository's concurrency holds across workers, and its waiting runs hold up no other repository",
  { tags: "slow" },
  async ({ newWorld }) => {
    const world = await newWorld({ config: { concurrency: 1 } });
    await world.start();
    await world.start(["worker"]);
    const [narrow, other] = [
      await world.repository({ config: { concurrency: 1 } }),
      await world.repository(),
    ];
    for (const number of range(3)) await narrow.labelIssue(`Task ${number}`);
    const first = await narrow.turn();
    await world.quiet();

    await other.reviewable();
    expect(narrow.turns()).toHaveLength(1);
    await first.does("touch one");
    for (const name of ["two", "three"]) await (await narrow.turn()).does(`touch ${name}`);
    expect(most(narrow.turns())).toBe(1);
  },
);

test(
  "taking the label off stops an agent on a second worker, and a third goes on from its files",
  { tags: "slow" },
  async ({ newWorld }) => {
    const world = await newWorld();
    await world.start(["start", "--no-worker"]);
    const worker = await world.start(["worker"]);
    const repo = await world.repository();
    const issue = await repo.labelIssue("Write two files");
    const turn = await issue.turn();
    await turn.sh("echo one > one.txt && git add . && git commit -m 'Add one' && echo two > two.txt");

    await issue.unlabel();
    await turn.ended;
    await issue.reaches("settled");
    await expect.poll(() => world.worktrees(repo)).toEqual([]);
    expect(await worker.stop()).toBe(0);

    await machine(world, "elsewhere");
    await issue.label();
    const again = await issue.turn();
    expect(await again.sh("git log -1 --format=%s; git status --short")).toBe("Add one\n?? two.txt");
    await again.finish();
    expect(await (await issue.pull()).files()).toEqual(["one.txt", "two.txt"]);
    expect(readdirSync(join(world.folder, `elsewhere/workers/1/threads/${repo.id}`))).toEqual(["1-a"]);
  },
);

test("runs go to the worker that has their harness", { tags: "slow" }, async ({ newWorld }) => {
  const world = await newWorld();
  await world.start();
  await machine(world, "special", { harnesses: { special: world.puppets.harness("special") } });
  const repo = await world.repository();
  const issues = [
    await repo.labelIssue("One", { label: "agent:special" }),
    await repo.labelIssue("Two", { label: "agent:special" }),
  ];
  await until("both agents", () => repo.turns().length === issues.length);
  expect(repo.turns().map(({ harness }) => harness)).toEqual(["special", "special"]);
});
