import { isDeepStrictEqual } from "node:util";
import type { Failure } from "./contract.ts";
import type { Stacks } from "../stacks.ts";
import { confirmBlame, ruleOutBase, ruleOutFlake } from "./confirm.ts";
import { RoundEnded, type Trials } from "./trials.ts";

/** Up to this many branches, trying their subsets costs only a few runs. */
const SMALL_SET = 4;

/**
 * Looks for a small failing set: the likeliest suspect alone, then the first few together. With only two guesses, a
 * misleading log wastes at most two runs.
 */
export async function tryLikeliest(
  trials: Trials,
  stacks: Stacks,
  suspects: string[],
): Promise<string[] | undefined> {
  if (suspects.length === 0) return undefined;
  for (const count of [1, SMALL_SET]) {
    const guess = stacks.withParents(suspects.slice(0, count));
    if (await trials.fails(guess)) return guess;
  }
  return undefined;
}

/**
 * Finds the first of `suspects` that makes `found` fail, given that it fails with all of them and passes with none. The
 * base is run only when the first half fails too: a half that passes shows that the base passes.
 */
async function bisect(trials: Trials, stacks: Stacks, found: string[], suspects: string[]): Promise<number> {
  let passing = 0;
  let failing = suspects.length;
  while (failing - passing > 1) {
    const middle = Math.floor((passing + failing) / 2);
    if (await trials.fails(stacks.withParents([...found, ...suspects.slice(0, middle)]))) {
      if (found.length === 0 && passing === 0) await ruleOutBase(trials);
      failing = middle;
    } else {
      passing = middle;
    }
  }
  return failing - 1;
}

/** Finds the members of a failing subset, newest first, by one bisection for each. */
async function findMembers(trials: Trials, stacks: Stacks, failing: string[]): Promise<string[]> {
  let found: string[] = [];
  let suspects = failing;
  for (let round = 0; suspects.length > 0; round++) {
    // A flake looks like a failure that needs every branch, so the search would go on through all of them.
    if (round >= 2) await ruleOutFlake(trials, stacks.withParents([...found, ...suspects]));
    const index = await bisect(trials, stacks, found, suspects);
    if (index === failing.length - 1 && failing.length > SMALL_SET) await ruleOutFlake(trials, failing);

    found = stacks.withParents([...found, ...suspects.slice(index, index + 1)]);
    suspects = suspects.slice(0, index).filter((name) => !found.includes(name));
    if (await trials.fails(found)) break;
  }
  return found;
}

/** The non-empty sets left by removing one top of a stack or, when there are few tops, any number of them. */
function smallerSets(stacks: Stacks, names: string[]): string[][] {
  const tops = stacks.tops(names);
  const removals =
    tops.length > SMALL_SET
      ? tops.map((top) => [top])
      : tops.reduce<string[][]>((sets, top) => [...sets, [top], ...sets.map((set) => [...set, top])], []);
  return removals.map((gone) => names.filter((name) => !gone.includes(name))).filter((set) => set.length > 0);
}

/**
 * Narrows a failing set to a minimal one, and confirms its blame. Bisection alone is not enough, since one branch may fix
 * another: a member that passed among others can still fail without them.
 */
export async function narrow(trials: Trials, stacks: Stacks, failing: string[]): Promise<Failure> {
  if (failing.length === 0) {
    await ruleOutBase(trials);
    throw new RoundEnded("flake");
  }
  const found = await findMembers(trials, stacks, failing);
  const comparison = found.slice(0, -1);
  for (const smaller of smallerSets(stacks, found)) {
    // The confirmation runs that one anyway.
    if (isDeepStrictEqual(smaller, comparison)) continue;
    if (await trials.fails(smaller)) return narrow(trials, stacks, smaller);
  }
  return (await confirmBlame(trials, found)) ?? narrow(trials, stacks, comparison);
}
