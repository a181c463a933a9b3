import { expect } from "vitest";
import { test } from "../projects.js";
import { byFile, checkOut, collectAndCompare, findMessage, SEES_NO_HOOKS, wholeFiles } from "./javascript.js";

const MOCHA = "node_modules/.bin/mocha";
const PASSES = 'it("passes", () => {});';
const FAILS = 'it("fails", () => { throw new Error("wrong sum"); });';
const BROKEN = 'describe("broken", () => { it("declared", () => {}); require("./missing.js"); });';

test("mocha gives a result for each test, and prints and ends as before", async ({ project }) => {
  const checkout = await checkOut(project, {
    ".mocharc.json": '{"reporter": "tap", "check-leaks": true}',
    "test/kinds.mjs": `describe("sum", function () {
        this.retries(1); let count = 0;
        it("adds", () => {});
        it("adds", () => { throw new Error("wrong sum"); });
        it.skip("later", () => {});
        it("some day");
        it("passes at last", () => { if (!count++) throw new Error("not yet"); });
        it("is alone", ${SEES_NO_HOOKS});
      });`,
    "test/hook.js": `describe("store", () => { before(() => { throw new Error("no setup"); }); ${PASSES} });`,
    "test/root-hook.js": 'after(() => { throw new Error("no teardown"); });',
  });
  const result = await collectAndCompare(checkout, MOCHA);
  expect(result).toMatchObject({ ending: "exit code 3", runners: ["mocha"] });
  expect(byFile(result)).toEqual({
    "test/kinds.mjs": [
      "passed sum > adds:3",
      "failed sum > adds:4",
      "skipped sum > later:5",
      "skipped sum > some day:6",
      "passed sum > passes at last:7",
      "passed sum > is alone:8",
    ],
    "test/hook.js": ["failed (file)"],
    "test/root-hook.js": ["failed (file)"],
  });
  expect(findMessage(result, "test/kinds.mjs", "sum > adds")).toBe("wrong sum");
  expect(findMessage(result, "test/hook.js", "")).toContain("no setup");
});

test("a file that mocha cannot load stops it as before, unless it is to keep going", async ({ project }) => {
  const checkout = await checkOut(project, {
    "test/a.js": BROKEN,
    "test/b.js": `describe("b", function () { this.bail(true);\n${FAILS}\n${PASSES} });`,
    "teardown.js": 'exports.mochaGlobalTeardown = () => { throw new Error("no teardown"); };',
  });
  const stopped = await collectAndCompare(checkout, MOCHA);
  expect(byFile(stopped)).toEqual({ "test/a.js": ["failed (file)"] });
  expect(findMessage(stopped, "test/a.js", "")).toContain("Cannot find module './missing.js'");

  const result = await checkout.collect(`${MOCHA} --bail --reporter dot`, { keepGoing: true });
  expect([result.passed, byFile(result)]).toEqual([
    true,
    { "test/a.js": ["failed (file)"], "test/b.js": ["failed b > fails:2", "passed b > passes:3"] },
  ]);
  expect(await checkout.collect(`${MOCHA} -r teardown.js`, { keepGoing: true })).toMatchObject({
    passed: false,
  });
});

test("mocha loads only the files that are asked for, and those that prepare for them", async ({
  project,
}) => {
  const { collect } = await checkOut(project, {
    "test/a.js": 'it("is prepared", () => require("assert").equal(global.two + global.three, 5));',
    "test/b.js": `console.log("loaded");\n${FAILS}`,
    "test/globals.js": "global.two = 2;",
    "test/hooks.js": "before(() => { global.three = 3; });",
    "other.js": FAILS,
  });
  const result = await collect(`${MOCHA} && ${MOCHA} --fail-zero test/b.js`, {
    only: wholeFiles("test/a.js", "other.js"),
  });
  expect([result.passed, byFile(result)]).toEqual([true, { "test/a.js": ["passed is prepared:1"] }]);
  expect(result.log).not.toContain("loaded");
});

test("mocha reports from other processes, and before an early exit", async ({ project }) => {
  const { collect } = await checkOut(project, {
    "test/a.js": `it("is alone", ${SEES_NO_HOOKS}); ${FAILS}`,
    "test/b.js": BROKEN,
    "exits.js": `${PASSES} it("exits", () => process.exit(0)); ${FAILS}`,
  });
  // An option for Node makes Mocha start itself again.
  const result = await collect(`${MOCHA} --parallel --jobs 2 && ${MOCHA} --no-warnings exits.js`, {
    keepGoing: true,
  });
  expect([result.passed, byFile(result)]).toEqual([
    true,
    {
      "test/a.js": ["passed is alone", "failed fails"],
      "test/b.js": ["failed (file)"],
      "exits.js": ["passed passes:1"],
    },
  ]);
});
