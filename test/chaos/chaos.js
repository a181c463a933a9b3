import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CHANGELOG } from "../support/base-history.js";
import { createTestbed } from "../support/testbed.js";
import { Cluster } from "./cluster.js";
import { findFaults, listUnfinished, wasRepaired, wasSettledAtLanding } from "./faults.js";
import { AGENT, eventually, MARK, planStories, playStory, VERIFY } from "./stories.js";

const FAULTS = {
  replies: 0.1,
  pushes: 0.2,
  content: 0.1,
  webhooks: { drop: 0.05, fail: 0.05, double: 0.1, delay: 0.15 },
};
const EMPTY_CACHE = `
  local keys = redis.call('KEYS', 'coppice:cache:*')
  for _, key in ipairs(keys) do redis.call('DEL', key) end
  return #keys
`;
/** Stories at once. */
const IN_FLIGHT = 9;
const REPOSITORY = {
  config: { harness: "chaotic", verify: VERIFY, together: {}, land: { auto: "approved" } },
  files: { "CHANGELOG.md": CHANGELOG },
};

function seededRandom(seed) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

function oneAtATime() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task, task));
}

/** Sandboxes, git and Redis name their folder in their arguments, and an agent its script. */
function listProcesses(folder) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
      return line.includes(folder) || line.includes(MARK) ? line.slice(0, 200) : [];
    } catch {
      return [];
    }
  });
}

/**
 * Takes issues from their label, through repairs and the landing queue, to their merge while GitHub misbehaves, processes are killed and the cache is emptied.
 * The seed fixes which request, webhook and process is hit, but not the timing.
 */
export async function runChaos({ seed, issues, kills, repositories = 3, workers = 3 }) {
  const testbed = await createTestbed({
    github: { record: false },
    config: {
      concurrency: 2,
      github: { "writes-per-minute": 60_000, "writes-per-hour": 1_000_000, reconcile: "5s" },
      limits: { snapshot: "1s" },
      harnesses: { chaotic: { type: "command", command: ["sh", "-c", AGENT] } },
    },
  });
  const random = seededRandom(seed);
  const homes = Array.from({ length: workers }, (_, index) => join(testbed.folder, `worker-${index}`));
  const resetHome = async (home) => {
    await rm(home, { recursive: true, force: true, maxRetries: 10 });
    await mkdir(home);
    await copyFile(join(testbed.home, "server.yml"), join(home, "server.yml"));
  };
  const cluster = new Cluster(testbed, homes, resetHome);
  const expiry = setInterval(() => {
    testbed.github.expireTokens();
    testbed.github.deliveries.splice(0);
  }, 10_000);
  const cacheRandom = seededRandom(`cache ${seed}`);
  let cacheKeysLost = 0;
  // It fails while Redis is being started again.
  const emptyCache = () =>
    testbed
      .withRedis((redis) => redis.eval(EMPTY_CACHE, 0))
      .then((count) => (cacheKeysLost += count))
      .catch(() => {});
  const cacheLoss = setInterval(() => cacheRandom() < 0.25 && emptyCache(), 500);
  try {
    const repos = [];
    for (let count = 0; count < repositories; count++) repos.push(await testbed.repository(REPOSITORY));
    await cluster.start();
    await eventually(
      () => "the first look at each repository",
      () =>
        testbed.withRedis(
          async (redis) => (await redis.keys("coppice:cursor:[0-9]*")).length === repositories,
        ),
    );
    const injected = testbed.github.injectFaults({ seed, ...FAULTS });

    const turns = repos.map(oneAtATime);
    const stories = planStories(issues);
    const waiting = [...stories];
    const done = [];
    let failure;
    async function maintain() {
      for (let story; !failure && (story = waiting.shift());) {
        const index = story.id % repositories;
        done.push(await playStory(repos[index], story, turns[index]));
      }
    }
    async function kill() {
      for (let count = 0; count < kills; count++) {
        // Spread over the run, and all while there is work.
        await eventually(
          () => "progress",
          () => failure ?? done.length >= (count * Math.max(0, stories.length - IN_FLIGHT)) / kills,
        );
        if (failure) return;
        await sleep(500 + 2000 * random());
        await cluster.kill(random, count);
      }
    }
    const all = [kill(), ...Array.from({ length: IN_FLIGHT }, maintain)];
    await Promise.all(all).catch(async (error) => {
      failure = error;
      throw new Error([error.message, ...(await cluster.findings(error.thread))].join("\n"), {
        cause: error,
      });
    });

    injected.stop();
    const listLeft = async () => [
      ...(await testbed.withRedis((redis) => redis.zrange("coppice:due", "0", "-1"))).filter(
        (id) => !/^0\/|\/0\//.test(id) || /\/(land|trial|notice)/.test(id),
      ),
      ...(await Promise.all(repos.map(listUnfinished))).flat(),
    ];
    await eventually(
      async () => `the end of ${JSON.stringify(await listLeft())}`,
      async () => (await listLeft().catch(() => [0])).length === 0,
    );
    await eventually(
      () => `worktrees to go: ${cluster.worktrees().join()}`,
      () => cluster.worktrees().length === 0,
    );
    const faults = [];
    for (const repo of repos) {
      const own = done.filter(([work]) => work.repo === repo);
      faults.push(...(await findFaults(repo, own)));
    }
    const count = async (holds) => (await Promise.all(done.flat().map(holds))).filter(Boolean).length;
    const [repaired, settled] = [await count(wasRepaired), await count(wasSettledAtLanding)];
    await cluster.stop();
    faults.push(...listProcesses(testbed.folder).map((line) => `still running: ${line}`));
    return {
      merged: done.flat().length,
      repaired,
      settled,
      faults,
      killed: cluster.killed,
      recovered: cluster.recovered(),
      met: injected.counts,
      cacheKeysLost,
    };
  } finally {
    clearInterval(expiry);
    clearInterval(cacheLoss);
    await cluster.stop();
    await testbed.close();
  }
}
