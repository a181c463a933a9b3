import type { StoredRuns, TestResult, TestRun } from "./contract.ts";
import type { Test } from "./verdict.ts";

/** A test's result in one of the `verify` commands. `id` is the same on every tree that has the test. */
export interface Result extends TestResult {
  id: string;
  step: number;
}

/** One run of one of the `verify` commands, with its results by id. */
export interface Run extends Omit<TestRun, "tests"> {
  tests: Map<string, Result>;
  seconds: number;
  keepGoing?: boolean;
  /** It ran with no hooks, so it has no results. */
  plain?: boolean;
}

const toId = (step: number, { file, name }: Test, count = 0) => [step, file, name, count].join("\0");

/** Tests with one name in one file are told apart by their order. A file fails only once. */
export function indexResults(step: number, results: TestResult[]): Run["tests"] {
  const tests: Run["tests"] = new Map();
  const counts = new Map<string, number>();
  for (const result of results) {
    const count = result.name === "" ? 0 : (counts.get(toId(step, result)) ?? 0);
    counts.set(toId(step, result), count + 1);
    const id = toId(step, result, count);
    tests.set(id, { ...result, id, step });
  }
  return tests;
}

export const toStored = (runs: Run[]): StoredRuns =>
  runs.map(({ runners, tests }) => ({
    runners,
    tests: [...tests.values()].map(({ file, name, status, line, inline }) => ({
      file,
      name,
      status,
      line,
      inline,
    })),
  }));

export const fromStored = (stored: StoredRuns): Run[] =>
  stored.map(({ runners, tests }, step) => ({
    passed: true,
    ending: "",
    cutShort: false,
    log: "",
    seconds: 0,
    runners,
    tests: indexResults(step, tests),
  }));

export const toTest = ({ name, file }: Test): Test => ({ name: name || file, file });

/** Two commands may run the same test, as `test` and `coverage` do. It is named and counted once. */
export const listDistinct = (results: Result[]) => [
  ...new Map(results.map((test) => [test.id.slice(test.id.indexOf("\0")), test])).values(),
];

export const toTests = (results: Result[]) => listDistinct(results).map(toTest);

export const listTests = (runs: Run[], status: TestResult["status"]) =>
  runs.flatMap(({ tests }) => [...tests.values()].filter((test) => test.status === status));

export const countDistinct = (runs: Run[]) =>
  listDistinct([...listTests(runs, "passed"), ...listTests(runs, "failed")]).length;

/** Whether it failed for a reason other than its failed tests. JUnit's writers have no hook to set their exit code. */
export function failsOutsideTests(run: Run): boolean {
  if (run.passed) return false;
  if (run.cutShort || listTests([run], "failed").length === 0) return true;
  return run.keepGoing === true && !run.runners.includes("junit");
}

/** `unloaded`: its file failed, or the command did, before the test could run. */
export type Status = TestResult["status"] | "unloaded" | "absent";

/** Returns a function that tells what the run says of a test of the same step. */
export function readStatuses(run: Run): (test: Result) => Status {
  const files = new Set([...run.tests.values()].map(({ file }) => file));
  const isBroken = failsOutsideTests(run);
  return ({ id, step, file, name }) => {
    const found = run.tests.get(id);
    if (found) return found.status;
    if (name === "" && files.has(file)) return "passed";
    return (isBroken && !files.has(file)) || run.tests.has(toId(step, { file, name: "" }))
      ? "unloaded"
      : "absent";
  };
}

/** The same for a run of each step. */
export function readAllStatuses(runs: Run[]): (test: Result) => Status {
  const readers = runs.map(readStatuses);
  return (test) => readers[test.step]?.(test) ?? "absent";
}

/** The later of two runs on one tree, in which a test counts as passed if it passed in either. */
export function mergeRuns(earlier: Run, later: Run): Run {
  const [before, after] = [readStatuses(earlier), readStatuses(later)];
  const tests = new Map(later.tests);
  for (const test of [...later.tests.values(), ...earlier.tests.values()]) {
    const passed = before(test) === "passed" || after(test) === "passed";
    if (passed && test.name === "") tests.delete(test.id);
    else if (passed) tests.set(test.id, { ...test, status: "passed" });
  }
  return { ...later, tests };
}

export const passesNoTest = (run: Run) => listTests([run], "passed").length === 0;

export const cannotRun = (run: Run) =>
  failsOutsideTests(run) || (passesNoTest(run) && listTests([run], "failed").length > 0);
