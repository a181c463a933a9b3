import { expect, test } from "vitest";
import { isWrite } from "./night/night.js";
import { until } from "../test/support/until.js";
import { report } from "./figures.js";
import { benchTestbed } from "./load.js";

/** A progress edit leaves the states and the verdicts in a status comment as they were. */
function withoutProgress(exchanges) {
  const shown = new Map();
  return exchanges.filter(({ method, requestBody, responseBody }) => {
    if (!requestBody?.body?.startsWith("<!-- coppice:status")) return true;
    const states = requestBody.body
      .match(/\*\*Thread .*?\*\*|\| Together \|.*|Checks (passed|failed)/g)
      .join();
    const isProgress = method === "PATCH" && shown.get(responseBody.id) === states;
    shown.set(responseBody.id, states);
    return !isProgress;
  });
}

test("github", async () => {
  const testbed = await benchTestbed({ github: {} });
  // A request that GitHub refuses because it lags is sent again, which is no cost of Coppice's own.
  testbed.github.setLag({ refs: 0 });
  await testbed.start();
  const repo = await testbed.repository({ config: "verify: test ! -e broken\n" });
  const waitForEmptyOutbox = () =>
    until(
      "all to be done",
      async () =>
        (await testbed.idle()) &&
        testbed.withRedis(async (redis) => (await redis.zcard("coppice:due")) === 0),
    );
  // What is requested only once, such as the token and the bot's id, is left out.
  await (await repo.openAgentPull("Warm up", "touch warm")).pull.merge();
  await waitForEmptyOutbox();
  testbed.github.exchanges.length = 0;

  const issue = await repo.labelIssue("Add a greeting");
  const turn = await issue.turn();
  await issue.reaches("working");
  await turn.does("echo hello > greeting.txt");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  await waitForEmptyOutbox();
  await pull.merge();
  await issue.reaches("settled");
  await waitForEmptyOutbox();

  const all = withoutProgress(testbed.github.exchanges.filter(({ actor }) => actor === "coppice[bot]"));
  if (process.env.VERBOSE) for (const { method, path } of all) console.log(method, path);
  expect((await pull.check("together")).conclusion).toBe("success");
  const writes = all.filter(isWrite).length;
  report("github, writes", { ours: writes, target: "at most 12", met: writes <= 12 });
  report("github, in all", { ours: all.length, target: "at most 35", met: all.length <= 35 });
});
