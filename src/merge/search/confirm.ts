import type { Stacks } from "../stacks.ts";
import { covers, type Findings, holds, type Streak, type Tests } from "./findings.ts";
import type { Wanted } from "./needs.ts";

/**
 * How many times in a row a set must fail: to be blamed, and for what blames nobody, such as a failing base. Where tests
 * flake in 30% of runs, five are too few for a blame: bench/blame.bench.js then finds a false one in over 0.1% of searches.
 */
export const FAILURES = { blame: 6, blameWithOthers: 8, blameAfterFlake: 8, noBlame: 5 };

/** A set of branches, and the tests that it is thought to fail. */
export interface Question {
  findings: Findings;
  stacks: Stacks;
  jobs: number;
  names: string[];
  tests: Tests;
}

/** Whether a failure has come in two runs. Where tests are known to flake, it takes more. */
export const isNoFlake = ({ flaky }: Findings, { last, repeated, failures }: Streak) =>
  last.weakened || (repeated && (!flaky || failures >= FAILURES.noBlame));

/**
 * Larger sets that have failed speak for a blame too, if all but its newest branch have passed together. Unlike repeats,
 * they can run at once. Returns those to run, or undefined if there are enough.
 */
function listWitnesses({ findings, stacks, names, tests }: Question, failures: number): Wanted[] | undefined {
  const sets = findings.listSets();
  const passing = sets
    .map((set) => set.names)
    .filter((set) => findings.fails(set, tests) === false && holds(set, names.slice(0, -1)));
  let missing = FAILURES.blameWithOthers - failures;
  // Two sets with one tree are one witness.
  const counted = new Set([findings.getSet(names)?.tree]);
  for (const set of sets) {
    const streak = findings.fails(set.names, tests);
    if (!streak || streak.last.cached || streak.last.weakened || counted.has(set.tree)) continue;
    if (!holds(set.names, names) || !passing.some((others) => holds([...others, ...names], set.names)))
      continue;
    counted.add(set.tree);
    missing -= streak.failures;
  }
  if (missing <= 0) return undefined;
  return [...new Set(passing.flat())]
    .map((other) => stacks.withParents([...names, other]))
    .filter((set) => set.length > names.length && findings.fails(set, tests) === undefined)
    .slice(0, missing)
    .map((set) => ({ names: set, only: tests }));
}

/**
 * The runs that are missing to blame the newest branch of a failing set. The set must fail, then pass without that
 * branch, then fail again: one outage cannot cause both failures and spare the run between them.
 */
export function listMissingRuns(question: Question, { first, last, failures }: Streak): Wanted[] {
  const { findings, names, tests } = question;
  const comparison = names.slice(0, -1);
  if (last.weakened)
    return names.length > 1 && findings.fails(comparison) === undefined ? [{ names: comparison }] : [];
  if (last.cached) return [{ names, only: tests }];

  const runs = findings.listRuns(comparison);
  const pass = runs.find(
    ({ passed, fresh, began, only }) => passed && fresh && began >= first.ended && covers(only, tests),
  );
  // A test that has never passed by itself may need the others, so its failure alone proves nothing.
  const passesSingly = [...findings.runs.values()]
    .flat()
    .some((run) => run.only && run.passed && covers(run.only, tests));
  const again = { names, only: passesSingly ? tests : undefined };
  const hasRepeated = pass !== undefined && last.began >= pass.ended && (passesSingly || !last.only);
  const mayFlake = findings.flaky || findings.passesWithOthers(names, tests);
  if (hasRepeated && failures >= (mayFlake ? FAILURES.blameAfterFlake : FAILURES.blame)) return [];

  // A check that runs failed tests again gets there by itself.
  const witnesses =
    last.failures || mayFlake || question.jobs === 1
      ? []
      : listWitnesses(question, failures + (hasRepeated ? 0 : 1));
  if (hasRepeated && !witnesses) return [];
  if (pass) return [again, ...(witnesses ?? [])];
  // The tests may come with the branch that is left out.
  const lacksTests = runs.some(({ only, passed }) => only && !passed);
  return [
    { names: comparison, only: lacksTests ? undefined : tests, without: names.at(-1) },
    ...(witnesses ?? []),
  ];
}
