import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { runJob } from "../test/support/reviewer.js";
import { until } from "../test/support/until.js";
import { median, range, report, time, timed } from "./figures.js";
import { benchTestbed } from "./load.js";

const POLL_MS = 20_000;
const REPOSITORIES = 20;
const WITH_OPEN_PULL = 5;
const HOURLY_QUOTA = 5000;
/** A whole hour, so that it includes the renewal of tokens. `QUIET_MINUTES=5` gives a quick look. */
const QUIET_MINUTES = Number(process.env.QUIET_MINUTES ?? 60);

test("poll", { timeout: (QUIET_MINUTES + 15) * 60_000 }, async () => {
  const testbed = await benchTestbed({ poll: `${POLL_MS}ms`, github: {} });
  await testbed.configure({ github: { poll: `${POLL_MS}ms` } });
  const repos = [];
  for (const _ of range(REPOSITORIES)) repos.push(await testbed.repository());
  await testbed.start();
  const fetchReached = ({ id }) =>
    testbed.withRedis((redis) => redis.hget(`coppice:cursor:${id}`, "reached"));
  for (const repo of repos) await until("the first poll", () => fetchReached(repo));

  // The worst moment for a label is just after its repository was read.
  const waits = [];
  for (const repo of repos.slice(0, WITH_OPEN_PULL)) {
    const issue = await repo.openIssue("Add a greeting");
    const before = await fetchReached(repo);
    await until("the next poll", async () => (await fetchReached(repo)) !== before);
    let turn;
    waits.push(await timed(async () => (await issue.label(), (turn = await issue.turn()))));
    await turn.does("echo hello > greeting.txt");
    const pull = await issue.pull();
    await runJob(repo, await pull.head(), "ci", "success");
    await pull.reaches("in-review");
  }
  const slowest = Math.max(...waits);
  const ours = `${time(median(waits))} in the median, ${time(slowest)} at most`;
  report("poll, label to agent", { ours, target: "at most 25 s", met: slowest <= 25_000 });

  await sleep(2 * POLL_MS);
  const { exchanges } = testbed.github;
  exchanges.length = 0;
  await sleep(QUIET_MINUTES * 60_000);
  const counted = exchanges.filter(({ status }) => status !== 304);
  // GitHub counts these against a separate quota. They are included all the same.
  const asApp = counted.filter(({ path }) => path.startsWith("/app"));
  expect(exchanges.length).toBeGreaterThan((REPOSITORIES * QUIET_MINUTES * 60_000) / POLL_MS);
  const share = ((HOURLY_QUOTA / 10) * QUIET_MINUTES) / 60;
  report(`poll, ${QUIET_MINUTES} quiet minutes`, {
    ours: `${counted.length} requests that count (${asApp.length} as the App itself), of ${exchanges.length}`,
    target: `under ${Math.round(share)}`,
    met: counted.length < share,
  });
});
