import { describe, expect } from "vitest";
import { CombinedChecks } from "../../src/checks/combined.ts";
import { weighChange } from "../../src/checks/evidence.ts";
import { passesTests } from "../../src/checks/definition/passes-tests.ts";
import { formatEvidence } from "../../src/checks/summary.ts";
import { findMissingProgram, formatHeadline, getVerdictKind } from "../../src/checks/verdict.ts";
import { test } from "./projects.js";

const LINT = "! grep -q var code.txt";
const TESTS = "sh test.sh";
const FILES = { "code.txt": "one\n", "test.sh": "grep -q one code.txt\n" };

const fromCi = (project, verify, options) => ({ ...project.settings(verify, options), fromCi: verify });
const getResults = ({ steps }) => steps.map(({ command, result }) => [command, result]);

describe("a check from a workflow that cannot run on the base", () => {
  test("is left to CI, once for each base, while the others still judge", async ({ project }) => {
    const base = project.commit(FILES);
    const log = [];
    const known = { step: "Deploy", reason: "it needs a secret" };
    const settings = { ...fromCi(project, [LINT, "no-such-tool e2e", TESTS], { log }), leftToCi: [known] };

    const good = await weighChange(settings, base, project.commit({ "code.txt": "one two\n" }, base));
    expect(getVerdictKind(good)).toBe("passes");
    expect(getResults(good)).toEqual([
      [LINT, "passed"],
      [TESTS, "passed"],
    ]);
    expect(good.leftToCi).toEqual([
      { step: "no-such-tool e2e", reason: "it needs no-such-tool, which is not here" },
      known,
    ]);
    expect(formatEvidence(good)).toContain("Left to CI, and not checked here: `no-such-tool e2e` (it needs");

    log.length = 0;
    await weighChange(settings, base, project.commit({ "code.txt": "one three\n" }, base));
    expect(log).toEqual(["the change"]);

    const bad = project.commit({ "code.txt": "var one\n" }, base);
    expect(getResults(await weighChange(settings, base, bad))[0]).toEqual([LINT, "failed"]);

    const checks = new CombinedChecks(settings, base);
    const check = (commit) => checks.check({ commit, purpose: "", fetchHeads: async () => [] });
    expect([
      (await check(base)).passed,
      (await check(good.commit)).passed,
      (await check(bad)).passed,
    ]).toEqual([true, true, false]);
    await checks.close();
  });

  test("is not left when a change breaks it, or when the config names it", async ({ project }) => {
    const base = project.commit({ ...FILES, "e2e.sh": "true\n" });
    const broken = project.commit({ "e2e.sh": "no-such-tool\n" }, base);
    const verify = [TESTS, "sh e2e.sh"];
    expect(getVerdictKind(await weighChange(fromCi(project, verify), base, broken))).toBe("fails");

    const change = project.commit({ "code.txt": "one two\n" }, broken);
    const named = await weighChange(project.settings(verify), broken, change);
    expect([getVerdictKind(named), named.leftToCi]).toEqual(["unverified", undefined]);
    expect(formatHeadline(named)).toBe("The checks cannot run here");
    expect(formatEvidence(named)).toContain("a program is missing**: `no-such-tool`");
  });

  test("is not left when it is the tests, so a linter alone gives no green", async ({ project }) => {
    const base = project.commit({ ...FILES, "ci.sh": "exit 3\n" });
    const settings = fromCi(project, [LINT, "test -f code.txt", "sh ci.sh"]);
    const verdict = await weighChange(settings, base, project.commit({ "code.txt": "two\n" }, base));
    expect([getVerdictKind(verdict), verdict.leftToCi]).toEqual(["unverified", undefined]);
  });

  test("is not left for a change that builds on a commit of its own choice", async ({ project }) => {
    const source = project.commit(FILES);
    const below = project.commit({ "code.txt": "var one\n" }, source);
    const settings = { ...fromCi(project, [LINT, "no-such-tool e2e", TESTS]), source };
    const verdict = await weighChange(
      settings,
      below,
      project.commit({ "code.txt": "var one var\n" }, below),
    );
    expect(getVerdictKind(verdict)).toBe("unverified");
    expect(verdict.leftToCi.map(({ step }) => step)).toEqual(["no-such-tool e2e"]);
    // Such an entry would pass for a base with no tests.
    expect(await settings.cache.get(await project.mirror.tree(below))).toBeUndefined();
  });

  test("takes with it the checks that need its output", async ({ project }) => {
    const base = project.commit(FILES);
    const verify = ["touch built && false", "cat built", TESTS];
    const change = project.commit({ "code.txt": "one two\n" }, base);
    const verdict = await weighChange(fromCi(project, verify), base, change);
    expect(getResults(verdict)).toEqual([[TESTS, "passed"]]);
    expect(verdict.leftToCi.map(({ step }) => step)).toEqual(["cat built", "touch built && false"]);
  });
});

test("a change to a workflow that the checks come from changes the checks", async ({ project }) => {
  const workflow = (...commands) =>
    `on: pull_request\njobs:\n  ci:\n    runs-on: ubuntu-latest\n    steps:\n${commands.map((run) => `      - run: "${run}"\n`).join("")}`;
  const path = ".github/workflows/ci.yml";
  const base = project.commit({ ...FILES, [path]: workflow(LINT, TESTS) });
  const change = project.commit({ [path]: workflow(TESTS) }, base);
  const { evidence } = await weighChange(fromCi(project, [LINT, TESTS]), base, change);
  expect(evidence.checksChanged).toEqual([path]);
});

test.for([
  ["sh test.sh", true],
  ["cd api && FOO=1 pnpm --filter web run test:unit", true],
  ["npm run lint\nnpx ava", true],
  ["./gradlew build", true],
  ["make -j4 check", true],
  ["uv run ruff check src tests", false],
  ["npx prettier --check test", false],
  ['test -z "$(gofmt -l .)"', false],
  ["cd tests && npm run build:tests", false],
  ["npm run test:types", false],
  ["cd test/app && npm install", false],
  ["cd tests && pnpm install --frozen-lockfile", false],
  ["uv sync --group test", false],
])("with no known runner, whether %j has passed tests", ([command, expected]) => {
  expect(passesTests(command, { passed: true, runners: [], tests: new Map() })).toBe(expected);
});

test("a test that two commands run is named and counted once", async ({ project }) => {
  const testOf = (name) => `require("node:test")("${name}", () => require("./code.js").${name}());\n`;
  const base = project.commit({ "code.js": "exports.one = () => {};", "one.test.js": testOf("one") });
  const change = project.commit({ "code.js": "exports.two = () => {};", "two.test.js": testOf("two") }, base);
  const { evidence } = await weighChange(project.settings(["node --test", "X=1 node --test"]), base, change);
  const names = [evidence.proving, evidence.failing].map((list) => list.map(({ name }) => name));
  expect([evidence.total, names]).toEqual([2, [["two"], ["one"]]]);
});

test.for([
  ["sh: 1: bun: not found\n", "bun"],
  ["/bin/sh: line 1: bun: command not found\n", "bun"],
  ["./ci.sh: line 4: mvn: command not found\n", "mvn"],
  ["/usr/bin/env: ‘deno’: No such file or directory\n", "deno"],
  ["make: clang: No such file or directory\nmake: *** [Makefile:2: all] Error 127\n", "clang"],
  ["cat: built: No such file or directory\n", undefined],
  ["./ci.sh: line 4: input.txt: No such file or directory\n", undefined],
  ["Error: user: not found\n", undefined],
])("the missing program of %j", ([log, program]) => {
  expect(findMissingProgram(log)).toBe(program);
});
