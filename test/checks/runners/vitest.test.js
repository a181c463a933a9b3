import { expect } from "vitest";
import { test } from "../projects.js";
import { byFile, checkOut, collectAndCompare, findMessage, SEES_NO_HOOKS, wholeFiles } from "./javascript.js";

const VITEST = "node_modules/.bin/vitest run";
const FAILS = 'test("fails", () => { throw new Error("wrong sum"); });';
/** One process for all files costs least. */
const configure = (config) => ({
  "vitest.config.mjs": `export default ${JSON.stringify({ test: { globals: true, isolate: false, maxWorkers: 1, ...config } })};`,
});

test("vitest gives a result for each test, and prints and ends as before", async ({ project }) => {
  const checkout = await checkOut(project, {
    ...configure({ reporters: ["verbose"] }),
    "kinds.test.ts": `describe("sum", () => { let count: number = 0;
        it("adds", () => {});
        it("adds", () => { throw new Error("wrong sum"); });
        it.skip("later", () => {});
        it.todo("some day");
        it.fails("known bug", () => { throw new Error("bug"); });
        it("passes at last", { retry: 1 }, () => expect(count++).toBe(1));
      });
      test("is alone", ${SEES_NO_HOOKS});`,
    "hook.test.cjs": `describe.only("store", () => { beforeAll(() => { throw new Error("no setup"); });
        it("saves", () => {}); });
      test("left out", () => {});`,
    "broken.test.js": 'import "./missing.js";',
  });
  const result = await collectAndCompare(checkout, `${VITEST} --no-cache`);
  expect(result).toMatchObject({ passed: false, runners: ["vitest"] });
  expect(byFile(result)).toEqual({
    "kinds.test.ts": [
      "passed sum > adds:2",
      "failed sum > adds:3",
      "skipped sum > later:4",
      "skipped sum > some day:5",
      "skipped sum > known bug:6",
      "passed sum > passes at last:7",
      "passed is alone:9",
    ],
    "hook.test.cjs": ["skipped store > saves:2", "failed (file)", "skipped left out:3"],
    "broken.test.js": ["failed (file)"],
  });
  expect(findMessage(result, "kinds.test.ts", "sum > adds")).toBe("wrong sum");
  expect(findMessage(result, "broken.test.js", "")).toContain("missing.js");
});

test("vitest loads only the files that are asked for", async ({ project }) => {
  const { collect } = await checkOut(project, {
    ...configure(),
    "a.test.js": 'test("passes", () => {});',
    "b.test.js": `console.log("loaded"); ${FAILS}`,
    "other.js": FAILS,
  });
  const result = await collect(
    `${VITEST} --reporter=json --outputFile=out.json && cat out.json && ${VITEST} b.test`,
    {
      only: wholeFiles("a.test.js", "other.js"),
    },
  );
  expect([result.passed, byFile(result)]).toEqual([true, { "a.test.js": ["passed passes:1"] }]);
  expect(result.log).toContain('"numPassedTests":1');
  expect(result.log).not.toContain("loaded");
});

test("vitest keeps going after failed tests, and not after other faults", async ({ project }) => {
  const { collect } = await checkOut(project, {
    ...configure({ bail: 1, include: ["*.test.js", "*.dies.js"] }),
    "a.test.js": `${FAILS}\ntest("leaves an error", () => new Promise((done) => { Promise.reject(new Error("stray")); setTimeout(done, 20); }));`,
    "b.dies.js": 'test("dies", () => process.kill(process.pid, "SIGKILL"));',
  });
  const result = await collect(`${VITEST} a.test`, { keepGoing: true });
  expect([result.passed, byFile(result)]).toEqual([
    true,
    { "a.test.js": ["failed fails:1", "passed leaves an error:2", "failed (file)"] },
  ]);
  const killed = await collect(`${VITEST} --isolate`, { keepGoing: true });
  expect([killed.passed, Object.keys(byFile(killed))]).toEqual([false, ["a.test.js"]]);
});
