import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { test } from "../projects.js";
import { findTest, summarize, withoutTimes } from "../runners/native.js";
import { openBase } from "../suites.js";
import { CONDA } from "./toolchains.js";

const MODULE = { "go.mod": "module example.com/shop\n\ngo 1.21\n" };
const goFile = (name, body, imports = "") => `package ${name}\nimport ("testing"${imports})\n${body}`;

const cache = mkdtempSync(join(tmpdir(), "coppice-go-"));
afterAll(() => rmSync(cache, { recursive: true }));

/** Each checkout has its own home, where Go would compile its standard library again. */
function shareCache(checkout) {
  const GOCACHE = { source: cache, target: "/cache", writable: true };
  const { run } = checkout;
  return Object.assign(checkout, { run: (command, mounts) => run(command, { ...mounts, GOCACHE }) });
}

async function checkOut(project, files) {
  const open = project.open;
  project.open = async (commit) => shareCache(await open(commit, { mounts: [CONDA] }));
  return files && project.checkOut({ ...MODULE, ...files });
}

const SUITE = {
  "sum/sum_test.go": goFile(
    "sum",
    `func TestTable(t *testing.T) {
  t.Run("small", func(t *testing.T) {})
  t.Run("large/odd", func(t *testing.T) { t.Error("got 3") })
}
func TestParent(t *testing.T) { t.Run("child", func(t *testing.T) {}); t.Error("after") }
func TestSkipped(t *testing.T) { t.Skip("later") }
`,
  ),
  "sum/env_test.go": goFile(
    "sum_test",
    `func TestEnvironment(t *testing.T) {
  t.Log("quiet")
  if regexp.MustCompile("COPPICE_|/hooks").MatchString(strings.Join(os.Environ(), " ")) { t.Fail() }
}
`,
    '; "os"; "regexp"; "strings"',
  ),
  "tax/tax_test.go": goFile("tax", 'func TestRate(t *testing.T) { print("no line break") }\n'),
};
const RESULTS = [
  "sum/env_test.go TestEnvironment passed",
  "sum/sum_test.go TestParent failed",
  "sum/sum_test.go TestParent/child passed",
  "sum/sum_test.go TestSkipped skipped",
  "sum/sum_test.go TestTable/large/odd failed",
  "sum/sum_test.go TestTable/small passed",
  "tax/tax_test.go TestRate passed",
];

// The first run compiles much of the standard library.
test(
  "go test reports each test, and ends and prints as it does without the hook",
  { timeout: 600_000 },
  async ({ project }) => {
    const { collect, run } = await checkOut(project, SUITE);
    for (const command of ["go vet ./... && go test -count=1 ./...", "go test -count 1 -v -cover ./..."]) {
      const result = await collect(command);
      expect(result).toMatchObject({ ending: "exit code 1", runners: ["go"] });
      expect(summarize(result)).toEqual(RESULTS);
      expect(findTest(result, "TestTable/large/odd")).toMatchObject({
        line: 3,
        message: "sum_test.go:5: got 3",
      });
      const lines = (each) =>
        withoutTimes(each)
          .replaceAll(/^=== NAME.*\n/gm, "")
          .split("\n")
          .toSorted();
      expect(lines(result)).toEqual(lines(await run(command)));
    }
    const cached = await collect("go -C tax test . >/dev/null && cd tax && go test -json .");
    expect(JSON.parse(cached.log.trim().split("\n").at(-2)).Output).toContain("(cached)");
    expect(summarize(cached)).toEqual(Array(2).fill("tax/tax_test.go TestRate passed"));
    expect(await collect("go env GOFLAGS && go test -list . ./tax")).toMatchObject({
      passed: true,
      runners: [],
    });
  },
);

test("go test keeps going past failed tests and builds, but a crash keeps its exit code", async ({
  project,
}) => {
  const { collect } = await checkOut(project, {
    ...SUITE,
    "broken/a_test.go": goFile("broken", "func TestA(t *testing.T) { missing() }\n"),
    "broken/b_test.go": goFile("broken", "func TestB(t *testing.T) {}\n"),
    "nested/go.mod": "module nested\n",
    "nested/a_test.go": goFile(
      "nested",
      'func TestFirst(t *testing.T) {}\nfunc TestPanic(t *testing.T) { panic("boom") }\nfunc TestLast(t *testing.T) {}\n',
    ),
  });
  const result = await collect("go test -failfast ./... && cd nested && go test", { keepGoing: true });
  expect(result.ending).toBe("exit code 1");
  expect(summarize(result)).toEqual([
    "broken/a_test.go (file) failed",
    "broken/b_test.go (file) failed",
    "nested/a_test.go TestFirst passed",
    "nested/a_test.go TestPanic failed",
    ...RESULTS,
  ]);
  expect(findTest(result, "").message).toContain("undefined: missing");
  expect(findTest(result, "TestPanic").message).toContain("panic: boom");
});

test("go test runs only the tests that are asked for, and that the command would run", async ({
  project,
}) => {
  const { collect } = await checkOut(project, SUITE);
  const only = [
    { file: "sum/sum_test.go", name: "TestSkipped" },
    { file: "sum/env_test.go", name: "" },
  ];
  const result = await collect("go test ./... && go test ./tax && go test ./... -run 'Table|Skip'", { only });
  expect(result.passed).toBe(true);
  expect(result.log).not.toContain("tax");
  expect(summarize(result)).toEqual([RESULTS[0], RESULTS[3], RESULTS[3]]);
});

test("with Go, a fix with a new test is proved, and a skipped test is dropped", async ({ project }) => {
  await checkOut(project);
  const tests = goFile(
    "shop",
    "func TestZero(t *testing.T) { if Double(0) != 0 { t.Fail() } }\nfunc TestOther(t *testing.T) {}\n",
  );
  const code = "package shop\nfunc Double(n int) int { return n }\n";
  const base = openBase(project, { ...MODULE, "calc.go": code, "calc_test.go": tests }, "go test ./...");
  const fix = {
    "calc.go": code.replace("return n", "return 2 * n"),
    "calc_test.go": `${tests}func TestTwo(t *testing.T) { if Double(2) != 4 { t.Fail() } }\n`,
  };
  expect(await base.summarize(fix)).toEqual({ verdict: "proved", proving: ["TestTwo"] });
  const skip = { "calc_test.go": tests.replace("{ if", "{ t.Skip(); if") };
  expect(await base.summarize(skip)).toEqual({ verdict: "weakened", dropped: ["TestZero"] });
  const addition = {
    "calc.go": `${code}func Half(n int) int { return n / 2 }\n`,
    "calc_test.go": `${tests}func TestHalf(t *testing.T) { if Half(2) != 1 { t.Fail() } }\n`,
  };
  expect(await base.summarize(addition)).toEqual({ verdict: "proved", proving: ["TestHalf"] });
});
