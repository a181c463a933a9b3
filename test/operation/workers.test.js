import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { standaloneTest as test } from "../support/fixtures.js";
import { startRemoteWorker } from "../support/workers.js";
import { until } from "../support/until.js";

const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
const maxConcurrent = (turns) => Math.max(...turns.map(({ concurrent }) => concurrent));

test("20 issues labelled at once give 20 PRs, each with its own change, within the worker's concurrency", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { concurrency: 3 } });
  await testbed.start();
  const repo = await testbed.repository({ config: { concurrency: 10 } });
  const issues = [];
  for (const number of range(20)) issues.push(await repo.openIssue(`Add file ${number}`));
  await Promise.all(issues.map((issue) => issue.label()));

  // No agent ends before all is queued, so any that could start too early has had its chance.
  const waiting = [await repo.turn(), await repo.turn(), await repo.turn()];
  await testbed.idle();
  for (const count of range(20)) {
    const turn = waiting.shift();
    await turn.does(`echo ${turn.thread} > file-${parseInt(turn.thread)}.txt`);
    if (count <= 17) waiting.push(await repo.turn());
  }

  for (const issue of issues)
    expect(await (await issue.pull()).files()).toEqual([`file-${issue.number}.txt`]);
  expect(await repo.pulls()).toHaveLength(20);
  expect(repo.turns()).toHaveLength(20);
  expect(maxConcurrent(repo.turns())).toBe(3);
});

test("a repository's concurrency holds across workers, and its waiting runs block no other repository", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { concurrency: 1 } });
  await testbed.start();
  await testbed.start(["worker"]);
  const [limited, other] = [
    await testbed.repository({ config: { concurrency: 1 } }),
    await testbed.repository(),
  ];
  for (const number of range(3)) await limited.labelIssue(`Task ${number}`);
  const first = await limited.turn();
  await testbed.idle();

  await other.openAgentPull();
  expect(limited.turns()).toHaveLength(1);
  await first.does("touch one");
  for (const name of ["two", "three"]) await (await limited.turn()).does(`touch ${name}`);
  expect(maxConcurrent(limited.turns())).toBe(1);
});

test("taking the label off stops an agent on a second worker, and a third goes on from its files", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  await testbed.start(["start", "--no-worker"]);
  const worker = await testbed.start(["worker"]);
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write two files");
  const turn = await issue.turn();
  await turn.sh("echo one > one.txt && git add . && git commit -m 'Add one' && echo two > two.txt");

  await issue.unlabel();
  await turn.ended;
  await issue.reaches("settled");
  await expect.poll(() => testbed.worktrees(repo)).toEqual([]);
  expect(await worker.stop()).toBe(0);

  await startRemoteWorker(testbed, "elsewhere");
  await issue.label();
  const again = await issue.turn();
  expect(await again.sh("git log -1 --format=%s; git status --short")).toBe("Add one\n?? two.txt");
  await again.finish();
  expect(await (await issue.pull()).files()).toEqual(["one.txt", "two.txt"]);
  expect(readdirSync(join(testbed.folder, `elsewhere/workers/1/threads/${repo.id}`))).toEqual(["1-a"]);
});

test("runs go to the worker that has their harness", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  await testbed.start();
  await startRemoteWorker(testbed, "special", {
    harnesses: { special: testbed.fakeAgents.harness("special") },
  });
  const repo = await testbed.repository();
  const issues = [
    await repo.labelIssue("One", { label: "agent:special" }),
    await repo.labelIssue("Two", { label: "agent:special" }),
  ];
  await until("both agents", () => repo.turns().length === issues.length);
  expect(repo.turns().map(({ harness }) => harness)).toEqual(["special", "special"]);
});
