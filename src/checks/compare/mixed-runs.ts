import type { CheckSettings } from "../contract.ts";
import { listTests, type Result, type Status } from "../results.ts";
import { Tree, withTree } from "../tree.ts";
import type { Comparison } from "./comparison.ts";
import { isRust, listGrownManifests, mixTrees } from "./mixed-tree.ts";
import { findConcernedTests, isSetup, listPaths, recogniseTestFiles } from "./test-files.ts";
import { onlyAddsTests } from "./test-source.ts";

/** By the ids of tests. */
export type Statuses = Map<string, Status>;

/** Some tests, in a checkout that has the code of another commit. */
class MixedRun {
  readonly statuses: Statuses = new Map();
  /** False after a failed `setup` or a timeout. */
  couldRun = true;

  constructor(
    readonly tree: Tree,
    private readonly tests: Result[],
  ) {}

  async run(tests = this.tests): Promise<void> {
    if (tests.length > 0 && (await this.tree.prepare())) this.couldRun = false;
    for (const step of new Set(tests.map((test) => test.step).toSorted((one, other) => one - other))) {
      const ofStep = tests.filter((test) => test.step === step);
      const { statuses, last } = await this.tree.runUntilPassed(step, ofStep, 1);
      for (const [id, status] of statuses) this.statuses.set(id, status);
      if (last?.cutShort) this.couldRun = false;
    }
  }

  hasFailed = ({ id }: Result) => this.statuses.get(id) === "failed";

  /**
   * Runs again what has failed, to rule out a flake. A test that has failed in `other` too has failed twice, and
   * code that does not load or compile never will.
   */
  async repeatFailures(other?: MixedRun): Promise<void> {
    if (this.couldRun)
      await this.run(this.tests.filter((test) => this.hasFailed(test) && !other?.hasFailed(test)));
  }
}

/** Runs tests on a commit, twice if they fail. */
export function runTestsOn(settings: CheckSettings, commit: string, purpose: string, tests: Result[]) {
  return withTree(new Tree(settings, commit, purpose), async (tree) => {
    const mixed = new MixedRun(tree, tests);
    await mixed.run();
    await mixed.repeatFailures();
    return mixed.statuses;
  });
}

/** `paths` are the changed files among those of the commit that gives the tests. */
async function planRun(
  comparison: Comparison,
  whose: "change" | "base",
  paths: string[],
  added: Result[] = [],
) {
  const { settings, base, commit, changes, runs, onBase } = comparison;
  const { mirror } = settings;
  const [code, tests, own, purpose] =
    whose === "change"
      ? [base.commit, commit, runs, "the change's tests on the base's code"]
      : [commit, base.commit, onBase, "the base's tests on the new code"];
  const isTest = recogniseTestFiles([...runs, ...onBase]);
  // A new test may need a new library, and must not seem to prove the change for the lack of it.
  const manifests =
    whose === "change" && paths.some(isTest)
      ? await listGrownManifests(mirror, base.commit, commit, changes)
      : [];
  const mix = {
    code,
    tests,
    paths: listPaths(changes),
    isTest: (path: string) => isTest(path) || manifests.includes(path),
  };
  const mixed = paths.some((path) => isTest(path) || isRust(path)) ? await mixTrees(mirror, mix) : code;
  const tree = new Tree(settings, mixed, purpose);
  const passing = listTests(own, "passed");
  // A change to the code alone, or to the tests alone, needs no more runs.
  if (mixed === code || mixed === tests) {
    const none = new MixedRun(tree, []);
    for (const { id, status } of mixed === tests ? passing : []) none.statuses.set(id, status);
    return none;
  }
  const inline = passing.filter(({ file, inline }) => inline && isRust(file) && paths.includes(file));
  const isOld = (path: string) =>
    !changes.some((change) => change.path === path && change.status === "added");
  const concerned = await findConcernedTests(
    { mirror, commit: tests, runs: own },
    paths.filter(isTest),
    isOld,
  );
  return new MixedRun(tree, [...new Set([...concerned, ...inline, ...added])]);
}

/** The files in which the change may have altered what an old test does, by their old paths. */
async function listEditedPaths(
  { settings, base, commit, changes }: Comparison,
  added: Result[],
): Promise<string[]> {
  const paths = [];
  for (const { path, from = path, status } of changes) {
    const tests = status === "modified" ? added.filter(({ file }) => file === path) : [];
    const isNew =
      status === "added"
        ? !isSetup(path)
        : tests.length > 0 &&
          (await onlyAddsTests(settings.mirror, { base: base.commit, commit, path }, tests));
    if (!isNew) paths.push(from);
  }
  return paths;
}

/** Runs the change's tests on the base's code, and the base's tests on the new code. Only those that it concerns are run. */
export async function runMixed(comparison: Comparison, added: Result[]) {
  const newPaths = comparison.changes.flatMap(({ path, status }) => (status === "deleted" ? [] : path));
  const passing = added.filter(({ status }) => status === "passed");
  const newTests = await planRun(comparison, "change", newPaths, passing);
  const oldTests = await planRun(comparison, "base", await listEditedPaths(comparison, added));
  try {
    await newTests.run();
    await oldTests.run();
    await newTests.repeatFailures(oldTests);
    await oldTests.repeatFailures(newTests);
  } finally {
    await Promise.all([newTests.tree.close(), oldTests.tree.close()]);
  }
  return { withoutChange: newTests.statuses, asTheyWere: oldTests.statuses, couldRun: newTests.couldRun };
}
