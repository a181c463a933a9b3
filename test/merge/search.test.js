import fc from "fast-check";
import { expect, test } from "vitest";
import { describeTrial } from "../../src/merge/report.ts";
import { Stacks } from "../../src/merge/stacks.ts";
import { memoryCache } from "./repository.js";
import { anyOf, includesAll, namesUpTo, runSearch } from "./simulation.js";

const SEEDED = { seed: 4, numRuns: 400 };

// These counts are for a check that reruns failed tests. An exit code alone takes 4 more runs for each blame.
const reruns = true;

for (const [count, one, two] of [
  [4, 8, 9],
  [16, 10, 14],
  [64, 12, 18],
])
  test(`${count} branches take 1 run, ${one} with a culprit and ${two} with a pair, at any position`, async () => {
    const names = namesUpTo(count);
    expect(await runSearch(count, anyOf())).toMatchObject({ passing: names, runs: 1 });
    const pairs = names.flatMap((newer, index) => names.slice(0, index).map((older) => [older, newer]));
    // Of 64 branches, a seventh of the pairs is enough.
    const some = pairs.filter((_, index) => count < 64 || index % 7 === 0);
    for (const set of [...names.map((name) => [name]), ...some]) {
      const { sets, passing, runs } = await runSearch(count, anyOf(set), { reruns });
      expect([sets, passing.join()]).toEqual([[set], names.filter((name) => name !== set.at(-1)).join()]);
      expect(runs, `runs for ${set.join()}`).toBeLessThanOrEqual(set.length === 1 ? one : two);
    }
  });

test("of 16 branches, two culprits take 18 runs and sixteen take 87", async () => {
  const names = namesUpTo(16);
  for (const [index, newer] of names.entries()) {
    for (const older of names.slice(0, index)) {
      expect((await runSearch(16, anyOf([older], [newer]), { reruns })).runs).toBeLessThanOrEqual(18);
    }
  }
  const { runs, sets, commit } = await runSearch(16, (tried) => tried.length > 0, { reruns });
  expect([sets, commit]).toEqual([names.map((name) => [name]), undefined]);
  expect(runs).toBeLessThanOrEqual(87);
});

test("a stack of 16 with one culprit takes 10 runs", async () => {
  const names = namesUpTo(16);
  const links = names.slice(1).map((name, index) => [name, names[index]]);
  for (const [index, name] of names.entries()) {
    const { sets, passing, runs } = await runSearch(16, anyOf([name]), { links, reruns });
    expect([sets, passing]).toEqual([[names.slice(0, index + 1)], names.slice(0, index)]);
    expect(runs).toBeLessThanOrEqual(10);
  }
});

test.each([4, 16, 64])(
  "of %i branches, a culprit that the log names takes 5 runs, and, up to 16, a pair 7",
  async (count) => {
    const names = namesUpTo(count);
    for (const [index, name] of names.entries()) {
      const { sets, passing, trials } = await runSearch(count, anyOf([name]), { named: [name], reruns });
      expect([sets, passing]).toEqual([[[name]], names.toSpliced(index, 1)]);
      expect(trials.map(({ tree }) => tree)).toEqual([names.join(), name, "", name, passing.join()]);
      for (const older of count <= 16 ? names.slice(0, index) : []) {
        for (const named of [
          [older, name],
          [name, older],
        ]) {
          const proof = await runSearch(count, anyOf([older, name]), { named, reruns });
          expect([proof.sets, proof.runs <= 7]).toEqual([[[older, name]], true]);
        }
      }
    }
  },
);

test("with an exit code alone, a culprit that the log names is run six times", async () => {
  const { trials, passing } = await runSearch(3, anyOf(["b1"]), { named: ["b1"] });
  expect(passing).toEqual(["b0", "b2"]);
  expect(trials.map((trial) => describeTrial(trial, "main"))).toEqual([
    "main + b0 + b1 + b2",
    "main + b1",
    "main alone, to see that it passes now without b1",
    ...Array(5).fill("main + b1, again, to rule out a flake"),
    "main + b0 + b2",
  ]);
});

test("a log that misleads costs at most 2 runs more than one that names nothing, and changes no verdict", async () => {
  const names = namesUpTo(16);
  for (const set of [...names.map((name) => [name]), ["b0", "b1"], ["b2", "b11"], ["b14", "b15"]]) {
    const plain = await runSearch(16, anyOf(set));
    for (const [index, misled] of names.entries()) {
      for (const named of [[misled], [set[0], misled], names.slice(index, index + 6)]) {
        const { sets, commit, runs } = await runSearch(16, anyOf(set), { named });
        expect([sets, commit, runs <= plain.runs + 2]).toEqual([[set], plain.commit, true]);
      }
    }
  }
});

test("a branch that the log names is blamed for neither a flake nor the base", async () => {
  const named = ["b5"];
  expect(await runSearch(16, (_, run) => run <= 2, { named })).toMatchObject({
    passing: namesUpTo(16),
    sets: [],
    flaky: true,
  });
  expect(await runSearch(16, () => true, { named })).toMatchObject({ baseFails: true, sets: [], runs: 7 });
});

test("a culprit that is known takes 2 runs when another branch joins", async () => {
  const known = { cache: memoryCache(), named: ["b5"] };
  await runSearch(15, anyOf(["b5"]), known);
  expect(await runSearch(16, anyOf(["b5"]), known)).toMatchObject({
    sets: [["b5"]],
    unverified: [],
    runs: 2,
  });
});

const batches = fc.integer({ min: 2, max: 12 }).chain((count) => {
  const name = fc.constantFrom(...namesUpTo(count));
  const set = fc.uniqueArray(name, { minLength: 1, maxLength: 3 });
  const two = fc.uniqueArray(name, { minLength: 2, maxLength: 2 });
  return fc.record({
    count: fc.constant(count),
    faults: fc.array(fc.record({ set, fixedBy: fc.option(name, { freq: 2 }) }), { maxLength: 4 }),
    links: fc.array(two, { maxLength: 5 }),
    conflicting: fc.array(two, { maxLength: 2 }),
    named: fc.uniqueArray(name, { maxLength: 5 }),
    flake: fc.nat(12),
    maxRuns: fc.oneof(fc.constant(10_000), fc.nat(15)),
  });
});

const listSubsets = (names) =>
  names.reduce((sets, name) => [...sets, ...sets.map((set) => [...set, name])], [[]]);

test("over random faults, stacks, conflicts, logs, flakes and caps, all that a search says is true", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(
    batches,
    async ({ count, faults, links, conflicting, flake, maxRuns, named }) => {
      const stacks = new Stacks(namesUpTo(count), links);
      const fails = (names) =>
        faults.some(({ set, fixedBy }) => includesAll(names, set) && !names.includes(fixedBy));
      const conflicts = conflicting.map((two) => stacks.order.filter((name) => two.includes(name)));
      const proof = await runSearch(count, (names, run) => run === flake || fails(names), {
        links,
        conflicts,
        maxRuns,
        named,
      });
      const { passing, failing, held, unverified, trials } = proof;
      const hasParents = (names) => stacks.withParents(names).join() === names.join();
      const taken = [...passing, ...unverified];

      const placed = [...taken, ...held.map(({ name }) => name), ...failing.map(({ leftOut }) => leftOut)];
      expect(placed.toSorted()).toEqual(namesUpTo(count).toSorted());
      expect(fails(passing) || proof.baseFails).toBe(false);
      expect(proof.tree).toBe(passing.join() || undefined);
      expect(passing.length === 0 || trials.some(({ tree }) => tree === proof.tree)).toBe(true);
      expect(unverified.length === 0 || proof.runs === maxRuns).toBe(true);
      expect(proof.runs).toBeLessThanOrEqual(maxRuns);
      expect(
        trials.filter(({ names }) => !hasParents(names) || conflicts.some((two) => includesAll(names, two))),
      ).toEqual([]);
      expect(trials).toHaveLength(proof.runs);
      const firstRuns = trials.filter(({ fresh }) => !fresh).map(({ tree }) => tree);
      const comparisonFailed = trials.some(({ without }, index) => without && proof.answers[index]);
      expect(comparisonFailed || new Set(firstRuns).size === firstRuns.length).toBe(true);
      for (const { why, by } of held) expect(taken.includes(by)).toBe(why === "conflict");
      for (const { names, leftOut } of failing) {
        expect([fails(names), hasParents(names), leftOut]).toEqual([true, true, names.at(-1)]);
        // Within a stack, a parent may fail that its child fixes: there it is the tops that must be needed.
        const fixing = faults.some(({ fixedBy }) => fixedBy !== null);
        const kept = fixing ? names.filter((name) => !stacks.tops(names).includes(name)) : [];
        const smaller = listSubsets(names).filter(
          (set) => set.length < names.length && includesAll(set, kept) && hasParents(set),
        );
        expect(smaller.filter(fails)).toEqual([]);
        seen.add(`set of ${names.length}`);
      }
      for (const { why } of held) seen.add(why);
      if (proof.flaky) seen.add("flake");
      if (unverified.length > 0) seen.add("cap");
    },
  );
  await fc.assert(property, SEEDED);
  expect([...seen]).toEqual(
    expect.arrayContaining(["set of 1", "set of 2", "set of 3", "stacked", "conflict", "flake", "cap"]),
  );
});

test("a branch that passed only because another fixes it is not taken for half of a pair", async () => {
  const fails = (names) =>
    includesAll(names, ["b1", "b2"]) || (names.includes("b1") && !names.includes("b0"));
  expect(await runSearch(3, fails)).toMatchObject({ sets: [["b1"]], passing: ["b0", "b2"] });
});

test("a failing base blames no branch", async () => {
  expect(await runSearch(16, () => true)).toMatchObject({
    baseFails: true,
    baseLog: "log of ",
    failing: [],
    passing: [],
    unverified: namesUpTo(16),
    runs: 7,
  });
});

test("a flake blames no one, at whichever run it comes", async () => {
  const all = namesUpTo(16);
  expect(await runSearch(16, (_, run) => run === 1)).toMatchObject({
    passing: all,
    sets: [],
    flaky: true,
    runs: 6,
  });
  const tried = new Set();
  const firstTime = (names) => !tried.has(names.join()) && Boolean(tried.add(names.join()));
  expect(await runSearch(16, firstTime)).toMatchObject({
    passing: all,
    sets: [],
    flaky: true,
    baseFails: false,
  });
  for (let flake = 1; flake <= 14; flake++) {
    const proof = await runSearch(16, (names, run) => run === flake || includesAll(names, ["b2", "b11"]));
    expect(proof).toMatchObject({ sets: [["b2", "b11"]], passing: all.filter((name) => name !== "b11") });
  }
});

test("the newer of two in conflict gets its chance when the older is a culprit", async () => {
  const conflicts = [["b0", "b1"]];
  expect(await runSearch(3, anyOf(), { conflicts })).toMatchObject({
    held: [{ name: "b1", why: "conflict", by: "b0" }],
  });
  expect(await runSearch(3, anyOf(["b0"]), { conflicts })).toMatchObject({ passing: ["b1", "b2"], held: [] });
});

test("a second search runs nothing", async () => {
  const cache = memoryCache();
  const { failing, passing } = await runSearch(8, anyOf(["b1", "b6"], ["b3"]), { cache });
  expect(failing).toHaveLength(2);
  expect(await runSearch(8, anyOf(), { cache })).toMatchObject({ failing, passing, runs: 0 });
});

test("a cached failure that no blame confirmed is run again before anyone is blamed", async () => {
  const cache = memoryCache();
  await cache.set("b0", { passed: false, log: "old", failures: 9 });
  expect(await runSearch(1, anyOf(), { cache })).toMatchObject({
    trials: [{ names: ["b0"], repeat: true, fresh: true }],
    passing: ["b0"],
    flaky: true,
  });
});

test("a time-out counts as a failure, and a blame that rests on one is not cached", async () => {
  const cache = memoryCache();
  const hangs = (names) => names.includes("b1") && "time-out";
  expect(await runSearch(3, hangs, { cache })).toMatchObject({ sets: [["b1"]], passing: ["b0", "b2"] });
  expect([...cache.kept.keys()].filter((tree) => tree.includes("b1"))).toEqual([]);

  for (const hanging of [1, 3]) {
    const other = memoryCache();
    const fails = (names, run) => (run === hanging ? "time-out" : names.length > 0);
    expect(await runSearch(1, fails, { cache: other })).toMatchObject({ sets: [["b0"]] });
    expect([...other.kept.keys()]).toEqual([""]);
  }
});

test("at the cap, the largest set that passed is proved and the rest is unverified", async () => {
  expect(await runSearch(8, anyOf(["b6"]), { maxRuns: 3 })).toMatchObject({
    passing: namesUpTo(6),
    unverified: ["b6", "b7"],
    failing: [],
    runs: 3,
  });
});

test("a branch known to fail is left out with no run, and holds what is stacked on it", async () => {
  const knownFailing = [{ name: "b1", log: "its own log" }];
  expect(await runSearch(4, anyOf(["b1"]), { knownFailing, links: [["b2", "b1"]] })).toMatchObject({
    failing: [{ names: ["b1"], leftOut: "b1", log: "its own log" }],
    held: [{ name: "b2", why: "stacked", by: "b1" }],
    passing: ["b0", "b3"],
    runs: 1,
  });
});

test("an error of the check passes through", async () => {
  await expect(runSearch(2, anyOf(), { check: () => Promise.reject(new Error("Stopped")) })).rejects.toThrow(
    "Stopped",
  );
});
