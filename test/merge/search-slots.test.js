import fc from "fast-check";
import { expect, test } from "vitest";
import { memoryCache } from "./repository.js";
import {
  anyOf,
  APP_MAX_RUNS,
  includesAll,
  namesUpTo,
  pickPairs,
  runInSlots,
  runSearch,
  seededRandom,
} from "./simulation.js";

const SEEDED = { seed: 20, numRuns: 200 };
const byNewest = (one, other) => one.at(-1).slice(1) - other.at(-1).slice(1);

// The last number is how many of 50 searches may take longer.
test.each([
  ["tests that run singly", { singly: true }, 4, 0],
  ["tests that come with the newer PR", { singly: true, from: 1 }, 4, 0],
  ["an exit code alone", {}, 12.1, 1],
])("two pairs among 25 are found in 4 slots, with %s", async (_, { singly, from }, limit, late) => {
  const random = seededRandom(20_270_101);
  const times = [];
  for (let count = 0; count < 50; count++) {
    const pairs = pickPairs(25, random).toSorted(byNewest);
    const faults = pairs.map((set) => ({ set, from: set[from] }));
    const { sets, passing, time } = await runInSlots(25, faults, { singly, random, maxRuns: APP_MAX_RUNS });
    expect([sets, passing.length]).toEqual([pairs, 23]);
    times.push(time);
  }
  expect(times.filter((time) => time > limit).length).toBeLessThanOrEqual(late);
});

test("a batch that passes takes one run, and one of the base only if that is asked for", async () => {
  const list = async (options) => (await runInSlots(25, [], options)).trials.map(({ names }) => names.length);
  expect([await list({}), await list({ runsBaseAhead: false })]).toEqual([[25, 0], [25]]);
});

test("the App's default cap is enough for three culprits among 25 in 4 slots, with an exit code alone", async () => {
  const three = fc.uniqueArray(fc.constantFrom(...namesUpTo(25)), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(three, async (culprits) => {
    const faults = culprits.map((name) => ({ set: [name] }));
    const { sets, passing } = await runInSlots(25, faults, { maxRuns: APP_MAX_RUNS });
    expect([sets.flat().toSorted(), passing.length]).toEqual([culprits.toSorted(), 22]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 30 });
});

const batches = fc.integer({ min: 1, max: 10 }).chain((count) => {
  const name = fc.constantFrom(...namesUpTo(count));
  const fault = fc.record({
    set: fc.uniqueArray(name, { minLength: 1, maxLength: 3 }),
    comesWithSet: fc.boolean(),
    needsOthers: fc.nat(4).map((number) => number === 4),
  });
  return fc.record({
    count: fc.constant(count),
    faults: fc.array(
      fault.map((one) => ({ ...one, from: one.comesWithSet ? one.set[0] : undefined })),
      { maxLength: 3 },
    ),
    links: fc.array(fc.tuple(name, name), { maxLength: 2 }),
    named: fc.uniqueArray(name, { maxLength: 2 }),
    singly: fc.boolean(),
    jobs: fc.integer({ min: 1, max: 6 }),
  });
});

test("in any slots and through any outage, only a whole run proves, and only a confirmed failure blames", async () => {
  const seen = new Set();
  const outages = fc.record({ start: fc.nat(60), length: fc.oneof(fc.constant(0), fc.nat(60)) });
  const property = fc.asyncProperty(batches, outages, async ({ count, faults, ...options }, outage) => {
    const fails = anyOf(...faults.map(({ set }) => set));
    const isBroken = (now) => now * 10 >= outage.start && now * 10 < outage.start + outage.length;
    const cache = memoryCache();
    const proof = await runInSlots(count, faults, { ...options, isBroken, cache, maxRuns: 300 });
    const { trials, passing } = proof;

    for (const { began, tree } of trials) {
      const running = trials.filter((other) => other.began <= began && other.ended > began);
      expect(running.length).toBeLessThanOrEqual(options.jobs);
      expect(running.filter((other) => other.tree === tree).length).toBeLessThanOrEqual(1);
    }
    const wholePasses = trials.filter(({ passed, only }) => passed && !only).map(({ tree }) => tree);
    const cachedPasses = [...cache.kept].filter(([, { passed }]) => passed).map(([tree]) => tree);
    expect(includesAll(wholePasses, [...cachedPasses, ...(proof.tree ? [proof.tree] : [])])).toBe(true);
    expect(fails(passing)).toBe(false);
    expect(proof.unverified.length === 0 || (proof.baseFails && outage.length > 0)).toBe(true);

    for (const names of proof.sets) {
      expect([fails(names), fails(names.slice(0, -1))]).toEqual([true, false]);
      const failures = trials.filter(({ tree, passed }) => tree === names.join() && passed === false);
      const between = trials.filter(
        ({ tree, passed, fresh, began, ended }) =>
          tree === names.slice(0, -1).join() &&
          passed &&
          fresh &&
          failures[0].ended <= began &&
          ended <= failures.at(-1).began,
      );
      expect(between.length, `the comparisons of ${names.join()}`).toBeGreaterThan(0);
      seen.add(failures.at(-1).only ? "blamed singly" : "blamed whole");
    }
    if (trials.some(({ passed }) => passed === undefined)) seen.add("cancelled");
    if (proof.baseFails) seen.add("base");
    if (proof.flaky) seen.add("flake");
  });
  await fc.assert(property, SEEDED);
  expect(seen).toEqual(new Set(["base", "blamed singly", "blamed whole", "cancelled", "flake"]));
});

test("a search that starts again asks only for the trials that had not ended, and ends the same", async () => {
  const property = fc.asyncProperty(batches, fc.nat(20), async ({ count, faults, ...options }, stop) => {
    const outcomes = [];
    const onOutcome = ({ key }, outcome) => outcomes.push({ key, outcome });
    const whole = await runInSlots(count, faults, { ...options, onOutcome });
    expect(new Set(whole.trials.map(({ key }) => key)).size).toBe(whole.trials.length);

    const finished = outcomes.slice(0, stop);
    const again = await runInSlots(count, faults, { ...options, finished });
    expect(again.trials.filter(({ key }) => finished.some((one) => one.key === key))).toEqual([]);
    const underWay = again.trials.filter(({ began }) => began === 0).map(({ key }) => key);
    expect(stop >= outcomes.length || underWay.includes(outcomes[stop].key)).toBe(true);

    const replay = await runInSlots(count, faults, { ...options, finished: outcomes });
    expect(replay).toEqual({ ...whole, trials: [], time: 0 });
  });
  await fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test("outcomes that a search cannot use again count against its cap", async () => {
  const finished = ["one", "two"].map((key) => ({ key, outcome: { passed: true, log: "" } }));
  const { runs, trials, unverified } = await runSearch(8, anyOf(["b0"]), { finished, maxRuns: 4 });
  expect([runs, trials.length, unverified.length]).toEqual([4, 2, 8]);
});

test("a second search runs nothing, though the first ran tests singly", async () => {
  const faults = [{ set: ["b1", "b6"] }, { set: ["b3"] }];
  const options = { singly: true, cache: memoryCache() };
  const { sets, passing } = await runInSlots(8, faults, options);
  expect(sets).toEqual([["b3"], ["b1", "b6"]]);
  expect(await runInSlots(8, faults, options)).toMatchObject({ sets, passing, runs: 0 });
});

test("nobody is left out for failing with a branch that is left out", async () => {
  const faults = [{ set: ["b1", "b2"] }, { set: ["b2", "b5"] }];
  const { sets, passing } = await runSearch(6, anyOf(...faults.map(({ set }) => set)), {
    named: ["b2", "b5"],
  });
  expect([sets, passing]).toEqual([[["b1", "b2"]], ["b0", "b1", "b3", "b4", "b5"]]);
});

test("an error of one check ends the others before it passes through", async () => {
  const ended = [];
  async function check({ ahead }, signal) {
    if (ahead) throw new Error("Stopped");
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
    ended.push(signal.aborted);
    throw signal.reason;
  }
  await expect(runSearch(2, anyOf(), { check, jobs: 2, runsBaseAhead: true })).rejects.toThrow("Stopped");
  expect(ended).toEqual([true]);
});
