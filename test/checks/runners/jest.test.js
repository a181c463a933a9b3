import { expect } from "vitest";
import { test } from "../projects.js";
import { byFile, checkOut, collectAndCompare, findMessage, SEES_NO_HOOKS, wholeFiles } from "./javascript.js";

const JEST = "node_modules/.bin/jest --runInBand";
const PASSES = 'test("passes", () => {});';
const FAILS = 'test("fails", () => { throw new Error("wrong sum"); });';
/** Babel is most of what a small run costs. */
const configure = (config) => ({ "package.json": JSON.stringify({ jest: { transform: {}, ...config } }) });

test("jest gives a result for each test, and prints and ends as before", async ({ project }) => {
  const checkout = await checkOut(project, {
    ...configure({ reporters: ["default", "./reporter.js"] }),
    "reporter.js": `module.exports = class {
      onTestResult(_, { testResults }) { console.log("own reporter", testResults.map((each) => each.location)); }
    };`,
    "kinds.test.js": `describe("sum", () => {
        it("adds", () => {});
        it("adds", () => { throw new Error("wrong sum"); });
        it.skip("later", () => {});
        it.todo("some day");
        it.failing("known bug", () => { throw new Error("bug"); });
      });
      test("is alone", ${SEES_NO_HOOKS});`,
    "retry.test.js": `jest.retryTimes(1); let count = 0;
      test.only("passes at last", () => expect(count++).toBe(1));
      test("left out", () => {});
      afterAll(() => { throw new Error("no teardown"); });`,
    "broken.test.js": 'require("./missing.js");',
  });
  const result = await collectAndCompare(checkout, JEST);
  expect(result).toMatchObject({
    passed: false,
    runners: ["jest"],
    log: expect.stringContaining("own reporter"),
  });
  expect(byFile(result)).toEqual({
    "kinds.test.js": [
      "passed sum > adds:2",
      "failed sum > adds:3",
      "skipped sum > later:4",
      "skipped sum > some day:5",
      "skipped sum > known bug:6",
      "passed is alone:8",
    ],
    "retry.test.js": ["passed passes at last:2", "skipped left out:3", "failed (file)"],
    "broken.test.js": ["failed (file)"],
  });
  expect(findMessage(result, "kinds.test.js", "sum > adds")).toContain("wrong sum");
  expect(findMessage(result, "broken.test.js", "")).toContain("Cannot find module './missing.js'");
});

test("jest's results before an early exit are kept", async ({ project }) => {
  const { collect } = await checkOut(project, {
    ...configure(),
    "a.test.js": `${PASSES}\ntest("exits", () => process.exit(0));\n${FAILS}`,
  });
  const result = await collect(JEST);
  expect([result.passed, byFile(result)]).toEqual([true, { "a.test.js": ["passed passes:1"] }]);
});

test("jest loads only the files that are asked for, and asks no coverage of them", async ({ project }) => {
  const { collect } = await checkOut(project, {
    ...configure({ coverageProvider: "v8", coverageThreshold: { global: { lines: 100 } } }),
    "sum.js": "exports.unused = () => {\n  return 1;\n};",
    "a.test.js": `${PASSES} require("./sum.js");`,
    "b.test.js": `console.log("loaded"); ${FAILS}`,
    "other.js": FAILS,
  });
  const result = await collect(`${JEST} --coverage && ${JEST} b.test.js`, {
    only: wholeFiles("a.test.js", "other.js"),
  });
  expect([result.passed, byFile(result)]).toEqual([true, { "a.test.js": ["passed passes:1"] }]);
  expect(result.log).toContain("sum.js");
  expect(result.log).not.toContain("loaded");
});

test("jest keeps going after failed tests, and not after other faults", async ({ project }) => {
  const { collect } = await checkOut(project, {
    ...configure({ bail: 1 }),
    "a.test.js": FAILS,
    "b.test.js": FAILS,
    "strict.js": 'module.exports = class { getLastError() { return new Error("too slow"); } };',
  });
  const result = await collect(JEST, { keepGoing: true });
  expect([result.passed, result.tests.length]).toEqual([true, 2]);
  for (const options of ["--reporters=./strict.js", "--config=missing.json"])
    expect(await collect(`${JEST} a.test.js ${options}`, { keepGoing: true })).toMatchObject({
      passed: false,
      runners: ["jest"],
    });
});
