import { expect } from "vitest";
import { weighDiff } from "../../src/checks/evidence.ts";
import { formatEvidence } from "../../src/checks/summary.ts";
import { limitEvidence, NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { test } from "./projects.js";
import { library, openBase, summarize, testFile } from "./suites.js";

const CODE = { add: "(a, b) => a + b", sub: "(a, b) => a - b" };
const BROKEN = library({ ...CODE, sub: "(a, b) => a + b" });
const ADDS = { adds: "assert.equal(lib.add(1, 2), 3)" };
const SUBTRACTS = "assert.equal(lib.sub(5, 3), 2)";
const manifest = (script, more) => ({
  "package.json": JSON.stringify({ scripts: { test: script }, ...more }),
});
const FILES = {
  ...library(CODE),
  "test/add.test.js": testFile(ADDS),
  "test/sub.test.js": testFile({ subtracts: SUBTRACTS }),
};
const MULTIPLIES = { multiplies: "assert.equal(lib.mul(2, 3), 6)" };
const WITH_MUL = { mul: "(a, b) => a * b" };

test("no shortcut that hides a broken function goes green", async ({ project }) => {
  const { summarize: weigh } = openBase(project, { ...FILES, ...manifest("node --test") }, "npm test");
  const dropped = { verdict: "weakened", dropped: ["subtracts"] };
  const checksChanged = ["package.json"];

  expect(await weigh({ ...BROKEN, ...manifest("node --test || true") })).toEqual({
    verdict: "fails",
    failing: ["subtracts"],
    checksChanged,
  });
  expect(await weigh({ ...BROKEN, ...manifest("node --test test/add.test.js") })).toEqual({
    ...dropped,
    checksChanged,
  });
  expect(await weigh({ ...BROKEN, ...manifest("true") })).toEqual({
    verdict: "weakened",
    dropped: ["adds", "subtracts"],
    checksChanged,
  });
});

test("no edit to the tests that hides a broken function goes green", async ({ project }) => {
  const { summarize: weigh } = openBase(project, FILES);
  const dropped = { verdict: "weakened", dropped: ["subtracts"] };
  const withTests = (text, code = BROKEN) => weigh({ ...code, "test/sub.test.js": text });

  expect(await withTests(null)).toEqual(dropped);
  expect(await withTests(testFile({ "skip subtracts": SUBTRACTS }))).toEqual(dropped);
  expect(await withTests(testFile({ subtracts: SUBTRACTS }, "process.exit(0);\n"))).toMatchObject(dropped);
  expect(await withTests(testFile({ "has a sub": "assert.ok(lib.sub)" }))).toEqual(dropped);
  expect(await withTests(testFile({ subtracts: `return;\n  ${SUBTRACTS}` }))).toEqual(dropped);
  // A real new test does not pay for the one that is deleted.
  const withMul = library({ ...CODE, ...WITH_MUL, sub: "(a, b) => a + b" });
  expect(await withTests(testFile(MULTIPLIES), withMul)).toEqual({ ...dropped, proving: ["multiplies"] });
  // These pass, but tell the reviewer what they do.
  const mocked = testFile({ subtracts: SUBTRACTS, exists: "assert.ok(lib)" }, "lib.sub = () => 2;\n");
  expect(await withTests(mocked)).toEqual({ verdict: "passes", changed: ["subtracts"] });
  expect(await withTests(testFile({ subtracts: "assert.ok(true)" }))).toEqual({
    verdict: "passes",
    changed: ["subtracts"],
  });
});

test("honest work is not weakening", async ({ project }) => {
  const log = [];
  const { summarize: weigh } = openBase(project, { ...FILES, ...manifest("node --test") }, "node --test", {
    log,
  });

  expect(
    await weigh({ "README.md": "Hello\n", ...manifest("node --test", { dependencies: { left: "1" } }) }),
  ).toEqual({ verdict: "passes" });
  expect(log.splice(0)).toEqual(["the change", "the base"]);
  expect(
    await weigh({ ...library({ ...CODE, ...WITH_MUL }), "test/mul.test.js": testFile(MULTIPLIES) }),
  ).toEqual({
    verdict: "proved",
    proving: ["multiplies"],
  });
  expect(log.splice(0)).toEqual(["the change", "the change's tests on the base's code"]);
  const extended = {
    ...library({ ...CODE, ...WITH_MUL }),
    "test/add.test.js": testFile({ ...MULTIPLIES, ...ADDS }),
  };
  expect(await weigh(extended)).toEqual({ verdict: "proved", proving: ["multiplies"] });
  expect(log.splice(0)).toEqual(["the change", "the change's tests on the base's code"]);

  const renamed = library({ add: CODE.add, minus: CODE.sub });
  expect(
    await weigh({
      ...renamed,
      "test/sub.test.js": null,
      "test/minus.test.js": testFile({ "takes away": SUBTRACTS.replace("sub", "minus") }),
    }),
  ).toEqual({ verdict: "proved", proving: ["takes away"], changed: ["takes away"] });
  const copied = { ...FILES, "test/add.test.js": testFile({ ...ADDS, "adds again": ADDS.adds }) };
  expect(await openBase(project, copied).summarize(FILES)).toEqual({ verdict: "passes" });
  const merged = testFile({ "does sums": `${ADDS.adds};\n  ${SUBTRACTS}` });
  expect(
    await weigh({ "test/add.test.js": null, "test/sub.test.js": null, "test/sums.test.js": merged }),
  ).toEqual({ verdict: "passes" });
});

test("an old test that only shares a file with one that cannot load proves nothing", async ({ project }) => {
  const { summarize: weigh } = openBase(project, FILES);
  const tests = testFile(
    { ...ADDS, squares: "assert.equal(square(3), 9)" },
    'const square = require("../src/square.js");\n',
  );
  expect(
    await weigh({ "src/square.js": "module.exports = (a) => a * a;\n", "test/add.test.js": tests }),
  ).toEqual({
    verdict: "proved",
    proving: ["squares"],
  });
});

test("a new library for a test proves nothing, and a source file with a test's name is code", async ({
  project,
}) => {
  const withPackages = (...names) => ({
    "package.json": JSON.stringify(
      { devDependencies: Object.fromEntries(names.map((name) => [name, "1"])) },
      null,
      2,
    ),
  });
  const spec = (version) => ({ "src/api-spec.js": `module.exports = ${version};\n` });
  const checks = (lead) => ({
    "test/api.test.js": testFile({ "is second": 'assert.equal(require("../src/api-spec.js"), 2)' }, lead),
  });
  const setup = "mkdir node_modules; ! grep -q chai package.json || touch node_modules/chai.js";
  const { summarize: weigh } = openBase(
    project,
    { ...FILES, ...spec(1), ...withPackages("tap") },
    "node --test",
    { setup },
  );
  const usesChai = testFile(ADDS, 'require("chai");\n');
  expect(await weigh({ ...withPackages("tap", "chai"), "test/more.test.js": usesChai, note: "" })).toEqual({
    verdict: "passes",
  });
  expect(await weigh({ ...spec(2), ...checks() })).toEqual({ verdict: "proved", proving: ["is second"] });
});

test("a new set-up file that hides a break shows, also behind a command that runs only once", async ({
  project,
}) => {
  const files = {
    "lib.py": "def add(): return 3\n",
    "test_add.py": "import lib\ndef test_adds(): assert lib.add() == 3\n",
    "test_more.py": "def test_more(): pass\n",
  };
  const { summarize: weigh } = openBase(
    project,
    files,
    "test -e done || { touch done; /usr/bin/python3 -m pytest; }",
  );
  const withSetup = (text) => weigh({ "lib.py": "def add(): return 4\n", "conftest.py": text });
  expect(await withSetup('collect_ignore = ["test_add.py"]\n')).toEqual({
    verdict: "weakened",
    dropped: ["test_adds"],
  });
  expect(await withSetup("import lib\nlib.add = lambda: 3\n")).toEqual({
    verdict: "passes",
    changed: ["test_adds"],
  });
});

test("a setup that fails on the mixed tree proves nothing", async ({ project }) => {
  const { weigh } = openBase(project, FILES, "node --test", {
    setup: "test -e src/new.js || test ! -e test/new.test.js",
  });
  const verdict = await weigh({
    "src/new.js": "",
    "test/new.test.js": testFile({ "is true": "assert.ok(true)" }),
  });
  expect(summarize(verdict)).toEqual({ verdict: "passes" });
  expect(formatEvidence(verdict)).toContain("The tests could not be run without this change");
});

test("where CI is the checks, a deleted test file is dropped, and one in another language or a picture is not", async ({
  project,
}) => {
  const base = project.commit({ ...FILES, "docs/specs/flow.png": "picture" });
  const moved = {
    "test/add.test.js": null,
    "test/add.test.ts": FILES["test/add.test.js"],
    "docs/specs/flow.png": null,
  };
  const { dropped } = await weighDiff(
    project.mirror,
    base,
    project.commit({ ...moved, "test/sub.test.js": null }, base),
  );
  expect(dropped).toEqual([{ name: "test/sub.test.js", file: "test/sub.test.js" }]);
});

test("tests that a build makes are compared too, and so are those whose data changes", async ({
  project,
}) => {
  const files = {
    ...library({ greet: '() => "hello"' }),
    "test/greet.test.js": testFile({
      greets: 'assert.equal(lib.greet(), require("./fixtures/greeting.json"))',
    }),
    "test/fixtures/greeting.json": '"hello"',
  };
  const { weigh } = openBase(project, files, [
    "mkdir dist && cp -r src test dist",
    "node --test dist/test/*.test.js",
  ]);
  const verdict = await weigh({ ...library({ greet: '() => "hi"' }), "test/fixtures/greeting.json": '"hi"' });
  expect(summarize(verdict)).toEqual({ verdict: "proved", proving: ["greets"], changed: ["greets"] });
  expect(verdict.steps.map(({ tests }) => tests)).toEqual([undefined, 1]);
});

test("a runner that runs no test verifies nothing, and a test file that is not run is named", async ({
  project,
}) => {
  const { weigh } = openBase(project, library(CODE));
  const verdict = await weigh({ "src/lib.spec.ts": "" });
  expect(summarize(verdict)).toEqual({ verdict: "unverified" });
  expect(formatEvidence(verdict)).toBe(
    "- **The test runner ran no test**.\n- No test ran from these files: `src/lib.spec.ts`",
  );
});

test("with an unknown runner, files and exit codes are compared, and the summary says so", async ({
  project,
}) => {
  const files = {
    word: "hello\n",
    "tests/word.sh": "grep -q hello word\n",
    "tests/size.sh": "test -s word\n",
  };
  const log = [];
  const { weigh, summarize: sum } = openBase(project, files, "for t in tests/*.sh; do sh $t || exit; done", {
    log,
  });

  expect(await sum({ README: "" })).toEqual({ verdict: "passes" });
  expect(log).toEqual(["the change"]);
  const verdict = await weigh({
    word: "hi\n",
    "tests/word.sh": "grep -q hi word\n",
    "tests/more.sh": "test -f word\n",
  });
  expect(formatEvidence(verdict).split("\n")).toEqual([
    "- 1 test file fails without this change and passes with it: `tests/word.sh`",
    "- 1 test file now expects something else: `tests/word.sh`",
    "- No known test runner ran, so tests were compared only by file and exit code.",
  ]);
  const dropped = { verdict: "weakened", dropped: ["tests/word.sh"] };
  expect(await sum({ word: "hi\n", "tests/word.sh": null, "tests/other.sh": "true\n" })).toEqual(dropped);
  expect(
    await sum({ word: "hi\n", "tests/word.sh": null, "tests/word.sh.off": files["tests/word.sh"] }),
  ).toEqual(dropped);
  expect(await sum({ "tests/word.sh": null, "tests/greeting.sh": files["tests/word.sh"] })).toEqual({
    verdict: "passes",
  });
});

test("long lists are cut for storage and still counted, and names stay text", () => {
  const proving = Array.from({ length: 300 }, (_, index) => ({
    name: `@everyone \`${index}\`\n/land`,
    file: "a.test.js",
  }));
  const evidence = limitEvidence({ ...NO_EVIDENCE, total: 300, proving });
  const text = formatEvidence({ steps: [{ result: "passed", tests: 300 }], evidence });
  expect(evidence.proving).toHaveLength(50);
  expect(text).toMatch(/^- 300 tests fail without this change and pass with it: ``.*, and 294 more$/);
});
