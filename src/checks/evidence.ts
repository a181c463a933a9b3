import type { Change, Mirror } from "../worktrees/contract.ts";
import { Base } from "./base.ts";
import { compareByFile, listRemovedAsTests } from "./compare/by-file.ts";
import { compareByTest } from "./compare/by-test.ts";
import type { Comparison } from "./compare/comparison.ts";
import type { CheckSettings } from "./contract.ts";
import { runChange, type Findings } from "./failures.ts";
import { leaveToCi, listDifferences } from "./left-to-ci.ts";
import { countDistinct, failsOutsideTests, listDistinct, type Run, toTest, toTests } from "./results.ts";
import { isNamedAsTest, listPaths, mayHoldTests, recogniseTestFiles } from "./compare/test-files.ts";
import { readSources } from "./compare/test-source.ts";
import { Tree, withTree } from "./tree.ts";
import { type Evidence, isSameTest, NO_EVIDENCE, type Verdict, withoutRepeats } from "./verdict.ts";

/** A test that flakes in 30% of its runs fails 4 in a row less than once in 100. */
const ATTEMPTS = { test: 4, command: 3 };

export const listWrittenTestFiles = (changes: Change[]) =>
  changes.flatMap(({ path, status }) => (status !== "deleted" && isNamedAsTest(path) ? path : []));

export const hasRunner = (runs: Run[] = []) => runs.some(({ runners }) => runners.length > 0);

/** Runs the checks on `commit`, and compares what they show with `base`, which is a commit that it builds on. */
export async function weighChange(all: CheckSettings, baseCommit: string, commit: string): Promise<Verdict> {
  const settings = await leaveToCi(all, baseCommit);
  const { mirror, verify } = settings;
  const base = new Base(settings, baseCommit);
  return withTree(base.tree, async () => {
    const changes = await mirror.changes(baseCommit, commit);
    const found = await withTree(new Tree(settings, commit, "the change"), (change) =>
      runChange({ settings, change, base, attempts: ATTEMPTS, testFiles: listWrittenTestFiles(changes) }),
    );
    const { runs, steps, onBase = [] } = found;
    const isTest = recogniseTestFiles([...runs, ...onBase]);
    const { findChangedChecks } = await import("./definition/changed.ts");
    const checksChanged = await findChangedChecks({
      mirror,
      base: baseCommit,
      commit,
      changes,
      commands: all.verify,
      fromCi: Boolean(all.fromCi?.length),
      isTest,
    });
    const compared = runs.length > 0 ? await compareRuns({ settings, base, commit, changes, runs }) : {};
    const evidence: Evidence = {
      ...NO_EVIDENCE,
      ...compared,
      ...(await listFailures(mirror, commit, found, compared.flaky)),
      total: countDistinct(runs),
      checksChanged,
      endedEarly: verify.filter(
        (_, step) => steps[step]?.result === "passed" && runs[step]?.passed === false,
      ),
    };
    // A test that fails by chance fails without the change too.
    evidence.proving = evidence.proving.filter(
      (test) => !evidence.flaky.some((one) => isSameTest(one, test)),
    );
    return {
      commit,
      tree: await mirror.tree(commit),
      base: baseCommit,
      steps,
      evidence,
      ...listDifferences(settings),
    };
  });
}

/** What the tests of a change that has run show against those of the base, which is run if it is needed and not known. */
export async function compareRuns(request: Omit<Comparison, "onBase">): Promise<Partial<Evidence>> {
  const { settings, base, changes, runs } = request;
  const known = await base.read();
  if (!known && !hasRunner(runs) && !listPaths(changes).some(mayHoldTests)) return { byFile: true };
  const comparison = { ...request, onBase: (await base.readOrRun()).runs };
  const { onBase } = comparison;
  if (!hasRunner(runs) && (!hasRunner(onBase) || runs.some(({ plain }) => plain)))
    return { ...(await compareByFile(comparison)), byFile: true };
  const lists = await compareByTest(comparison);
  const notOnBase = settings.verify.filter((_, step) => {
    const run = onBase[step];
    return run?.tests.size === 0 && (failsOutsideTests(run) || run.plain) && runs[step]?.runners.length;
  });
  if (notOnBase.length === 0) return lists;
  return {
    ...lists,
    notOnBase,
    dropped: lists.dropped.length > 0 ? lists.dropped : listRemovedAsTests(changes),
  };
}

async function listFailures(
  mirror: Mirror,
  commit: string,
  found: Findings,
  flakyOnBase: Evidence["flaky"] = [],
) {
  const flaky = [...found.flaky, ...flakyOnBase];
  const failing = await readSources(mirror, commit, listDistinct(found.failing));
  return {
    failing: failing.map(({ test, line }) => ({
      ...toTest(test),
      line: line ?? test.line,
      message: test.message,
    })),
    alreadyFailing: toTests(found.alreadyFailing),
    flaky: withoutRepeats(flaky),
  };
}

/** All that can be said with no run, for a repository whose own CI is its checks. */
export async function weighDiff(mirror: Mirror, base: string, commit: string): Promise<Evidence> {
  const changes = await mirror.changes(base, commit);
  const request = { mirror, base, commit, changes, commands: "ci", isTest: recogniseTestFiles() } as const;
  const { findChangedChecks } = await import("./definition/changed.ts");
  return {
    ...NO_EVIDENCE,
    dropped: listRemovedAsTests(changes),
    checksChanged: await findChangedChecks(request),
  };
}

/** The verdict where there is no command to run. `why` is what `verify` is instead. */
export async function weighWithoutRun(
  mirror: Mirror,
  base: string,
  commit: string,
  why: Verdict["unverified"],
): Promise<Verdict> {
  const evidence = why === "ci" ? await weighDiff(mirror, base, commit) : undefined;
  return { commit, base, tree: await mirror.tree(commit), steps: [], unverified: why, evidence };
}
