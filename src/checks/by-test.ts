import type { Change } from "../worktrees/contract.ts";
import type { Base } from "./base.ts";
import type { CheckSettings } from "./contract.ts";
import { isRust, mixTrees } from "./mixed-tree.ts";
import {
  failsOtherwise,
  listTests,
  readStatuses,
  type Result,
  type Run,
  type Status,
  toTest,
} from "./results.ts";
import { findSuccessors } from "./successors.ts";
import { findConcernedTests, getStem, isNamedAsTest, listPaths, recogniseTestFiles } from "./test-files.ts";
import { readSources } from "./test-source.ts";
import { Tree, withTree } from "./tree.ts";
import { type Evidence, isSameTest } from "./verdict.ts";

/** A failure on the base proves a change only after this many runs, since a flaky test must not. */
const MENDED_ATTEMPTS = 4;

export interface Comparison {
  settings: CheckSettings;
  base: Base;
  commit: string;
  changes: Change[];
  /** A run of each command on the change, and on the base. */
  runs: Run[];
  onBase: Run[];
}

type Lists = Pick<Evidence, "proving" | "changed" | "dropped" | "flaky" | "notRun" | "removedFailing">;

function readAllStatuses(runs: Run[]): (test: Result) => Status {
  const readers = runs.map(readStatuses);
  return (test) => readers[test.step]?.(test) ?? "absent";
}

/** Runs tests on a commit, twice if they fail. Gives their statuses by id. */
export function runTestsOn(settings: CheckSettings, commit: string, purpose: string, tests: Result[]) {
  return withTree(new Tree(settings, commit, purpose), async (tree) => {
    const statuses = new Map<string, Status>();
    for (const step of settings.verify.keys()) {
      const found = await tree.runUntilPassed(
        step,
        tests.filter((test) => test.step === step),
        2,
      );
      for (const [id, status] of found.statuses) statuses.set(id, status);
    }
    return statuses;
  });
}

/** The tests that passed on the base, and do not count in a run that got to its end. */
export function listMissing({ runs, onBase }: Pick<Comparison, "runs" | "onBase">): Result[] {
  const getStatus = readAllStatuses(runs);
  return listTests(onBase, "passed").filter(
    (test) => !runs[test.step]?.plain && ["absent", "skipped"].includes(getStatus(test)),
  );
}

/** Compares a change with its base, test by test. */
export async function compareByTest(comparison: Comparison): Promise<Lists> {
  const { settings, base, commit, changes, runs, onBase } = comparison;
  const { mirror } = settings;
  await confirmBase(comparison);
  const [before, after] = [readAllStatuses(onBase), readAllStatuses(runs)];
  const newFiles = new Set(
    changes.flatMap(({ path, status }) => (["added", "renamed"].includes(status) ? path : [])),
  );
  const isAdded = (test: Result) => before(test) === "absent" || newFiles.has(test.file);
  const passing = listTests(runs, "passed");
  const { withoutChange, asTheyWere } = await runMixed(comparison, passing.filter(isAdded));

  // A unit test in a new source file is not in the mixed tree at all.
  const getMixedStatus = (test: Result) =>
    test.inline && newFiles.has(test.file) ? "unloaded" : withoutChange.get(test.id);
  const needsChange = (test: Result) => ["failed", "unloaded"].includes(getMixedStatus(test) ?? "");

  const missing = listMissing(comparison);
  const gone = missing.filter((test) => after(test) === "absent");
  const added = gone.length > 0 ? [...passing, ...listTests(runs, "failed")].filter(isAdded) : [];
  const renamed = new Map(changes.map(({ from, path }) => [from, path]));
  const [oldPlaces, newPlaces] = [findPlaces(onBase, after), findPlaces(runs, before)];
  const successors = findSuccessors(
    (await readSources(mirror, base.commit, gone)).map((source) => {
      const { id, file } = source.test;
      const status = asTheyWere.get(id) ?? "passed";
      const passes = status === "unloaded" ? undefined : status !== "failed";
      return { ...source, file: renamed.get(file) ?? file, passes, after: oldPlaces.get(id) };
    }),
    (await readSources(mirror, commit, added)).map((source) => {
      const { test } = source;
      return { ...source, needsChange: needsChange(test), after: newPlaces.get(test.id) };
    }),
  );

  const rewritten = listTests(onBase, "passed").flatMap((old) => {
    const next = successors.get(old.id) ?? runs[old.step]?.tests.get(old.id);
    return next?.status === "passed" ? { old, next } : [];
  });
  const changed = await findChanged(comparison, rewritten, asTheyWere);
  const inherited = new Set([...successors.values()].map(({ id }) => id));
  const flaky = [...(settings.knownFlaky ?? []), ...base.flaky];
  const proving = passing.filter((test) => {
    const status = getMixedStatus(test) ?? before(test);
    if (status === "failed") return !flaky.some((one) => isSameTest(one, test));
    if (status !== "unloaded" || onBase.slice(test.step, test.step + 1).some(failsOtherwise)) return false;
    // An old test that only shares a file with one that cannot load shows nothing.
    return changed.has(test) || (before(test) !== "passed" && !inherited.has(test.id));
  });

  const reported = new Set(runs.flatMap(({ tests }) => [...tests.values()].map(({ file }) => getStem(file))));
  return {
    proving: proving.map(toTest),
    changed: [...changed].map(toTest),
    dropped: missing.filter(({ id }) => !successors.has(id)).map(toTest),
    flaky: base.flaky.map(toTest),
    notRun: runs.some((run) => failsOtherwise(run) || run.plain)
      ? []
      : changes.flatMap(({ path, status }) =>
          status !== "deleted" && isNamedAsTest(path) && !reported.has(getStem(path)) ? path : [],
        ),
    removedFailing: listTests(onBase, "failed")
      .filter(
        (test) =>
          ["absent", "skipped"].includes(after(test)) && !passing.some(({ name }) => name === test.name),
      )
      .map(toTest),
  };
}

/** Runs now those tests of the base on which a claim rests that the change's diff does not explain. */
async function confirmBase(comparison: Comparison): Promise<void> {
  const { base, changes, runs, onBase } = comparison;
  const after = readAllStatuses(runs);
  const edited = new Set(listPaths(changes));
  const mended = listTests(onBase, "failed").filter((test) => after(test) !== "failed");
  const missing = listMissing(comparison).filter(({ file }) => !edited.has(file));
  for (const step of onBase.keys())
    await base.confirm(
      step,
      [...mended, ...missing].filter((test) => test.step === step),
      MENDED_ATTEMPTS,
    );
}

/** The statuses, by id, of the change's tests on the base's code, and of the base's tests on the new code. */
async function runMixed({ settings, base, commit, changes, runs, onBase }: Comparison, added: Result[]) {
  const { mirror } = settings;
  const isTest = recogniseTestFiles([...runs, ...onBase]);
  const paths = listPaths(changes);
  const oldPaths = changes.flatMap(({ path, from = path, status }) => (status === "added" ? [] : from));
  const isOld = (path: string) => oldPaths.includes(path);

  async function run(
    code: string,
    tests: string,
    purpose: string,
    of: Run[],
    among: string[],
    more: Result[],
  ) {
    const mixed = await mixTrees(mirror, { code, tests, paths, isTest });
    // A change to the code alone, or to the tests alone, needs no more runs.
    if (mixed === code) return new Map<string, Status>();
    if (mixed === tests) return new Map(listTests(of, "passed").map(({ id, status }) => [id, status]));
    const inline = listTests(of, "passed").filter(
      ({ file, inline }) => inline && isRust(file) && among.includes(file),
    );
    const concerned = await findConcernedTests(
      { mirror, commit: tests, runs: of },
      among.filter(isTest),
      isOld,
    );
    return runTestsOn(settings, mixed, purpose, [...new Set([...concerned, ...inline, ...more])]);
  }
  const newPaths = changes.flatMap(({ path, status }) => (status === "deleted" ? [] : path));
  return {
    withoutChange: await run(
      base.commit,
      commit,
      "the change's tests on the base's code",
      runs,
      newPaths,
      added,
    ),
    asTheyWere: await run(commit, base.commit, "the base's tests on the new code", onBase, oldPaths, []),
  };
}

/** For each test, by id, the nearest one above it that the other tree has too. */
function findPlaces(runs: Run[], getOtherStatus: (test: Result) => Status): Map<string, string | undefined> {
  const tests = runs
    .flatMap((run) => [...run.tests.values()])
    .toSorted((one, other) => (one.line ?? 0) - (other.line ?? 0));
  const lastKept = new Map<string, string>();
  const places = new Map<string, string | undefined>();
  for (const test of tests) {
    places.set(test.id, lastKept.get(test.file));
    if (getOtherStatus(test) !== "absent") lastKept.set(test.file, test.id);
  }
  return places;
}

/** Where an old file cannot even load on the new code, only its tests that were edited count as changed. */
async function findChanged(
  { settings: { mirror }, base, commit }: Comparison,
  rewritten: { old: Result; next: Result }[],
  asTheyWere: Map<string, Status>,
): Promise<Set<Result>> {
  const having = (status: Status) => rewritten.filter(({ old }) => asTheyWere.get(old.id) === status);
  const unloaded = having("unloaded");
  const before = await readSources(
    mirror,
    base.commit,
    unloaded.map(({ old }) => old),
  );
  const after = await readSources(
    mirror,
    commit,
    unloaded.map(({ next }) => next),
  );
  const edited = unloaded.filter((_, index) => before[index]?.body?.join() !== after[index]?.body?.join());
  return new Set([...having("failed"), ...edited].map(({ next }) => next));
}
