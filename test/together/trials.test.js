import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { standaloneTest as test } from "../support/fixtures.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";
import { startRemoteWorker } from "../support/workers.js";
import { openBatchPull, waitForCheck } from "./batches.js";

/** A command that runs until the test ends it. Its number tells its processes from all others. */
function createGate() {
  const seconds = `900.${randomInt(1e12)}`;
  const isOwn = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  const list = () => readdirSync("/proc").filter(isOwn);
  const waitFor = (count) => until(`${count} of sleep ${seconds}`, () => list().length === count && list());
  return { command: `sleep ${seconds}`, list, waitFor };
}

test("a search uses two workers at once, outlives the one that leads it, and ends a run that it no longer needs", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ config: { concurrency: 1, timers: SHORT_TIMERS } });
  await testbed.start(["start", "--no-worker"]);
  const startWorker = (name) => startRemoteWorker(testbed, name);
  const workers = await Promise.all(["first", "second"].map(startWorker));
  const [batch, base] = [createGate(), createGate()];
  const verify = `if test -f one; then ${batch.command}; else ${base.command}; fi; true`;
  const repo = await testbed.repository({ config: { verify, together: {} } });
  const pull = await openBatchPull(repo, "one", { one: "" });
  const [[ofBatch], ofBase] = [await batch.waitFor(1), await base.waitFor(1)];

  // The first trial runs where the search does. The new worker has no mirror, and GitHub lacks the combined commit.
  const listAncestors = (pid) => {
    const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
    return parent > 0 ? [parent, ...listAncestors(parent)] : [];
  };
  await workers.find(({ pid }) => listAncestors(ofBatch).includes(pid)).stop("SIGKILL");
  await batch.waitFor(0);
  await startWorker("third");
  const [again] = await batch.waitFor(1);
  expect(base.list()).toEqual(ofBase);

  process.kill(Number(again));
  await waitForCheck(pull, "Tests pass when merged");
  await base.waitFor(0);
  await expect.poll(() => testbed.withRedis((redis) => redis.keys("coppice:attachment:*"))).toEqual([]);
  expect(batch.list()).toEqual([]);
});
