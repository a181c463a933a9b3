import { expect } from "vitest";
import { standaloneTest as test } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";

test("SIGTERM saves the work and ends Redis; the next start goes on, with the queue in its order", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed();
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  await turn.sh("echo half > file.txt");
  for (const text of ["/agent then this", "/agent and that", "/queue move 2 1"]) await issue.ask(text);

  expect(await coppice.stop()).toBe(0);
  await turn.ended;
  await expect(testbed.withRedis((redis) => redis.ping())).rejects.toThrow("closed");

  await testbed.start();
  const again = await issue.turn();
  expect(again.prompt).toContain("ended before you had finished");
  expect(await again.sh("cat file.txt")).toBe("half");
  await again.finish();
  for (const text of ["and that", "then this"]) {
    const next = await issue.turn();
    expect(next.prompt).toContain(`## Your request, from maintainer\n\n${text}`);
    await next.finish();
  }
  expect(await (await issue.pull()).files()).toEqual(["file.txt"]);
});

test("after a kill of Coppice and its Redis, a run's files are back and an issue closed meanwhile does not run", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { concurrency: 1, timers: SHORT_TIMERS } });
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const running = await repo.labelIssue("Write a file");
  const turn = await running.turn();
  await turn.sh("echo half > file.txt");
  const queued = await repo.labelIssue("Never mind");
  await queued.reaches("queued");
  const unhandled = await repo.openIssue("Acknowledged, and no more");
  const restore = testbed.github.intercept((request, next) =>
    request.actor === "coppice[bot]" ? new Response("", { status: 503 }) : next(),
  );
  await unhandled.label();
  await testbed.github.idle();
  expect(testbed.github.deliveries.at(-1).status).toBe(200);

  const redis = Number(
    /^process_id:(\d+)/m.exec(await testbed.withRedis((client) => client.info("server")))[1],
  );
  await coppice.stop("SIGKILL");
  process.kill(redis, "SIGKILL");
  await turn.ended;
  restore();
  await queued.close();
  await testbed.github.idle();

  await testbed.start();
  const turns = {};
  for (const file of ["a", "b"]) {
    const next = await repo.turn();
    turns[next.thread] = await next.sh("cat file.txt || echo nothing");
    await next.does(`touch ${file}`);
  }
  expect(turns).toEqual({ "1-a": "half", "3-a": "nothing" });
  expect(await queued.reaches("settled")).toContain("The issue was closed.");
  expect(await (await running.pull()).file("file.txt")).toBe("half\n");
  expect(repo.untakenTurns()).toEqual([]);
});

test("a kill as the PR opens leaves one PR and one check, and the Redis that was left is taken over", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { timers: SHORT_TIMERS } });
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const restore = testbed.github.intercept(async ({ method, path }, next) => {
    const response = await next();
    if (method === "POST" && path.endsWith("/pulls")) await coppice.stop("SIGKILL");
    return response;
  });
  const issue = await repo.labelIssue("Write a file");
  await (await issue.turn()).does("touch file.txt");
  await coppice.ended;
  restore();

  const next = await testbed.start();
  await issue.reaches("in-review");
  await testbed.idle();
  expect(await repo.pulls()).toHaveLength(1);
  const created = testbed.github.exchanges.filter(
    ({ path, status }) => status === 201 && path.endsWith("/check-runs"),
  );
  expect(created).toHaveLength(1);
  expect(repo.turns()).toHaveLength(1);
  expect(await next.stop()).toBe(0);
  await expect(testbed.withRedis((redis) => redis.ping())).rejects.toThrow("closed");
});

test("a private Redis that dies is started again, and the run goes on", async ({ newTestbed }) => {
  const testbed = await newTestbed();
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const issue = await repo.labelIssue("Write a file");
  const turn = await issue.turn();
  await testbed.withRedis((redis) => redis.shutdown("NOSAVE")).catch(() => {});
  await until("the warning", () =>
    coppice.log.some(({ msg }) => msg.includes("The private Redis has ended")),
  );
  await until("health", async () => (await fetch(`${coppice.url}/healthz`)).ok);
  await turn.does("touch file.txt");
  expect(await (await issue.pull()).files()).toEqual(["file.txt"]);
});
