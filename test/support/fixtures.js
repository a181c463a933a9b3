import { expect, onTestFinished, test as base } from "vitest";
import { findApiMismatches } from "./openapi.js";
import { createTestbed } from "./testbed.js";

/** Fails the test if Coppice posted a reply that the test did not read, or started a run that it did not expect. */
async function finishWith(repo) {
  const { testbed } = repo;
  await testbed.idle();
  const unread = await Promise.all([...repo.numbers].map((number) => repo.issue(number).unread()));
  const unexpected = repo.untakenTurns().map(({ prompt }) => prompt);
  // Closing the issues ends the agents that still run, which frees the worker for the next test.
  for (const { thread, prompt } of repo.turns().filter(({ running }) => running))
    await repo.issue(parseInt(thread ?? /#(\d+) of /.exec(prompt)[1])).close();
  await Promise.all(repo.turns().map(({ ended }) => ended));
  expect(
    unread.flat().map(({ body }) => body),
    "replies that the test did not read",
  ).toEqual([]);
  expect(unexpected, "runs that the test did not expect").toEqual([]);
}

function showLogsOnFailure(testbed, onTestFailed) {
  onTestFailed(() => {
    for (const { lines, stderr } of testbed.processes)
      console.error([...lines.slice(-30), stderr].join("\n"));
  });
}

/** Checks the recorded requests, replies and webhooks against GitHub's API description, and clears the record. */
function expectValidTraffic({ github }) {
  const traffic = { exchanges: github.exchanges.splice(0), deliveries: github.deliveries.splice(0) };
  expect(findApiMismatches(traffic), "differences from GitHub's description").toEqual([]);
}

async function close(testbed) {
  await testbed.close();
  expectValidTraffic(testbed);
}

/** Removes a test's interceptors and releases its webhooks, so that a failed test cannot break the next one. */
function undoAtTestEnd(github) {
  for (const name of ["intercept", "holdWebhooks"]) {
    const begin = github[name];
    github[name] = (...given) => {
      let undo = begin(...given);
      function once(options) {
        undo?.(options);
        undo = undefined;
      }
      onTestFinished(() => once());
      return once;
    };
  }
}

/** `scope` is a scope of vitest's fixtures, and says how long the testbed lasts. */
function testWithScope(scope, options) {
  return base.extend({
    testbed: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs.
      async ({}, use) => {
        const testbed = await createTestbed(typeof options === "function" ? await options() : options);
        undoAtTestEnd(testbed.github);
        try {
          testbed.coppice = await testbed.start();
          // Nothing stops this Redis, so it need not wait for the disk after each write.
          await testbed.withRedis((redis) => redis.config("SET", "appendfsync", "no"));
          await use(testbed);
        } finally {
          await close(testbed);
        }
      },
      { scope },
    ],
    // Checked after each file, so that a failure names the right file and the record does not keep growing.
    trafficCheck: [
      async ({ testbed }, use) => {
        await use();
        expectValidTraffic(testbed);
      },
      { scope: "file", auto: true },
    ],
    async newRepo({ testbed, onTestFailed }, use) {
      showLogsOnFailure(testbed, onTestFailed);
      const repos = [];
      await use(async (settings) => repos[repos.push(await testbed.repository(settings)) - 1]);
      for (const repo of repos) await finishWith(repo);
    },
    repo: async ({ newRepo }, use) => use(await newRepo()),
  });
}

/**
 * Tests that share one running Coppice for their file. `repo` is a new repository for each, and `newRepo(options)`
 * makes one with other files or config. `options`, or its result if it is a function, goes to `createTestbed`.
 */
export const testWith = (options = {}) => testWithScope("file", options);

/** Like `testWith`, but shared by all files of a vitest worker. A test must undo what it changes outside its repositories. */
export const test = testWithScope("worker", {});

/** Tests that start, stop and kill Coppice themselves. `newTestbed(options)` starts nothing. */
export const standaloneTest = base.extend({
  async newTestbed({ onTestFailed }, use) {
    const testbeds = [];
    await use(async (options) => {
      const testbed = await createTestbed(options);
      testbeds.push(testbed);
      showLogsOnFailure(testbed, onTestFailed);
      return testbed;
    });
    for (const testbed of testbeds) await testbed.close();
    for (const testbed of testbeds) expectValidTraffic(testbed);
  },
});
