import { expect } from "vitest";
import { CombinedChecks } from "../../src/checks/combined.ts";
import { test } from "./projects.js";
import { createWorld, library, NEXT_FAILS, openBase, summarize, testFile } from "./suites.js";

const CODE = { add: "(a, b) => a + b" };
const COUNTS = 'require("node:fs").appendFileSync(process.env.WORLD + "/steady", "x")';
const FILES = {
  ...library(CODE),
  "test/add.test.js": testFile({ adds: `${COUNTS}; assert.equal(lib.add(1, 2), 3)` }),
  "test/net.test.js": testFile({ connects: `assert.ok(!${NEXT_FAILS})` }),
};
const BROKEN = library({ add: "(a, b) => a - b" });

/** A base whose tests are known to pass. */
async function openKnownBase(project, verify, options) {
  const world = createWorld();
  const opened = openBase(project, FILES, verify, { ...world.options, ...options });
  world.set(".");
  await opened.weigh({ first: "" });
  return { ...opened, world };
}

test("a flake is run again alone, is named, and holds no one back", async ({ project }) => {
  const { world, summarize: weigh, weigh: getVerdict, settings } = await openKnownBase(project);
  const before = world.read("steady").length;
  // The change, the base, and the change three more times.
  world.set("x.xx.");
  expect(await weigh({ second: "" })).toEqual({ verdict: "passes", flaky: ["connects"] });
  expect(world.read("steady")).toHaveLength(before + 1);

  world.set("x.xxx.");
  const verdict = await getVerdict({ third: "" });
  expect(summarize(verdict)).toEqual({ verdict: "fails", failing: ["connects"] });
  expect(verdict.evidence.failing).toMatchObject([
    { file: "test/net.test.js", line: 5, message: expect.stringContaining("falsy") },
  ]);

  settings.knownFlaky = [{ file: "test/net.test.js", name: "connects" }];
  world.set("x.xxx.");
  expect(await weigh({ fourth: "" })).toEqual({ verdict: "passes", flaky: ["connects"] });
});

test("a failure that only passes after an earlier run has left its files is no flake", async ({
  project,
}) => {
  const needs = 'assert.ok(require("node:fs").existsSync("made") || !lib.needsIt)';
  const tests = testFile({ reads: needs, makes: 'require("node:fs").writeFileSync("made", "")' });
  const { summarize: weigh } = openBase(
    project,
    { ...library(CODE), "test.js": tests.replace("../", "./") },
    "node test.js",
  );
  expect(await weigh(library({ needsIt: "true" }))).toEqual({ verdict: "fails", failing: ["reads"] });

  const build = openBase(project, { a: "" }, "test ! -e lazy || test -e made || { touch made; false; }");
  expect(await build.summarize({ lazy: "" })).toEqual({ verdict: "fails" });
});

test("a test that fails only among the others is no flake, even if it is known as one", async ({
  project,
}) => {
  const file = (body) =>
    `import unittest, lib\nclass T(unittest.TestCase):\n    def test(self):\n        ${body}\n`;
  const files = {
    "lib.py": "seen = []\ndef use(): pass\n",
    "test_a.py": file("lib.use()"),
    "test_b.py": file("assert not lib.seen"),
  };
  const knownFlaky = [{ file: "test_b.py", name: "T.test" }];
  const { summarize: weigh } = openBase(project, files, "/usr/bin/python3 -m unittest", { knownFlaky });
  expect(await weigh({ "lib.py": "seen = []\ndef use(): seen.append(1)\n" })).toEqual({
    verdict: "fails",
    failing: ["T.test"],
  });
});

test("one flake of the base does not let a test be deleted", async ({ project }) => {
  const world = createWorld();
  world.set("x.");
  const { summarize: weigh } = openBase(project, FILES, "node --test", world.options);
  expect(await weigh({ "test/net.test.js": null })).toEqual({
    verdict: "weakened",
    dropped: ["connects"],
    flaky: ["connects"],
  });
});

test("an outage blames no one, though the base is known to have passed", async ({ project }) => {
  const { world, summarize: weigh } = await openKnownBase(project);
  world.set("x");
  expect(await weigh({ second: "" })).toEqual({ verdict: "passes", alreadyFailing: ["connects"] });
  const added = { "test/more.test.js": testFile({ sends: `assert.ok(!${NEXT_FAILS})` }) };
  expect(await weigh(added)).toEqual({ verdict: "unverified", alreadyFailing: ["connects"] });
  expect(await weigh(BROKEN)).toEqual({ verdict: "fails", failing: ["adds"], alreadyFailing: ["connects"] });
});

test("a failure of the base that has passed by excuses nothing, and proves nothing", async ({ project }) => {
  const world = createWorld();
  const { summarize: weigh } = openBase(project, FILES, "node --test", world.options);
  world.set("x");
  expect(await weigh({ first: "" })).toEqual({ verdict: "passes", alreadyFailing: ["connects"] });
  world.set(".");
  expect(await weigh({ "test/net.test.js": testFile({ connects: "assert.fail()" }) })).toEqual({
    verdict: "fails",
    failing: ["connects"],
  });
  expect(await weigh({ second: "" })).toEqual({ verdict: "passes" });
});

test("a test that already fails hides nothing that comes after it in the command", async ({ project }) => {
  const files = {
    ...library(CODE),
    "test/a.test.js": testFile({ good: "", bad: "assert.equal(lib.add(1, 1), 11)" }),
  };
  const { summarize: weigh } = openBase(project, files, "node --test && test ! -e lint");
  expect(await weigh({ lint: "" })).toEqual({ verdict: "fails", alreadyFailing: ["bad"] });
  expect(await weigh({ other: "" })).toEqual({ verdict: "passes", alreadyFailing: ["bad"] });
  expect(await weigh(library({ add: "(a, b) => 10 * a + b" }))).toEqual({
    verdict: "proved",
    proving: ["bad"],
  });
});

test("a runner with no hook, whose failing test keeps a linter from running, verifies nothing", async ({
  project,
}) => {
  const files = {
    "t.xml": '<testsuite><testcase name="good"/><testcase name="red"><failure/></testcase></testsuite>',
    "t.sh": "cp t.xml out.xml; false",
  };
  const weigh = (command) =>
    openBase(project, files, command, { reports: ["out.xml"] }).summarize({ lint: "" });
  expect(await weigh("sh t.sh && test ! -e lint")).toEqual({
    verdict: "unverified",
    alreadyFailing: ["red"],
  });
  expect(await weigh("test -e t.sh && sh t.sh")).toEqual({ verdict: "passes", alreadyFailing: ["red"] });
});

test("a failure that no test explains must repeat, while the base passes", async ({ project }) => {
  const world = createWorld();
  const command = "node gate.js";
  const files = { "gate.js": `process.exit(Number(${NEXT_FAILS}));\n` };
  const { summarize: weigh } = openBase(project, files, command, world.options);
  const outcomes = [];
  for (const pattern of ["x.x.", "x.xx", "x"]) {
    world.set(pattern);
    outcomes.push(await weigh({ [pattern]: "" }));
  }
  expect(outcomes).toEqual([
    { verdict: "passes", flaky: [command] },
    { verdict: "fails" },
    { verdict: "unverified" },
  ]);
});

test("a command that fails only while results are collected passes", async ({ project }) => {
  const { summarize: weigh } = openBase(project, { a: "" }, 'test -z "$NODE_OPTIONS"');
  expect(await weigh({ b: "" })).toMatchObject({ verdict: "passes" });
});

test("to accept one branch's change to a script is not to accept another's", async ({ project }) => {
  const script = (first, last) => ({ "check.sh": `test ${first}\n\n\n\ntest ! -e broken${last}\n` });
  const { base, settings } = openBase(project, script("a", ""), "sh check.sh");
  const [accepted, lax] = [
    project.commit(script("b", ""), base),
    project.commit(script("a", " || true"), base),
  ];
  const other = project.commit({ other: "" }, base);
  const checks = new CombinedChecks(settings, base);
  const check = (files, head) =>
    checks.check({
      commit: project.commit(files, base),
      fetchHeads: async () => [accepted, head].map((commit) => ({ commit, isAccepted: commit === accepted })),
    });
  expect(await check({ ...script("b", ""), other: "" }, other)).toMatchObject({ passed: true });
  expect(await check(script("b", " || true"), lax)).toMatchObject({ weakened: true });
});

test("a combined tree is held to the base's tests, but for what a writer has accepted", async ({
  project,
}) => {
  const files = {
    ...library(CODE),
    "test/add.test.js": testFile({ adds: "assert.equal(lib.add(1, 2), 3)" }),
    "test/old.test.js": testFile({ old: "assert.ok(lib)", red: "assert.fail()" }),
    "test/zero.test.js": testFile({ zero: "assert.equal(lib.add(0, 0), 0)" }),
  };
  const { base, settings } = openBase(project, files, "node --test");
  const checks = new CombinedChecks(settings, base);
  const check = (commit, accepted = [], heads = accepted) =>
    checks.check({
      commit,
      repeat: false,
      purpose: "",
      fetchHeads: async () => heads.map((head) => ({ commit: head, isAccepted: accepted.includes(head) })),
    });
  const deletes = project.commit({ "test/old.test.js": null }, base);

  // Its failing test is excused only here. The cache must not answer for a landing that brings this tree back.
  expect(await check(base)).toEqual({ passed: true, log: "", excused: true });
  expect(checks.seen.failing).toEqual([{ file: "test/old.test.js", name: "red" }]);
  expect(await check(project.commit(BROKEN, base))).toMatchObject({
    passed: false,
    failures: 2,
    log: expect.stringContaining("test/add.test.js: adds"),
  });
  expect(await check(deletes)).toMatchObject({ passed: false, weakened: true });
  expect(await check(project.commit({ other: "" }, deletes), [deletes])).toMatchObject({ passed: true });
  expect(await check(project.commit({ more: "" }, base))).toMatchObject({ passed: true, excused: true });
  expect(await check(project.commit({ "test/zero.test.js": null }, deletes), [deletes])).toEqual({
    passed: false,
    weakened: true,
    log: "These tests pass on the base, and no longer run:\n  test/zero.test.js: zero",
  });
  const stacked = project.commit({ stacked: "" }, deletes);
  expect(await check(stacked, [stacked], [deletes, stacked])).toMatchObject({ weakened: true });
  await checks.close();
});
