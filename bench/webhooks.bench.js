import { expect, test } from "vitest";
import { until } from "../test/support/until.js";
import { median, quantile, report, round, time } from "./figures.js";
import { benchTestbed, post, signWebhook, startBareProbot, captureWebhook } from "./load.js";

const [ROUNDS, COUNT, AT_ONCE, ISSUES] = [5, 2000, 32, 200];

test("webhooks", async () => {
  const testbed = await benchTestbed();
  const coppice = await testbed.start(["start", "--no-worker"]);
  const probot = await startBareProbot(testbed);
  const repo = await testbed.repository();
  const { event, payload } = await captureWebhook(testbed, "issues", () =>
    repo.labelIssue("A task", { body: "Some text. ".repeat(50) }),
  );
  const webhooks = Array.from({ length: ISSUES }, (_, index) =>
    signWebhook(testbed, { event, payload: { ...payload, issue: { ...payload.issue, number: index + 1 } } }),
  );
  const fetchInboxKeys = () => testbed.withRedis((redis) => redis.keys("coppice:inbox:*"));
  await until("an empty inbox", async () => (await fetchInboxKeys()).length === 0);
  // GitHub asks for a pause, so that all is still in the inbox at the end, and the local GitHub takes no core.
  testbed.github.limitRate({ seconds: 3600, kind: "secondary" });

  const rounds = { coppice: [], probot: [] };
  for (let count = 0; count <= ROUNDS; count++) {
    for (const [name, { url }] of Object.entries({ coppice, probot })) {
      const start = performance.now();
      const times = await post(url, webhooks, { count: COUNT, atOnce: AT_ONCE });
      // The first round warms up.
      if (count > 0)
        rounds[name].push({ rate: (1000 * COUNT) / (performance.now() - start), p99: quantile(times, 0.99) });
    }
  }
  const [stored, [, fsync]] = await testbed.withRedis(async (redis) => [
    await Promise.all((await fetchInboxKeys()).map((key) => redis.llen(key))),
    await redis.config("GET", "appendfsync"),
  ]);
  expect([stored.reduce((sum, length) => sum + length), fsync]).toEqual([(ROUNDS + 1) * COUNT, "always"]);

  const [ours, theirs] = Object.values(rounds).map((all) => ({
    rate: median(all.map(({ rate }) => rate)),
    p99: median(all.map(({ p99 }) => p99)),
  }));
  const [rate, p99] = [ours.rate / theirs.rate, ours.p99 / theirs.p99];
  report("webhooks", {
    ours: `${round(ours.rate)} a second`,
    baseline: round(theirs.rate),
    ratio: `${round(rate)} of it`,
    target: "0.7 or more",
    met: rate >= 0.7,
  });
  report("webhooks, p99", {
    ours: time(ours.p99),
    baseline: time(theirs.p99),
    ratio: `${round(p99)} times`,
    target: "under 3 times",
    met: p99 < 3,
  });
});
