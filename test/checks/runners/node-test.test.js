import { expect } from "vitest";
import { test } from "../projects.js";
import { byFile, checkOut, collectAndCompare, findMessage, SEES_NO_HOOKS, wholeFiles } from "./javascript.js";

const HEAD = 'const { test, describe, it, before, after } = require("node:test");';
const PASSES = `${HEAD}\ntest("passes", () => {});`;
const FAILS = `${HEAD}\ntest("fails", () => { throw new Error("wrong sum"); });`;

test("node:test gives a result for each test, and prints and ends as before", async ({ project }) => {
  const checkout = await checkOut(project, {
    "test/kinds.mjs": `import { test, describe, it } from "node:test";
      describe("sum", () => {
        it("adds", () => {});
        it("adds", () => { throw new Error("wrong sum"); });
        it.skip("later");
        it.todo("some day", () => {});
      });
      test("parent", async (t) => { await t.test("child", () => {}); });
      test("fails itself", async (t) => { await t.test("child", () => {}); throw new Error("own"); });
      test("fails by its child", (t) => t.test("child", () => { throw new Error("child"); }));
      describe.skip("off", () => { it("inside", () => {}); });
      test("is alone", ${SEES_NO_HOOKS});`,
    "test/hook.js": `${PASSES}\nafter(() => { throw new Error("no teardown"); });`,
    "test/broken.js": `${HEAD} require("./missing.js");`,
    "test/exits.js": `${PASSES}\ntest("exits", () => process.exit(0));\ntest("never runs", () => {});`,
    "test/exits-first.js": `process.exit(0);\n${PASSES}`,
    "test/killed.js": `${PASSES}\ntest("dies", () => process.kill(process.pid, "SIGKILL"));`,
    "test/empty.js": "",
    "test/helper.js": "exports.two = 2;",
    "test/script.js": 'require("node:assert").equal(1, 1);',
    "test/bad-script.js": 'require("node:assert").equal(1, 2);',
  });
  const result = await collectAndCompare(checkout, "node --test");
  expect(result).toMatchObject({ passed: false, runners: ["node:test"] });
  expect(byFile(result)).toEqual({
    "test/kinds.mjs": [
      "passed sum > adds:3",
      "failed sum > adds:4",
      "skipped sum > later:5",
      "skipped sum > some day:6",
      "passed parent > child:8",
      "passed fails itself > child:9",
      "failed fails itself:9",
      "failed fails by its child > child:10",
      "skipped off:11",
      "passed is alone:12",
    ],
    "test/hook.js": ["passed passes:2", "failed (file)"],
    "test/broken.js": ["failed (file)"],
    "test/exits.js": ["passed passes:2"],
    "test/killed.js": ["passed passes:2", "failed (file)"],
    "test/script.js": ["passed test/script.js"],
    "test/bad-script.js": ["failed test/bad-script.js"],
  });
  expect(findMessage(result, "test/kinds.mjs", "sum > adds")).toBe("wrong sum");
  expect(findMessage(result, "test/broken.js", "")).toMatch(/^Error: Cannot find module '.\/missing.js'/);
  expect(findMessage(result, "test/killed.js", "")).toContain("SIGKILL");
});

test.for([
  "node --test --test-reporter=dot a.test.js",
  "node --test --test-reporter=spec --test-reporter-destination=out a.test.js; cat out",
  "node --test --test-only a.test.js",
  "node a.test.js",
])("node:test keeps the reporter of `%s`", async (command, { project }) => {
  const checkout = await checkOut(project, {
    "a.test.js": `${HEAD}\ntest("a", { only: true }, ${SEES_NO_HOOKS});`,
  });
  expect(byFile(await collectAndCompare(checkout, command))).toEqual({ "a.test.js": ["passed a:2"] });
});

test("node:test starts only the files that are asked for, and that it would run", async ({ project }) => {
  const { collect, run } = await checkOut(project, {
    "test/a.js": PASSES,
    "test/b.js": `${FAILS} require("fs").writeFileSync("loaded", "");`,
    "other.js": FAILS,
    "all.js": 'const { run } = require("node:test"); run({ files: ["test/a.js", "test/b.js"] }).resume();',
  });
  for (const command of ["node --test", "node test/b.js && node test/a.js", "node all.js"]) {
    const result = await collect(command, { only: wholeFiles("test/a.js", "other.js") });
    expect([command, result.passed, byFile(result)]).toEqual([
      command,
      true,
      { "test/a.js": ["passed passes:2"] },
    ]);
  }
  const none = await collect("node --test", { only: [] });
  expect(none).toMatchObject({ passed: true, runners: ["node:test"], tests: [] });
  expect(await run("test ! -e loaded")).toMatchObject({ passed: true });
});

test("node:test keeps going after failed tests, and not after other faults", async ({ project }) => {
  const { collect } = await checkOut(project, { "a.js": FAILS, "b.js": `${HEAD} require("./missing.js");` });
  const result = await collect("node --test a.js && node b.js", { keepGoing: true });
  expect([result.passed, byFile(result)]).toEqual([
    true,
    { "a.js": ["failed fails:2"], "b.js": ["failed (file)"] },
  ]);
  for (const command of ["node --test missing.js", "node --test --test-reporter=missing a.js"])
    expect(await collect(command, { keepGoing: true })).toMatchObject({
      passed: false,
      runners: ["node:test"],
    });
});

test("a runner that a test starts reports nothing and obeys no options", async ({ project }) => {
  const { collect } = await checkOut(project, {
    "inner.js": FAILS,
    "outer.js": `${HEAD}
      const { NODE_TEST_CONTEXT, ...env } = process.env;
      const { status } = require("child_process").spawnSync("node", ["--test", "inner.js"], { env });
      test("sees it fail", () => require("assert").equal(status, 1));`,
  });
  const result = await collect("node --test outer.js && node outer.js", {
    only: wholeFiles("outer.js"),
    keepGoing: true,
  });
  expect(byFile(result)).toEqual({ "outer.js": ["passed sees it fail:4", "passed sees it fail:4"] });
});

test("a Node program that runs no tests is left as it is", async ({ project }) => {
  const checkout = await checkOut(project, { "a.test.js": PASSES, "build.js": 'require("./missing.js");' });
  const result = await collectAndCompare(
    checkout,
    "node --check a.test.js && node -p 'process.argv0' && node build.js",
  );
  expect(result).toMatchObject({ passed: false, runners: [], tests: [] });
});

test("a program that may read only its own files still runs", async ({ project }) => {
  const { collect } = await checkOut(project, { "build.js": "" });
  const flag = process.version.startsWith("v20.") ? "--experimental-permission" : "--permission";
  expect(await collect(`node ${flag} --allow-fs-read="$PWD/*" build.js`)).toMatchObject({ passed: true });
});
