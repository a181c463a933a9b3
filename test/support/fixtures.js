import { expect, onTestFinished, test as base } from "vitest";
import { findApiMismatches } from "./openapi.js";
import { createTestbed } from "./testbed.js";

/** Every test ends with no reply that nobody read and no agent that nobody expected. */
async function leave(repo) {
  const { testbed } = repo;
  await testbed.idle();
  const unread = await Promise.all([...repo.numbers].map((number) => repo.issue(number).unread()));
  const unseen = repo.untakenTurns().map(({ prompt }) => prompt);
  // Closing the issues ends the agents that still run, which frees the worker for the next test.
  for (const { thread } of repo.turns().filter(({ running }) => running))
    await repo.issue(parseInt(thread)).close();
  await Promise.all(repo.turns().map(({ ended }) => ended));
  expect(
    unread.flat().map(({ body }) => body),
    "replies that the test did not read",
  ).toEqual([]);
  expect(unseen, "runs that the test did not expect").toEqual([]);
}

function showLogsOnFailure(testbed, onTestFailed) {
  onTestFailed(() => {
    for (const { lines, stderr } of testbed.processes)
      console.error([...lines.slice(-30), stderr].join("\n"));
  });
}

/** Judges what has been said so far, and forgets it. */
function expectConformity({ github }) {
  const said = { exchanges: github.exchanges.splice(0), deliveries: github.deliveries.splice(0) };
  expect(findApiMismatches(said), "differences from GitHub's description").toEqual([]);
}

async function close(testbed) {
  await testbed.close();
  expectConformity(testbed);
}

/** A test that fails before it has undone these would break the next one in its testbed. */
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

/** `scope` is that of vitest's fixtures: how long the testbed lasts. */
function testIn(scope, options) {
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
    // So that a file answers for what it said, and a testbed that outlasts it does not grow.
    conformity: [
      async ({ testbed }, use) => {
        await use();
        expectConformity(testbed);
      },
      { scope: "file", auto: true },
    ],
    async newRepo({ testbed, onTestFailed }, use) {
      showLogsOnFailure(testbed, onTestFailed);
      const repos = [];
      await use(async (settings) => repos[repos.push(await testbed.repository(settings)) - 1]);
      for (const repo of repos) await leave(repo);
    },
    repo: async ({ newRepo }, use) => use(await newRepo()),
  });
}

/**
 * Tests that share one running Coppice for their file. `repo` is a new repository for each, and `newRepo(options)`
 * makes one with other files or config. `options` may be a function, and is that of `createWorld`.
 */
export const testWith = (options = {}) => testIn("file", options);

/** The same, but the Coppice also serves the other files of this worker, so a test must leave the testbed as it was. */
export const test = testIn("worker", {});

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
    for (const testbed of testbeds) expectConformity(testbed);
  },
});
