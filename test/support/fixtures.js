import { expect, onTestFinished, test as base } from "vitest";
import { nonconformities } from "./openapi.js";
import { createWorld } from "./testbed.js";

/** Every test ends with no reply that nobody read and no agent that nobody expected. */
async function leave(repo) {
  const { world } = repo;
  await world.quiet();
  const unread = await Promise.all([...repo.numbers].map((number) => repo.issue(number).unread()));
  const unseen = repo.unseenTurns().map(({ prompt }) => prompt);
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

function showLogsOnFailure(world, onTestFailed) {
  onTestFailed(() => {
    for (const { lines, stderr } of world.processes) console.error([...lines.slice(-30), stderr].join("\n"));
  });
}

/** Judges what has been said so far, and forgets it. */
function expectConformity({ github }) {
  const said = { exchanges: github.exchanges.splice(0), deliveries: github.deliveries.splice(0) };
  expect(nonconformities(said), "differences from GitHub's description").toEqual([]);
}

async function close(world) {
  await world.close();
  expectConformity(world);
}

/** A test that fails before it has undone these would break the next one in its world. */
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

/** `scope` is that of vitest's fixtures: how long the world lasts. */
function testIn(scope, options) {
  return base.extend({
    world: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs.
      async ({}, use) => {
        const world = await createWorld(typeof options === "function" ? await options() : options);
        undoAtTestEnd(world.github);
        try {
          world.coppice = await world.start();
          // Nothing stops this Redis, so it need not wait for the disk after each write.
          await world.withRedis((redis) => redis.config("SET", "appendfsync", "no"));
          await use(world);
        } finally {
          await close(world);
        }
      },
      { scope },
    ],
    // So that a file answers for what it said, and a world that outlasts it does not grow.
    conformity: [
      async ({ world }, use) => {
        await use();
        expectConformity(world);
      },
      { scope: "file", auto: true },
    ],
    async newRepo({ world, onTestFailed }, use) {
      showLogsOnFailure(world, onTestFailed);
      const repos = [];
      await use(async (settings) => repos[repos.push(await world.repository(settings)) - 1]);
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

/** The same, but the Coppice also serves the other files of this worker, so a test must leave the world as it was. */
export const test = testIn("worker", {});

/** Tests that start, stop and kill Coppice themselves. `newWorld(options)` starts nothing. */
export const testAlone = base.extend({
  async newWorld({ onTestFailed }, use) {
    const worlds = [];
    await use(async (options) => {
      const world = await createWorld(options);
      worlds.push(world);
      showLogsOnFailure(world, onTestFailed);
      return world;
    });
    for (const world of worlds) await world.close();
    for (const world of worlds) expectConformity(world);
  },
});
