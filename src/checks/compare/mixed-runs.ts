import type { Comparison } from "./comparison.ts";
import type { CheckSettings } from "../contract.ts";
import { isRust, listGrownManifests, mixTrees } from "./mixed-tree.ts";
import { listTests, type Result, type Status } from "../results.ts";
import { findConcernedTests, isSetup, listPaths, recogniseTestFiles } from "./test-files.ts";
import { Tree, withTree } from "../tree.ts";

/** By the ids of tests. */
export type Statuses = Map<string, Status>;

/** Runs tests on a commit, twice if they fail. `couldRun` is false after a failed `setup` or a timeout. */
export function runTestsOn(settings: CheckSettings, commit: string, purpose: string, tests: Result[]) {
  return withTree(new Tree(settings, commit, purpose), async (tree) => {
    const statuses: Statuses = new Map();
    let couldRun = tests.length === 0 || !(await tree.prepare());
    for (const step of settings.verify.keys()) {
      const ofStep = tests.filter((test) => test.step === step);
      const found = await tree.runUntilPassed(step, ofStep, 2);
      for (const [id, status] of found.statuses) statuses.set(id, status);
      if (found.last?.cutShort) couldRun = false;
    }
    return { statuses, couldRun };
  });
}

/** Runs the change's tests on the base's code, or the base's tests on the new code. Only those that it concerns are run. */
export async function runMixed(
  comparison: Comparison,
  whose: "change" | "base",
  added: Result[] = [],
): Promise<{ statuses: Statuses; couldRun: boolean }> {
  const { settings, base, commit, changes, runs, onBase } = comparison;
  const { mirror } = settings;
  const oldPaths = changes.flatMap(({ path, from = path, status }) =>
    status === "added" && !isSetup(path) ? [] : from,
  );
  const newPaths = changes.flatMap(({ path, status }) => (status === "deleted" ? [] : path));
  const { code, tests, own, paths, purpose } =
    whose === "change"
      ? {
          code: base.commit,
          tests: commit,
          own: runs,
          paths: newPaths,
          purpose: "the change's tests on the base's code",
        }
      : {
          code: commit,
          tests: base.commit,
          own: onBase,
          paths: oldPaths,
          purpose: "the base's tests on the new code",
        };
  const isTest = recogniseTestFiles([...runs, ...onBase]);
  // A new test may need a new library, and must not seem to prove the change for the lack of it.
  const manifests =
    whose === "change" && paths.some(isTest)
      ? await listGrownManifests(mirror, base.commit, commit, changes)
      : [];
  const goesWithTests = (path: string) => isTest(path) || manifests.includes(path);
  const mixed = await mixTrees(mirror, { code, tests, paths: listPaths(changes), isTest: goesWithTests });
  const passing = listTests(own, "passed");
  // A change to the code alone, or to the tests alone, needs no more runs.
  if (mixed === code) return { statuses: new Map(), couldRun: true };
  if (mixed === tests)
    return { statuses: new Map(passing.map(({ id, status }) => [id, status])), couldRun: true };

  const inline = passing.filter(({ file, inline }) => inline && isRust(file) && paths.includes(file));
  const isOld = (path: string) => oldPaths.includes(path);
  const concerned = await findConcernedTests(
    { mirror, commit: tests, runs: own },
    paths.filter(isTest),
    isOld,
  );
  return runTestsOn(settings, mixed, purpose, [...new Set([...concerned, ...inline, ...added])]);
}
