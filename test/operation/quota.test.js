import { expect } from "vitest";
import { withRecords } from "../../src/engine/records/records.ts";
import { standaloneTest as test } from "../support/fixtures.js";
import { until } from "../support/until.js";

test("when ordinary writes are paused, a writer is still answered, and the pause is shown with its end", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { github: { "writes-per-minute": 60_000 } } });
  const coppice = await testbed.start(["start", "--no-worker"]);
  const repo = await testbed.repository();
  const issue = await repo.openIssue("Nothing yet");
  expect(await issue.ask("/help")).not.toContain("quota");
  await testbed.idle();
  const open = (use) => withRecords(`unix://${testbed.redisSocket}`, use);
  const { installation } = await open((records) => records.knownRepositories.get(repo.id));
  const writes = Array.from({ length: 400 }, (_, index) => [Date.now(), index]).flat();
  await testbed.withRedis((redis) => redis.zadd(`coppice:pace:${installation}:writes`, ...writes));

  // The refusals of people who cannot write are ordinary, so they wait, and the reply passes them.
  for (const as of ["stranger", "triager"]) await issue.comment("/stop", { as });
  const pause = await until("a pause", async () => (await open((records) => records.listPauses()))[0]);
  const command = await issue.comment("/help");
  expect(await command.reaction()).toBe("eyes");
  expect(await issue.reply()).toMatch(/\/retry[^]*Status comments.* wait until [\d-]+ [\d:]+ UTC/);
  expect(await issue.unread()).toEqual([]);

  async function print(...args) {
    const running = testbed.run(args);
    await running.ended;
    return running.lines.join("\n");
  }
  const { pauses } = JSON.parse(await print("status", "--json"));
  expect(pauses).toMatchObject([{ installation, cause: "normal" }]);
  const [{ text, until: end }] = pauses;
  expect(Math.round((Date.parse(end) - pause.until) / 60_000)).toBe(0);
  expect(await print("status")).toContain(text);
  expect(coppice.log.filter(({ cause }) => cause === "normal")).toMatchObject([{ installation }]);
  const metrics = await (await fetch(`${coppice.url}/metrics`)).text();
  expect(metrics).toContain(`paused_until_seconds{cause="normal"} ${Math.ceil(Date.parse(end) / 1000)}\n`);
  expect(metrics).toContain('coppice_github_paused_until_seconds{cause="urgent"} 0\n');

  async function fetchInbox(person) {
    const session = { formToken: "", until: Date.now() + 60_000, person };
    await open(({ vault }) => vault.put("session", "own", session, 60_000));
    return (await fetch(coppice.url, { headers: { cookie: "coppice-session=own" } })).text();
  }
  expect(await fetchInbox()).toContain(text.split(": ")[0]);
  const outsider = { login: "maintainer", token: "", writable: [], checkedAt: Date.now() };
  expect(await fetchInbox(outsider)).toMatch(/^(?![^]*Ordinary writes)[^]*<h1>Inbox/);
});
