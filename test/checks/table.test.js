import fc from "fast-check";
import { expect } from "vitest";
import { test } from "./projects.js";
import { library, openBase, testFile } from "./suites.js";

/**
 * What can happen to one function and its test. `code` is what the function returns and `test` what the test expects,
 * before and after; `null` is nothing. `lists` are those of the evidence that must then name the test.
 */
const FATES = {
  kept: { code: [1, 1], test: [1, 1], lists: [] },
  renamed: { code: [1, 1], test: [1, 1], rename: true, lists: [] },
  moved: { code: [1, 1], test: [1, 1], move: true, lists: [] },
  covered: { code: [1, 1], test: [null, 1], lists: [] },
  added: { code: [null, 1], test: [null, 1], lists: ["proving"] },
  fixed: { code: [2, 1], test: [null, 1], lists: ["proving"] },
  mended: { code: [2, 1], test: [1, 1], lists: ["proving"] },
  altered: { code: [1, 2], test: [1, 2], lists: ["proving", "changed"] },
  alteredAndRenamed: { code: [1, 2], test: [1, 2], rename: true, lists: ["proving", "changed"] },
  alteredAndMoved: { code: [1, 2], test: [1, 2], move: true, lists: ["proving", "changed"] },
  red: { code: [2, 2], test: [1, 1], lists: ["alreadyFailing"] },
  redRenamed: { code: [2, 2], test: [1, 1], rename: true, lists: ["alreadyFailing"] },
  redMoved: { code: [2, 2], test: [1, 1], move: true, lists: ["alreadyFailing"] },
  redDeleted: { code: [2, 2], test: [1, null], lists: [] },
  deleted: { code: [1, 1], test: [1, null], lists: ["dropped"] },
  hidden: { code: [1, 2], test: [1, null], lists: ["dropped"] },
  skipped: { code: [1, 2], test: [1, 1], skip: true, lists: ["dropped"] },
  broken: { code: [1, 2], test: [1, 1], lists: ["failing"] },
  wrong: { code: [1, 1], test: [null, 2], lists: ["failing"] },
};
const WORDS = "amber birch cedar dahlia elder fern ginkgo hazel iris juniper kelp laurel maple nettle".split(
  " ",
);
const having = (...lists) =>
  Object.keys(FATES).filter((name) => FATES[name].lists.every((list) => lists.includes(list)));

function getTitle({ fate, word }, side) {
  const { rename, skip } = FATES[fate];
  return side === 0 ? `${word} grows` : `${skip ? "skip " : ""}${word} ${rename ? "thrives" : "grows"}`;
}

function buildFiles(units, side) {
  const withCode = units.filter(({ fate }) => FATES[fate].code[side] !== null);
  const tests = [{ steady: "assert.ok(lib)" }, {}];
  for (const unit of units) {
    const { test: expected, move } = FATES[unit.fate];
    if (expected[side] === null) continue;
    const body = `assert.equal(lib.${unit.word}("${unit.word}Seed"), "${unit.word}${expected[side]}")`;
    tests[Number(unit.isInSecond !== Boolean(move && side))][getTitle(unit, side)] = body;
  }
  return {
    ...library(
      Object.fromEntries(
        withCode.map(({ fate, word }) => [word, `() => "${word}${FATES[fate].code[side]}"`]),
      ),
    ),
    "test/first.test.js": testFile(tests[0]),
    "test/second.test.js": testFile({ "is there": "assert.ok(assert)", ...tests[1] }),
  };
}

test.for([
  { worst: "passes", fates: having("alreadyFailing") },
  { worst: "proved", fates: having("alreadyFailing", "proving", "changed") },
  { worst: "weakened", fates: having("alreadyFailing", "proving", "changed", "dropped") },
  { worst: "fails", fates: Object.keys(FATES) },
])(
  "random edits of a random suite, up to $worst, give the lists and the verdict of the table",
  async ({ fates }, { project }) => {
    const unit = fc.record({ fate: fc.constantFrom(...fates), isInSecond: fc.boolean() });
    const suite = fc.array(unit, { minLength: WORDS.length, maxLength: WORDS.length });
    const property = fc.asyncProperty(suite, async (given) => {
      const units = given.map((one, index) => ({ ...one, word: WORDS[index] }));
      const expected = {};
      for (const one of units) {
        for (const list of FATES[one.fate].lists)
          (expected[list] ??= []).push(getTitle(one, Number(list !== "dropped")));
      }
      const verdict = expected.failing
        ? "fails"
        : expected.dropped
          ? "weakened"
          : expected.proving
            ? "proved"
            : "passes";
      const { summarize } = openBase(project, buildFiles(units, 0), "node --test", { kind: "none" });
      expect(await summarize({ ...buildFiles(units, 1), note: "" })).toEqual({ verdict, ...expected });
    });
    await fc.assert(property, { seed: 17, numRuns: 2, endOnFailure: true });
  },
);
