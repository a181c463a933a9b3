import type { CheckSettings } from "./contract.ts";
import { indexResults, listTests, type Result, type Run } from "./results.ts";
import { Tree, withTree } from "./tree.ts";
import { type FailedTest, isSameTest } from "./verdict.ts";

/** The tests that fail beyond these are found by a later run of all tests. */
const MAX_TESTS = 20;

async function listPresent<One extends FailedTest>(
  { mirror }: CheckSettings,
  commit: string,
  tests: One[],
): Promise<One[]> {
  const files = new Set<string>();
  for (const file of new Set(tests.map(({ file }) => file)))
    if (file && (await mirror.read(commit, file)) !== undefined) files.add(file);
  return tests.filter(({ file }) => files.has(file));
}

const toFailedTest = ({ file, name, step }: Result): FailedTest => ({ file, name, step });

/** Those of a run's failed tests that can be run singly. A runner that only writes JUnit XML always runs them all. */
export async function listRunnable(settings: CheckSettings, commit: string, failing: Result[], runs: Run[]) {
  const known = failing.filter(({ step }) => !runs[step]?.runners.includes("junit"));
  const tests = await listPresent(settings, commit, known.slice(0, MAX_TESTS));
  return tests.length > 0 ? tests.map(toFailedTest) : undefined;
}

interface SinglyRequest {
  commit: string;
  purpose: string;
  only: FailedTest[];
  /** How many times in a row a test must fail. */
  attempts: number;
}

/** Runs some tests, and compares them with nothing. One that neither passes nor fails has not run. */
export async function runSingly(settings: CheckSettings, { commit, purpose, only, attempts }: SinglyRequest) {
  const present = await listPresent(settings, commit, only);
  const found = {
    passed: 0,
    failing: new Array<FailedTest>(),
    failures: attempts,
    runs: new Map<number, Run>(),
  };
  await withTree(new Tree(settings, commit, purpose), async (tree) => {
    for (const step of settings.verify.keys()) {
      const wanted = present.flatMap((test) =>
        test.step === step ? { ...test, status: "failed" as const } : [],
      );
      const tests = [...indexResults(step, wanted).values()];
      let { statuses, flaky, last } = await tree.runUntilPassed(step, tests, attempts);
      if (flaky.length > 0) {
        // That pass may be owed to the files that the first run left.
        await tree.close();
        ({ statuses, last } = await tree.runUntilPassed(step, tests, 1));
        found.failures = Math.min(found.failures, 2);
      }
      if (!last) continue;
      const failed = listTests([last], "failed");
      const failing = tests.filter((test) =>
        failed.some((one) => isSameTest(one, test) || (one.file === test.file && one.name === "")),
      );
      found.passed += tests.filter(({ id }) => statuses.get(id) === "passed").length;
      found.failing.push(...failing.map(toFailedTest));
      if (failing.length > 0) found.runs.set(step, last);
    }
  });
  return found;
}
