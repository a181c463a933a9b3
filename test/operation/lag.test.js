import { expect, onTestFinished } from "vitest";
import { Cursors } from "../../src/engine/cursors.ts";
import { testWith } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";

const QUOTA = { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000 };
const test = testWith({
  config: { github: { ...QUOTA, reconcile: "1s" }, timers: { retry: SHORT_TIMERS.retry } },
});

test("a label becomes one draft PR although its token and its push lag, and GitHub fails during the push", async ({
  testbed: { github },
  newRepo,
}) => {
  // One request is sent four times at most, so the job itself must be tried again.
  onTestFinished(github.setLag({ tokens: 3, status: 404, refs: 4 }));
  onTestFinished(github.failPushes("internal", "commit-refs"));
  const repo = await newRepo({ config: { "pull-requests": { draft: true } } });
  const { pull } = await repo.openAgentPull();

  expect(await repo.pulls()).toMatchObject([{ draft: true }]);
  expect((await pull.check()).conclusion).toBe("success");
  const count = (end, status) =>
    github.exchanges.filter((one) => one.method === "POST" && one.path.endsWith(end) && one.status === status)
      .length;
  expect([count("/check-runs", 422), count("/pulls", 422), count("/pulls", 201)]).toEqual([4, 4, 1]);
  const tokens = github.exchanges.filter(({ requestBody }) => requestBody?.repository_ids?.[0] === repo.id);
  expect(tokens, "one for the API, and one for git").toHaveLength(2);
});

test("a label whose webhook had to be skipped is found again, and starts one run", async ({
  testbed,
  repo,
}) => {
  const cursor = (field) => testbed.withRedis((redis) => redis.hget(`coppice:cursor:${repo.id}`, field));
  await until("Coppice to know the repository", () => cursor("first"));
  let refused = 0;
  testbed.github.intercept(({ path }, next) =>
    path.endsWith("/permission") && refused++ === 0
      ? Response.json({ message: "Bad" }, { status: 400 })
      : next(),
  );
  await repo.openAgentPull();
  expect(testbed.coppice.log).toContainEqual(
    expect.objectContaining({ msg: "A job failed for good", effect: "deliveries", repo: repo.id }),
  );
  const before = await cursor("reached");
  await until("the next reconcile", async () => (await cursor("reached")) !== before);
  expect(repo.turns()).toHaveLength(1);
});

test("the search for missed events goes back once, although another search was under way", ({ testbed }) =>
  testbed.withRedis(async (redis) => {
    const cursors = new Cursors(redis);
    const hour = 3600_000;
    const { now } = await cursors.window("test", 24 * hour);
    await cursors.rewind("test", now - 2 * hour);
    await cursors.rewind("test", now - hour);
    await cursors.advance("test", now);
    expect((await cursors.window("test")).since).toBeLessThan(now - 2 * hour);
    await cursors.advance("test", now + hour);
    expect((await cursors.window("test")).since).toBeGreaterThan(now);
  }));
