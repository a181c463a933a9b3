import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { median, report, time, timed } from "./figures.js";
import { benchTestbed } from "./load.js";

const ISSUES = 50;
const COMMANDS = 8;
const LATENCY_MS = 150;
const TARGET_MS = 10_000;

test("quota", async () => {
  const testbed = await benchTestbed({ config: { github: {} } });
  await testbed.start();
  const repo = await testbed.repository();
  const issues = [];
  for (let index = 0; index < ISSUES; index++) issues.push(await repo.openIssue(`Task ${index}`));
  testbed.github.intercept(async (call, next) => {
    if (call.actor === "coppice[bot]") await sleep(LATENCY_MS);
    return next();
  });

  /** Each command follows a stranger's, whose refusal is an ordinary write. */
  async function measure(name, some) {
    const times = [];
    for (const issue of some) {
      await issue.comment("/stop", { as: "stranger" });
      const isAnswered = async () => (await issue.unread()).some(({ body }) => body.includes("Thread `"));
      times.push(await timed(() => issue.comment("/status").then(() => issue.until("a reply", isAnswered))));
    }
    const slowest = Math.max(...times);
    const ours = `${time(median(times))}, at most ${time(slowest)}`;
    report(name, { ours, target: time(TARGET_MS), met: slowest <= TARGET_MS });
    expect.soft(slowest).toBeLessThanOrEqual(TARGET_MS);
  }

  await Promise.all(issues.map((issue) => issue.label()));
  await measure(`A reply, just after ${ISSUES} issues were labelled`, issues.slice(-COMMANDS));
  await testbed.withRedis(async (redis) => {
    const [key] = await redis.keys("coppice:pace:*:writes");
    const rest = Array.from({ length: 400 - (await redis.zcard(key)) }, (_, id) => [Date.now() - 60_000, id]);
    await redis.zadd(key, ...rest.flat());
  });
  await measure("A reply, with the ordinary share of the hour used up", issues.slice(0, COMMANDS));
});
