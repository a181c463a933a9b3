import { expect, onTestFinished } from "vitest";
import { test } from "../support/fixtures.js";
import { protect } from "./landings.js";
import { playCi, openBatchPull, listCheckRuns, listTrialBranches, waitForCheck } from "./batches.js";

const PASSES = "Tests pass when merged";
const PENDING = "Being verified again";
const BY_CI = { verify: "ci", checks: ["unit"], together: {} };

const documentKey = (repo) => `coppice:repository:${repo.id}/0`;
const readProof = (repo) =>
  repo.testbed.withRedis(async (redis) => JSON.parse(await redis.hget(documentKey(repo), "json")).proofs[0]);
const fetchStates = async (repo, pull) =>
  (await listCheckRuns(repo, await pull.head(), "together"))
    .map(({ status, conclusion }) => conclusion ?? status)
    .toReversed();

test("a required check is pending from when the base moves, and a search on the old base turns nothing green", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: BY_CI });
  await protect(repo, { checks: ["coppice / together"] });
  const ci = playCi(repo);
  const [one, two] = [
    await openBatchPull(repo, "one", { one: "" }),
    await openBatchPull(repo, "two", { two: "" }),
  ];
  // The first search may have begun before the second PR joined.
  for (let added = []; added.length < 2;) {
    const trial = await ci.next();
    await trial.report("unit", "success");
    ({ added } = trial);
  }
  for (const pull of [one, two]) await waitForCheck(pull, PASSES);

  // The base with the rest is the tree that has passed.
  const before = await fetchStates(repo, two);
  await one.merge();
  await expect
    .poll(() => readProof(repo))
    .toMatchObject({ commit: await repo.tip(), pulls: [{ number: 2 }] });
  await repo.testbed.idle();
  expect(await fetchStates(repo, two)).toEqual(before);

  await repo.push({ first: "" });
  expect(await waitForCheck(two, PENDING)).toMatchObject({ status: "in_progress" });
  const old = await ci.next();
  await repo.push({ second: "" });
  await old.report("unit", "success");
  const latest = await ci.next();
  await repo.testbed.idle();
  expect(latest.added).toContain("second");
  expect(await fetchStates(repo, two)).toEqual([...before, "in_progress"]);

  await latest.report("unit", "success");
  await waitForCheck(two, PASSES);
  expect(await fetchStates(repo, two)).toEqual([...before, "success"]);
});

test("a check that is not required names its tree, and is pending once the verdict has taken a minute", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: BY_CI });
  const ci = playCi(repo);
  const pull = await openBatchPull(repo, "one", { one: "" });
  const formatTree = async ({ commit }) =>
    `tree \`${(await repo.git("rev-parse", `${commit}^{tree}`)).slice(0, 7)}\``;
  const first = await ci.next();
  await first.report("unit", "success");
  await waitForCheck(pull, PASSES);

  await repo.push({ news: "" });
  const trial = await ci.next();
  expect(await readProof(repo)).toHaveProperty("outdatedAt");
  expect((await waitForCheck(pull, PASSES)).output.summary).toContain(await formatTree(first));

  // The minute passes.
  await testbed.withRedis(async (redis) => {
    const id = `${repo.id}/0/outdated-on-worker`;
    const readWait = async () => Number(await redis.hget(`coppice:effect:${id}`, "at")) - Date.now();
    await expect.poll(readWait).toBeGreaterThan(0);
    expect(await readWait()).toBeLessThanOrEqual(60_000);
    const document = JSON.parse(await redis.hget(documentKey(repo), "json"));
    document.proofs[0].outdatedAt -= 60_000;
    await redis.hset(documentKey(repo), "json", JSON.stringify(document));
    await redis.multi().hset(`coppice:effect:${id}`, "at", 0).zadd("coppice:due", 0, id).exec();
  });
  await waitForCheck(pull, PENDING);
  await trial.report("unit", "success");
  expect((await waitForCheck(pull, PASSES)).output.summary).toContain(await formatTree(trial));
});

test("anything that stops verification withdraws the green checks, with one comment", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { together: {} } });
  const pulls = [
    await openBatchPull(repo, "one", { one: "" }),
    await openBatchPull(repo, "two", { two: "" }),
  ];
  const configure = (text) => repo.push({ ".github/coppice.yml": `verify: 'true'\n${text}\n` });
  async function allAre(title) {
    const checks = [];
    for (const pull of pulls) checks.push(await waitForCheck(pull, title));
    return checks;
  }
  await allAre(PASSES);

  for (const [text, cause] of [
    ["togther: {}", "togther"],
    ["runs-on: [gpu]", "No worker has all the tags of `runs-on`: `gpu`"],
    ["together: { enabled: false }", "Testing PRs together is turned off here"],
  ]) {
    await configure(text);
    for (const { conclusion, output } of await allAre("Not verified"))
      expect([conclusion, output.summary]).toEqual(["action_required", expect.stringContaining(cause)]);
    const told = await pulls[0].reply();
    expect(told).toContain("`coppice / together` needs action on #1 and #2");
    expect(told).toContain(cause);

    await configure("");
    await allAre(PASSES);
    await expect
      .poll(() => testbed.withRedis((redis) => redis.hget(documentKey(repo), "json")))
      .not.toContain("halted");
  }
});

test("a search that GitHub refuses to take does not block the search on the next base", async ({
  newRepo,
  testbed,
}) => {
  const repo = await newRepo({ config: { together: {} } });
  const tip = await repo.tip();
  onTestFinished(
    testbed.github.intercept(async ({ path }, next) => {
      const reply = await next();
      const isRefused =
        path === `/repos/${repo.name}/commits/${tip}/check-runs` ||
        (path === `/repos/${repo.name}/check-runs` && (await reply.clone().json()).head_sha === tip);
      return isRefused ? Response.json({ message: "No commit found for SHA" }, { status: 422 }) : reply;
    }),
  );
  const pull = await openBatchPull(repo, "one", { one: "" });
  await waitForCheck(pull, "Not verified");
  expect(await pull.reply()).toContain("No commit found for SHA");

  await repo.push({ later: "" });
  await waitForCheck(pull, PASSES);
});

test("a PR that was closed, or is being landed, keeps no green check from an old base", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: BY_CI });
  await protect(repo, { checks: ["coppice / together"] });
  const ci = playCi(repo);
  const pull = await openBatchPull(repo, "one", { one: "" });
  await (await ci.next()).report("unit", "success");
  await waitForCheck(pull, PASSES);
  await pull.close();
  await expect.poll(() => readProof(repo)).toBeUndefined();

  await repo.push({ first: "" });
  await pull.reopen();
  await waitForCheck(pull, PENDING);
  await (await ci.next()).report("unit", "success");
  await waitForCheck(pull, PASSES);

  // With no result in the cache, the landing waits for CI, and does not look at the base meanwhile.
  await repo.testbed.withRedis(async (redis) => {
    const outcomes = () => redis.keys(`coppice:cache:outcomes:${repo.id}:*`);
    await expect.poll(outcomes).toHaveLength(2);
    await redis.del(await outcomes());
  });
  expect(await pull.ask("/land")).toContain("Landing #1");
  await ci.next();
  await repo.push({ second: "" });
  await waitForCheck(pull, PENDING);
  expect(await pull.ask("/land stop")).toContain("Nothing was merged");
  await pull.close();
  await repo.testbed.until("no trial branch", async () => (await listTrialBranches(repo)).length === 0);
});
