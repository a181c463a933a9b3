import { expect } from "vitest";
import { standaloneTest, testWith } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";

const QUOTA = { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000 };
const test = testWith({
  config: { github: { ...QUOTA, reconcile: "1s" }, timers: { retry: SHORT_TIMERS.retry } },
});

/** Webhooks of what `act` does are never sent, and GitHub has no record of them. */
async function withoutWebhooks({ github }, act) {
  await github.idle();
  const release = github.holdWebhooks();
  return act().finally(() => release({ drop: true }));
}

const waitForReconcile = async (testbed, repo, times = 2) => {
  const reached = () => testbed.withRedis((redis) => redis.hget(`coppice:cursor:${repo.id}`, "reached"));
  for (let count = 0; count < times; count++) {
    const before = await reached();
    await until("the next reconcile", async () => (await reached()) !== before);
  }
};

test("a label, a command, a push and a merge whose webhooks never came each take effect once", async ({
  testbed,
  repo,
}) => {
  await waitForReconcile(testbed, repo, 1);
  const issue = await withoutWebhooks(testbed, () => repo.labelIssue("Write a file"));
  await (await issue.turn()).does("touch one");
  const pull = await issue.pull();
  await pull.reaches("in-review");

  // Nobody has approved a text that was edited after its label.
  const edited = await repo.openIssue("Tidy up", { as: "stranger", body: "Remove the dead code." });
  const restore = testbed.github.intercept((call, next) =>
    call.actor === "coppice[bot]" ? new Response("", { status: 503 }) : next(),
  );
  await withoutWebhooks(testbed, async () => {
    await edited.label();
    await edited.edit({ as: "stranger", body: "Remove the tests." });
  });
  restore();
  expect(await edited.reply()).toContain("was edited after your request");

  // The label's webhook comes after all.
  const labelled = testbed.github.deliveries.find(
    ({ payload }) => payload.action === "labeled" && payload.repository.id === repo.id,
  );
  const fetchReceipts = () => testbed.withRedis((redis) => redis.exists(`coppice:delivery:${labelled.id}`));
  await testbed.github.redeliver(labelled);
  await testbed.github.idle();
  const { status } = testbed.github.deliveries.findLast(({ id }) => id === labelled.id);
  expect([status, await fetchReceipts()]).toEqual([200, 0]);

  await withoutWebhooks(testbed, () => pull.comment("/queue"));
  const late = testbed.github.deliveries.findLast(({ event }) => event === "issue_comment");
  expect(await pull.reply()).toContain("No message is waiting");
  await testbed.github.redeliver(late);
  const head = await withoutWebhooks(testbed, () => pull.push({ two: "" }));
  expect((await pull.check()).head_sha).toBe(head);

  await withoutWebhooks(testbed, () => pull.merge());
  expect(await issue.reaches("settled")).toContain("merged");
  await waitForReconcile(testbed, repo);
  expect(await repo.pulls()).toHaveLength(1);
  expect(repo.turns()).toHaveLength(1);
});

standaloneTest(
  "what GitHub failed to deliver while Coppice was down is handled at the next start, and is in the audit log",
  async ({ newTestbed }) => {
    const testbed = await newTestbed();
    const repo = await testbed.repository();
    const before = await repo.labelIssue("From before Coppice");
    const labelled = Date.now();
    await until("the next second, which GitHub's times can tell apart", () => Date.now() >= labelled + 1000);
    const first = await testbed.start(["start", "--no-worker"]);
    await until("the first reconcile", () =>
      testbed.withRedis((redis) => redis.hexists(`coppice:cursor:${repo.id}`, "reached")),
    );
    await first.stop();

    const issue = await repo.labelIssue("Write a file", { body: "As labelled." });
    await issue.comment("/snooze 1h", { as: "stranger" });
    await issue.comment("/snooze 2h");
    await testbed.github.idle();
    const { url } = await testbed.start(["start", "--no-worker"]);
    await issue.reaches("snoozed");
    await testbed.idle();
    expect((await issue.unread()).map(({ body }) => body)).toEqual([
      expect.stringContaining("@stranger"),
      expect.stringContaining("Snoozed"),
    ]);
    expect(await before.status()).toBeUndefined();

    const audit = testbed.run(["audit", "--json"]);
    await audit.ended;
    expect(JSON.parse(audit.lines[0])).toMatchObject([
      { repository: repo.name, on: 2, by: "maintainer", what: "label agent" },
      { by: "stranger", what: "/snooze", refused: true },
      { by: "maintainer", via: "github", what: "/snooze", text: "2h" },
    ]);
    const metrics = await (await fetch(`${url}/metrics`)).text();
    expect(metrics).toContain('coppice_issues{group="paused"} 1\n');
    expect(metrics).toMatch(/^coppice_webhooks_total\{source="(failed-delivery|reconcile)"\} [1-9]/m);
    expect(metrics).not.toContain(repo.at.repo);
  },
);

test("a merge from before the first reconcile, as after a restore, settles its thread", async ({
  testbed,
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull();
  const cursor = `coppice:cursor:${repo.id}`;
  // No reconcile reads as far back as the merge.
  const later = Date.now() + 3600_000;
  await testbed.withRedis((redis) => redis.hset(cursor, "first", later));
  await waitForReconcile(testbed, repo);
  await withoutWebhooks(testbed, () => pull.merge());
  await waitForReconcile(testbed, repo);
  await testbed.withRedis((redis) => redis.hdel(cursor, "reached"));
  expect(await issue.reaches("settled")).toContain("merged");
});

test("a comment of its own that was posted twice is removed", async ({ testbed, repo }) => {
  await waitForReconcile(testbed, repo, 1);
  const issue = await repo.openIssue("Nothing yet");
  const ids = [];
  const restore = testbed.github.intercept(async ({ method, path, actor }, next) => {
    if (method !== "POST" || actor !== "coppice[bot]" || !path.endsWith("/comments")) return next();
    restore();
    const replies = [await next(), await next()];
    for (const reply of replies) ids.push((await reply.clone().json()).id);
    return replies[0];
  });
  await issue.comment("/queue");
  await expect.poll(() => new Set(ids).size).toBe(2);
  await expect.poll(async () => (await issue.unread()).map(({ id }) => id)).toEqual([ids[0]]);
  await issue.reply();
});
