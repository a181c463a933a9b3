import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { pino } from "pino";
import { expect, test } from "vitest";
import { Cache } from "../src/engine/cache.ts";
import { startPrivateRedis } from "../src/engine/redis/private-server.ts";
import { createRedis } from "../src/engine/redis/client.ts";
import { openComparisonCache } from "../src/jobs/batches/comparison-cache.ts";
import { compare } from "../src/merge/compare.ts";
import { openMirror } from "../src/worktrees/mirror/mirror.ts";
import { author, watchMerges } from "../test/merge/repository.js";
import { PATH, runCoppice } from "../test/support/coppice.js";
import { median, report, round, time, timed } from "./figures.js";
import { hundredBranches } from "./hundred-branches.js";
import { importRepository } from "./imported-repository.js";

const ROUNDS = 5;
const SAMPLED_EACH_ROUND = 10;

/** The files in conflict, by a checkout and `git merge`. A file that git moved aside is given by its own name. */
function mergeByHand(repo, [older, newer]) {
  repo.git("checkout", "--quiet", "--detach", older);
  try {
    repo.git("merge", "--quiet", "--no-edit", newer);
    return [];
  } catch {
    const files = repo.git("diff", "--name-only", "--diff-filter=U").split("\n");
    repo.git("merge", "--abort");
    return files.map((file) => file.replace(/~.*/, ""));
  }
}

/** The pairs that git finds in conflict when it skips none. */
function mergeEvery(repo, pairs) {
  const { stdout, status } = spawnSync("git", ["merge-tree", "--stdin", "--name-only", "--no-messages"], {
    cwd: repo.folder,
    env: { PATH },
    input: pairs.map((pair) => `${pair.join(" ")}\n`).join(""),
    encoding: "utf8",
  });
  const verdicts = [...stdout.matchAll(/([01])\0[0-9a-f]{40}\0/g)].map(([, clean]) => clean);
  expect([status, verdicts.length]).toEqual([0, pairs.length]);
  return pairs.filter((_, index) => verdicts[index] === "0");
}

async function runConflictsCommand(repo, names) {
  const args = ["conflicts", "--json", "--base", "main", ...names];
  const running = runCoppice(args, { cwd: repo.folder, env: { HOME: repo.directory }, flags: [] });
  if ((await running.ended) !== 1) throw new Error(`It found no conflict: ${running.stderr}`);
  return JSON.parse(running.lines[0]).conflicts;
}

/** The App's comparison, with its cache in Redis. The mirror is opened again each time, so it has nothing cached. */
async function afterPush(repo, names, push) {
  const server = await startPrivateRedis(
    repo.directory,
    join(repo.directory, "redis.sock"),
    PATH,
    pino({ level: "silent" }),
  );
  const redis = createRedis(server.url);
  const compared = openComparisonCache({ engine: { cache: new Cache(redis) }, claim: { key: { repo: 1 } } });
  const folder = join(repo.directory, "mirror.git");
  repo.git("clone", "--quiet", "--bare", "--no-local", ".", folder);

  async function inApp(tips, cache) {
    const mirror = await openMirror(folder);
    const merges = watchMerges(mirror);
    const [base, ...branches] = ["main", ...names].map((name) => ({ name, commit: tips[name] }));
    return { comparison: await compare({ mirror, author, base, branches, comparisonCache: cache }), merges };
  }
  try {
    const moved = { ...repo.tips, [push.branch]: repo.tips[push.to] };
    const [first, second] = [await inApp(repo.tips, compared), await inApp(moved, compared)];
    const uncached = await inApp(moved);
    expect(second.comparison).toEqual(uncached.comparison);
    expect(second.comparison.conflicts.length).toBeGreaterThan(first.comparison.conflicts.length);

    const holdsPush = (commit) => repo.git("-C", folder, "rev-list", commit).includes(repo.tips[push.to]);
    const others = second.merges.filter((merge) => !merge.split(" ").some(holdsPush)).length;
    report("conflicts, after one push", {
      ours: `${second.merges.length} merges, ${others} of them without the pushed branch`,
      baseline: `${uncached.merges.length} merges with no cache`,
      target: "only that branch's pairs are redone",
      met: others === 0,
    });
  } finally {
    redis.disconnect();
    await server.stop();
  }
}

test("conflicts", async () => {
  const { commits, names, push } = hundredBranches();
  const repo = importRepository(commits);
  repo.git("config", "gc.auto", "0");
  repo.git("reset", "--quiet", "--hard");
  const pairs = names.flatMap((newer, index) => names.slice(0, index).map((older) => [older, newer]));

  const found = await runConflictsCommand(repo, names);
  const getConflictFiles = (pair) => found.find(({ between }) => between.join() === pair.join())?.files ?? [];
  const expectSameAsGit = (pair) =>
    expect([pair, mergeByHand(repo, pair)]).toEqual([pair, getConflictFiles(pair)]);
  // This also warms up the baseline.
  for (const { between } of found) expectSameAsGit(between);

  const [ours, sampled] = [[], []];
  const stride = pairs.length / (ROUNDS * SAMPLED_EACH_ROUND);
  for (let turn = 0; turn < ROUNDS; turn++) {
    ours.push(await timed(async () => expect(await runConflictsCommand(repo, names)).toEqual(found)));
    for (let index = 0; index < SAMPLED_EACH_ROUND; index++) {
      const pair = pairs[Math.floor((index * ROUNDS + turn) * stride)];
      sampled.push(await timed(() => expectSameAsGit(pair)));
    }
  }
  const baseline = median(sampled) * pairs.length;
  const ratio = baseline / median(ours);
  report("conflicts", {
    ours: `${time(median(ours))} for ${round(pairs.length)} pairs, of which ${found.length} conflict`,
    baseline: `${time(baseline)} (${time(median(sampled))} a pair, ${sampled.length} sampled)`,
    ratio: `${round(ratio)} times faster`,
    target: "500 times faster",
    met: ratio >= 500,
  });

  await afterPush(repo, names, push);
  expect(found.map(({ between }) => between)).toEqual(mergeEvery(repo, pairs));
});
