import fc from "fast-check";
import { expect, test } from "vitest";
import { buildReport, describeFailure, getBranchVerdict, hasFinding } from "../../src/merge/report.ts";
import { outcomeSchema } from "../../src/threads/repository/searches.ts";
import { memoryCache } from "./repository.js";
import { anyOf, APP_MAX_RUNS, includesAll, namesUpTo, runSearch, seededRandom } from "./simulation.js";

const SEEDED = { seed: 10, numRuns: 500 };

const batches = fc.integer({ min: 1, max: 10 }).chain((count) => {
  const name = fc.constantFrom(...namesUpTo(count));
  return fc.record({
    count: fc.constant(count),
    faults: fc.array(fc.uniqueArray(name, { minLength: 1, maxLength: 2 }), { maxLength: 2 }),
    links: fc.array(fc.tuple(name, name), { maxLength: 2 }),
    named: fc.uniqueArray(name, { maxLength: 2 }),
    reruns: fc.boolean(),
  });
});

/** A cache that keeps only what the App's would. */
function storedCache() {
  const cache = memoryCache();
  return { ...cache, set: (tree, outcome) => cache.set(tree, outcomeSchema.parse(outcome)) };
}

/** Expects of each blame that this search saw the set fail, its comparison pass, and the set fail six times in all. */
function expectConfirmed({ failing, trials, answers }, reruns) {
  for (const { names, leftOut } of failing) {
    const story = trials.map((trial, index) => {
      if (trial.tree === names.join()) return answers[index] ? "F" : "x";
      return trial.tree === names.slice(0, -1).join() && trial.fresh && !answers[index] ? "P" : "";
    });
    expect(story.join(""), `the runs for ${leftOut}`).toMatch(/F+P+F+P*$/);
    expect(story.filter((one) => one === "F").length).toBeGreaterThanOrEqual(reruns ? 2 : 6);
  }
}

test("an outage blames nobody, whenever it starts and ends, and leaves nothing false in the cache", async () => {
  const seen = new Set();
  const outages = fc.record({ start: fc.nat(12), length: fc.oneof(fc.nat(15), fc.constant(Infinity)) });
  const property = fc.asyncProperty(
    batches,
    outages,
    fc.nat(10),
    async (batch, { start, length }, earlier) => {
      const { count, faults, ...options } = batch;
      const fails = anyOf(...faults);
      const truth = await runSearch(count, fails, options);
      const cache = storedCache();
      // Searches of smaller batches have left their passes behind.
      for (let size = 0; size <= Math.min(earlier, count - 1); size++) {
        if (!fails(namesUpTo(size))) await runSearch(size, fails, { cache });
      }

      const isOut = (run) => run >= start && run < start + length;
      const during = await runSearch(count, (names, run) => isOut(run) || fails(names), {
        ...options,
        cache,
      });
      for (const names of during.sets)
        expect([fails(names), fails(names.slice(0, -1))]).toEqual([true, false]);
      expectConfirmed(during, options.reruns);
      expect(fails(during.passing)).toBe(false);
      expect(during.unverified.length === 0 || (during.baseFails && isOut(during.runs))).toBe(true);
      for (const [tree, { passed }] of cache.kept) expect(passed).toBe(!fails(tree.split(",")));

      const after = await runSearch(count, fails, { ...options, cache });
      expect(after).toMatchObject({ baseFails: false, unverified: [] });
      for (const names of after.sets)
        expect([fails(names), fails(names.slice(0, -1))]).toEqual([true, false]);
      // With two faults, which one is found first can decide who is left out.
      expect(faults.length > 1 || after.passing.join() === truth.passing.join()).toBe(true);

      if (during.baseFails) seen.add(start <= 1 ? "from the start" : "begins");
      if (during.flaky) seen.add("ends");
      if (during.baseFails && during.sets.length > 0) seen.add("after a blame");
    },
  );
  await fc.assert(property, SEEDED);
  expect(seen).toEqual(new Set(["after a blame", "begins", "ends", "from the start"]));
});

test("a branch whose pass is out of date is blamed, and not the one that joined it", async () => {
  const cache = storedCache();
  for (const count of [0, 1, 2]) await runSearch(count, anyOf(), { cache });
  const fails = (names) => names.includes("b1");
  expect(await runSearch(3, fails, { cache, links: [["b2", "b1"]] })).toMatchObject({ sets: [["b1"]] });

  const stacked = {
    cache: storedCache(),
    links: [
      ["b1", "b0"],
      ["b2", "b1"],
    ],
  };
  for (const count of [0, 1, 2]) await runSearch(count, anyOf(), stacked);
  expect(await runSearch(3, anyOf(["b0"]), stacked)).toMatchObject({ sets: [["b0"]], passing: [] });
});

test("once a comparison fails, no earlier pass proves a branch", async () => {
  const cache = storedCache();
  for (const tree of ["", "b0", "b1"]) await cache.set(tree, { passed: true, log: "" });
  expect(await runSearch(2, anyOf(["b0"], ["b1"]), { cache })).toMatchObject({
    sets: [["b0"], ["b1"]],
    passing: [],
  });
});

test("a blame is reused only with the same comparison, and never as the base's failure", async () => {
  const cache = storedCache();
  await runSearch(1, anyOf(["b0"]), { cache });
  expect(await runSearch(1, anyOf(), { cache })).toMatchObject({ sets: [["b0"]], runs: 0 });

  const blame = cache.kept.get("b0");
  const withBase = (tree) => async (names) => ({ commit: "commit", tree: names.join() || tree });
  expect(await runSearch(1, anyOf(), { cache, build: withBase("other") })).toMatchObject({ passing: ["b0"] });
  await cache.set("b0", blame);
  expect(await runSearch(0, anyOf(), { cache, build: withBase("b0") })).toMatchObject({
    baseFails: false,
    flaky: false,
    runs: 1,
  });
});

test.each([
  [false, []],
  [false, ["b7"]],
  [true, []],
  [true, ["b7"]],
])(
  "tests that flake in 3 of 10 runs hardly ever blame or hold a branch (reruns: %s, log: %j)",
  async (reruns, named) => {
    const random = seededRandom(20_270_101);
    const proofs = [];
    for (let count = 0; count < 2000; count++) {
      const { failing, passing, flaky } = await runSearch(25, () => random() < 0.3, {
        reruns,
        named,
        maxRuns: APP_MAX_RUNS,
      });
      proofs.push({ blames: failing.length > 0, holds: passing.length < 25, flaky });
    }
    // This few searches show only a gross fault. bench/blame.bench.js measures the rate.
    expect(proofs.filter(({ blames }) => blames).length).toBeLessThanOrEqual(4);
    expect(proofs.filter(({ holds }) => holds).length).toBeLessThanOrEqual(6);
    expect(proofs.filter(({ flaky }) => flaky).length).toBeGreaterThan(100);
  },
);

test("what weakens the checks is narrowed down with no repeat and no comparison, and is not cached", async () => {
  const property = fc.asyncProperty(batches, async ({ count, faults, ...options }) => {
    const weakens = anyOf(...faults);
    const cache = storedCache();
    const proof = await runSearch(count, (names) => weakens(names) && "weakened", { ...options, cache });
    const { failing, passing } = await runSearch(count, weakens, options);
    expect(proof.failing).toEqual(failing.map((failure) => ({ ...failure, weakened: true })));
    expect(proof.passing).toEqual(passing);
    expect(proof.trials.filter(({ repeat, fresh }) => repeat || fresh)).toEqual([]);
    expect([...cache.kept.values()].filter(({ passed }) => !passed)).toEqual([]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 200 });
});

test("a branch that hides another's failure is reported as weakened, and the other as failing", async () => {
  const fails = (names) => (names.includes("b2") ? "weakened" : names.includes("b0"));
  const proof = { ...(await runSearch(3, fails)), conflicts: [] };
  expect(buildReport(proof, namesUpTo(3))).toMatchObject({
    passing: ["b1"],
    failing: [["b0"]],
    unverified: ["b2"],
    weakened: ["b2"],
  });
  expect(getBranchVerdict(proof, "b2", String)).toEqual({
    verdict: "weakened",
    why: "the checks on its own",
  });
  expect(proof.failing.map((failure) => describeFailure(failure, String))).toEqual([
    "b0 fails on its own",
    "b2 weakens the checks on its own",
  ]);
  expect(hasFinding({ ...(await runSearch(1, () => "weakened")), conflicts: [] })).toBe(true);
});

test("a search that is stopped at any run has only confirmed blames, and a replay asks for the same trials", async () => {
  let unconfirmed = 0;
  const flakes = fc.array(fc.nat(20), { maxLength: 4 });
  const property = fc.asyncProperty(batches, flakes, fc.nat(20), async (batch, flakyRuns, maxRuns) => {
    const { count, faults, ...options } = batch;
    const fails = (names, run) => flakyRuns.includes(run) || faults.some((set) => includesAll(names, set));
    const whole = await runSearch(count, fails, options);
    const cache = storedCache();
    const stopped = await runSearch(count, fails, { ...options, maxRuns, cache });
    expect(stopped.trials).toEqual(whole.trials.slice(0, maxRuns));
    // A blame is taken back once another of its members is left out.
    const isOutdone = ({ names }) => whole.failing.some(({ leftOut }) => names.includes(leftOut));
    expect(stopped.failing.filter((failure) => !isOutdone(failure))).toEqual([]);
    expectConfirmed(stopped, options.reruns);
    const cached = [...cache.kept].filter(([, { comparedWith }]) => comparedWith !== undefined);
    const blames = cached.map(([tree]) => ({ names: tree.split(",") }));
    expect(blames).toEqual(expect.arrayContaining(stopped.sets.map((names) => ({ names }))));
    expectConfirmed({ ...stopped, failing: blames }, options.reruns);
    if (stopped.trials.at(-1)?.without && stopped.failing.length < whole.failing.length) unconfirmed++;
  });
  await fc.assert(property, SEEDED);
  expect(unconfirmed).toBeGreaterThan(0);
});

test("the App's default cap is enough for three culprits among 25, with an exit code alone", async () => {
  const three = fc.uniqueArray(fc.constantFrom(...namesUpTo(25)), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(three, async (culprits) => {
    const fails = anyOf(...culprits.map((name) => [name]));
    const { sets, passing } = await runSearch(25, fails, { maxRuns: APP_MAX_RUNS });
    expect([sets.flat().toSorted(), passing.length]).toEqual([culprits.toSorted(), 22]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 100 });
});
