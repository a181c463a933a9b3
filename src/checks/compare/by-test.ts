import type { Comparison } from "./comparison.ts";
import { runMixed, type Statuses } from "./mixed-runs.ts";
import { failsOutsideTests, listTests, readAllStatuses, type Result, toTests } from "../results.ts";
import { findSuccessors } from "./successors.ts";
import { getStem, isNamedAsTest, listPaths, recogniseTestFiles } from "./test-files.ts";
import { findUnedited, readSources, type Source } from "./test-source.ts";
import { type Evidence, isSameTest } from "../verdict.ts";

/** A failure on the base proves a change only after this many runs, since a flaky test must not. */
const MENDED_ATTEMPTS = 4;

/** The tests that passed on the base, and no longer count, although no new failure kept them from running. */
export function listMissing({ runs, onBase }: Pick<Comparison, "runs" | "onBase">): Result[] {
  const getStatus = readAllStatuses(runs);
  const brokenBefore = new Set(listTests(onBase, "failed").flatMap(({ name, file }) => (name ? [] : file)));
  return listTests(onBase, "passed").filter((test) => {
    const status = runs[test.step]?.plain ? "passed" : getStatus(test);
    return (
      status === "absent" || status === "skipped" || (status === "unloaded" && brokenBefore.has(test.file))
    );
  });
}

/** Compares a change with its base, test by test. */
export async function compareByTest(
  comparison: Comparison,
): Promise<Partial<Evidence> & Pick<Evidence, "dropped">> {
  const { settings, base, commit, changes, runs, onBase } = comparison;
  await confirmBase(comparison);
  const [before, after] = [readAllStatuses(onBase), readAllStatuses(runs)];
  const newFiles = new Set(
    changes.flatMap(({ path, status }) => (["added", "renamed"].includes(status) ? path : [])),
  );
  const isAdded = (test: Result) => before(test) === "absent" || newFiles.has(test.file);
  const passing = listTests(runs, "passed");
  const added = [...passing, ...listTests(runs, "failed")].filter(isAdded);
  const { withoutChange, asTheyWere, couldRun } = await runMixed(comparison, added);
  // A unit test in a new source file is not in the mixed tree at all.
  for (const test of passing)
    if (test.inline && newFiles.has(test.file)) withoutChange.set(test.id, "unloaded");

  const missing = listMissing(comparison);
  const successors = await findSuccessors(comparison, {
    gone: missing.filter((test) => after(test) !== "skipped"),
    added,
    withoutChange,
    asTheyWere,
  });
  const { changed, cutOff } = await findChanged(comparison, successors, { asTheyWere, withoutChange });
  const inherited = new Set([...successors.values()].map(({ id }) => id));
  const flaky = [...(settings.knownFlaky ?? []), ...base.flaky];
  const brokenSteps = onBase.map(failsOutsideTests);
  const proving = passing.filter((test) => {
    const status = withoutChange.get(test.id) ?? before(test);
    if (status === "failed") return !flaky.some((one) => isSameTest(one, test));
    if (status !== "unloaded" || brokenSteps[test.step] || !couldRun) return false;
    // An old test that only shares a file with one that cannot load shows nothing.
    return changed.has(test) || (before(test) !== "passed" && !inherited.has(test.id));
  });

  const removed = listTests(onBase, "failed").filter((test) => ["absent", "skipped"].includes(after(test)));
  const renamed = await findUnedited(
    settings.mirror,
    { commit: base.commit, tests: removed },
    { commit, tests: added },
  );
  const [renamedTests, addedNames] = [new Set(renamed.values()), new Set(added.map(({ name }) => name))];
  const isRenamed = (test: Result) => renamedTests.has(test) || addedNames.has(test.name);
  return {
    proving: toTests(proving),
    changed: toTests([...changed]),
    dropped: toTests([...missing.filter(({ id }) => !successors.has(id)), ...cutOff]),
    flaky: base.flaky,
    notWithoutChange: !couldRun || undefined,
    notRun: listFilesNotRun(comparison),
    skipped: toTests(listTests(runs, "skipped").filter(isAdded)),
    removedFailing: toTests(removed.filter((test) => !isRenamed(test))),
  };
}

/** Runs now those tests of the base on which a claim rests that the change's diff does not explain. */
async function confirmBase(comparison: Comparison): Promise<void> {
  const { base, changes, runs, onBase } = comparison;
  const after = readAllStatuses(runs);
  const edited = new Set(listPaths(changes));
  const mended = listTests(onBase, "failed").filter((test) => after(test) !== "failed");
  const missing = listMissing(comparison).filter(({ file }) => !edited.has(file));
  for (const step of onBase.keys()) {
    const tests = [...mended, ...missing].filter((test) => test.step === step);
    await base.confirm(step, tests, MENDED_ATTEMPTS);
  }
}

/** Whether a test has kept all its code, and has gained a way around it, such as an early `return`. */
function isBypassed({ body, exits = 0 }: Source, next: Source): boolean {
  const words = new Set(next.body);
  return body !== undefined && (next.exits ?? 0) > exits && body.every((word) => words.has(word));
}

/**
 * Finds the tests that pass as they are now, and fail as they were. Where an old file cannot even load on the new code,
 * only its edited tests count. One that is `cutOff` passes only because what it checks no longer runs.
 */
async function findChanged(
  { settings: { mirror }, base, commit, runs, onBase }: Comparison,
  successors: Map<string, Result>,
  { asTheyWere, withoutChange }: { asTheyWere: Statuses; withoutChange: Statuses },
) {
  const pairs = listTests(onBase, "passed").flatMap((old) => {
    const next = successors.get(old.id) ?? runs[old.step]?.tests.get(old.id);
    return next?.status === "passed" && ["failed", "unloaded"].includes(asTheyWere.get(old.id) ?? "")
      ? { old, next }
      : [];
  });
  const before = await readSources(
    mirror,
    base.commit,
    pairs.map(({ old }) => old),
  );
  const after = await readSources(
    mirror,
    commit,
    pairs.map(({ next }) => next),
  );
  const found = { changed: new Set<Result>(), cutOff: new Array<Result>() };
  for (const [index, old] of before.entries()) {
    const next = after[index] ?? old;
    const hasFailed = asTheyWere.get(old.test.id) === "failed";
    if (hasFailed && withoutChange.get(next.test.id) === "passed" && isBypassed(old, next))
      found.cutOff.push(old.test);
    else if (hasFailed || old.body?.join() !== next.body?.join()) found.changed.add(next.test);
  }
  return found;
}

function listFilesNotRun({ changes, runs }: Comparison): string[] {
  if (runs.some((run) => failsOutsideTests(run) || run.plain)) return [];
  const isTest = recogniseTestFiles(runs);
  const reported = new Set(runs.flatMap(({ tests }) => [...tests.values()].map(({ file }) => getStem(file))));
  return changes.flatMap(({ path, status }) =>
    status !== "deleted" && isNamedAsTest(path) && isTest(path) && !reported.has(getStem(path)) ? path : [],
  );
}
