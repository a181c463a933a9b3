import { expect, onTestFinished } from "vitest";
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
  expect(tokens).toHaveLength(1);
});

test("a label whose webhook had to be skipped is found again, and starts one run", async ({
  testbed,
  repo,
}) => {
  const reached = () => testbed.withRedis((redis) => redis.hget(`coppice:cursor:${repo.id}`, "reached"));
  await until("the first reconcile", reached);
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
  const before = await reached();
  await until("the next reconcile", async () => (await reached()) !== before);
  expect(repo.turns()).toHaveLength(1);
});
