import type { Failure } from "./contract.ts";
import { type Built, type Known, RoundEnded, type Trials } from "./trials.ts";

/**
 * How many times in a row a set must fail: to be blamed, and for what blames nobody, such as a failing base. Where tests
 * flake in 30% of runs, five are too few for a blame: bench/blame.bench.js then finds a false one in over 0.1% of searches.
 */
const FAILURES = { blame: 6, blameAfterFlake: 8, noBlame: 5 };

/** If the set passes after all, the round relied on a flake. */
function requireFailure(outcome: Known): Known {
  if (outcome.passed) throw new RoundEnded("flake");
  return outcome;
}

/** Runs a set that has failed once more, and then until it has failed `count` times. */
async function failAgain(trials: Trials, set: Built, count: number): Promise<Known> {
  let outcome = requireFailure(await trials.runOnce(set));
  while (!outcome.weakened) {
    outcome = requireFailure(await trials.run(set));
    if (outcome.failures >= count) break;
  }
  return outcome;
}

/** Ends the round if a set that has failed passes a second run. Where tests are known to flake, it takes more runs. */
export async function ruleOutFlake(trials: Trials, names: string[]): Promise<void> {
  const set = await trials.build(names);
  const { failures } = requireFailure(await trials.runTwice(set));
  if (trials.flaky && failures < FAILURES.noBlame) await failAgain(trials, set, FAILURES.noBlame);
}

/** Ends the search if the base fails. */
export async function ruleOutBase(trials: Trials): Promise<void> {
  if (!(await trials.fails([]))) return;
  trials.baseLog = (await failAgain(trials, await trials.build([]), FAILURES.noBlame)).log;
  throw new RoundEnded("base-fails");
}

/** Runs the comparison for a blame of `leftOut`, however lately it has passed. */
async function passesNow(trials: Trials, comparison: Built, leftOut: string): Promise<boolean> {
  if ((await trials.recall(comparison))?.passed === false) return false;
  if ((await trials.run(comparison, leftOut)).passed) return true;
  trials.forgetPasses();
  return (await trials.runTwice(comparison)).passed;
}

/**
 * Blames the newest branch of a set that has failed, unless the set fails without it too. The set must fail, then pass
 * without that branch, then fail again: one outage cannot cause both failures and spare the run between them.
 */
export async function confirmBlame(trials: Trials, names: string[]): Promise<Failure | undefined> {
  const leftOut = names.at(-1);
  if (leftOut === undefined) throw new Error("An empty set has no branch to blame.");
  const set = await trials.build(names);
  const comparison = await trials.build(names.slice(0, -1));

  let outcome = requireFailure(await trials.runOnce(set));
  const confirmedBefore = outcome.comparedWith === comparison.tree;
  if (outcome.cached && !confirmedBefore) outcome = requireFailure(await trials.run(set));

  if (outcome.weakened || confirmedBefore) {
    if (names.length > 1 && (await trials.fails(comparison.names))) return undefined;
  } else {
    if (!(await passesNow(trials, comparison, leftOut))) return undefined;
    outcome = await failAgain(trials, set, trials.flaky ? FAILURES.blameAfterFlake : FAILURES.blame);
    if (!outcome.weakened) await trials.cacheBlame(set, comparison.tree);
  }
  return { names, leftOut, log: outcome.log, ...(outcome.weakened && { weakened: true }) };
}
