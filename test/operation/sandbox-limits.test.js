import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";

const test = testWith({ config: { limits: { memory: "200MB", processes: 60, disk: "10MB" } } });

test.for([
  ["memory", "200 MB of memory", "head -c 220M /dev/zero > /tmp/large"],
  ["processes", "60 processes", "for n in $(seq 70); do sleep 50 & done"],
  ["disk", "10 MB of disk", "head -c 15M /dev/zero > ~/large"],
])(
  "an agent is ended at `limits.%s`, and its work is saved",
  async ([cap, amount, load], { repo, testbed }) => {
    const issue = await repo.labelIssue("Use too much");
    const turn = await issue.turn();
    await turn.attempt(`echo kept > file.txt; ${load}; sleep 50`);
    expect(await issue.shows(`limits.${cap}`)).toContain(amount);
    expect(await issue.reply()).toContain(`limits.${cap}`);
    const commits = `coppice:archive:${repo.id}/${issue.number}:${turn.thread}:commits`;
    expect(await testbed.withRedis((redis) => redis.hlen(commits))).toBeGreaterThan(0);
    await issue.comment("/retry");
    expect(await (await issue.turn()).sh("rm -f ~/large; cat file.txt")).toBe("kept");
  },
);

test("a verify command is ended at a cap, and the check names it", async ({ newRepo }) => {
  const verify = "test ! -e file.txt || { for n in $(seq 70); do sleep 50 & done; wait; }";
  const repo = await newRepo({ config: { verify, autofix: { rounds: 0 } } });
  const issue = await repo.labelIssue("Write a file");
  await (await issue.turn()).does("touch file.txt");
  const pull = await issue.pull();
  expect(JSON.stringify((await pull.check()).output)).toContain("`limits.processes` of server.yml");
  await repo.testbed.idle();
  for (const place of [issue, pull]) for (const { id } of await place.unread()) repo.read.add(id);
});
