import type { Comparison, Pair } from "../contract.ts";
import type { Failure, Proof, SearchRequest } from "./contract.ts";
import type { Stacks } from "../stacks.ts";
import { ruleOutBase, ruleOutFlake } from "./confirm.ts";
import { narrow, tryLikeliest } from "./narrow.ts";
import { rankSuspects } from "./suspects.ts";
import { RoundEnded, type TrialDeps, Trials } from "./trials.ts";

/** All that the search knows of a batch. It does no I/O of its own. */
interface SearchInput extends TrialDeps, Pick<SearchRequest, "knownFailing"> {
  base: string;
  stacks: Stacks;
  conflicts: Pair[];
  /** The files that each branch changes. */
  changed: Map<string, string[]>;
  /** Finds the branch that blocks `name`, which merges with each of `merged` alone but not with all of them. */
  findBlocker(merged: string[], name: string): Promise<string>;
}

type Held = Proof["held"][number];

async function whyHeld(input: SearchInput, taken: string[], name: string): Promise<Held | undefined> {
  const parent = input.stacks.below(name).findLast((other) => !taken.includes(other));
  if (parent !== undefined) return { name, why: "stacked", by: parent };
  const conflicting = [input.base, ...taken].find((other) =>
    input.conflicts.some(({ between }) => between[0] === other && between[1] === name),
  );
  if (conflicting !== undefined) return { name, why: "conflict", by: conflicting };
  if (await input.build([...taken, name])) return undefined;
  return { name, why: "conflict", by: await input.findBlocker(taken, name) };
}

/** Chooses the branches to try. It runs again after each failure, so a branch is never held by one that was left out. */
async function choose(input: SearchInput, failing: Failure[]) {
  const taken: string[] = [];
  const held: Held[] = [];
  for (const name of input.stacks.order) {
    if (failing.some(({ leftOut }) => leftOut === name)) continue;
    const hold = await whyHeld(input, taken, name);
    if (hold === undefined) taken.push(name);
    else held.push(hold);
  }
  return { taken, held };
}

/** Tries `taken` once. A failure that it finds is added to `failing`. */
async function runRound(
  trials: Trials,
  { stacks, changed }: SearchInput,
  taken: string[],
  failing: Failure[],
) {
  try {
    if (stacks.order.length === 0) await ruleOutBase(trials);
    const failure = taken.length > 0 ? await trials.failure(taken) : undefined;
    if (failure === undefined) return "done";
    // Narrowing a flake costs more runs than ruling it out.
    if (trials.flaky) await ruleOutFlake(trials, taken);
    const likely = await tryLikeliest(trials, stacks, rankSuspects(failure.log, taken, changed));
    failing.push(await narrow(trials, stacks, likely ?? taken));
    return "again";
  } catch (error) {
    if (!(error instanceof RoundEnded)) throw error;
    return error.why === "flake" ? "again" : "done";
  }
}

/** Finds the branches that pass together, and those to blame. With no branches, it checks the base. */
export async function search(input: SearchInput): Promise<Omit<Proof, keyof Comparison>> {
  const { stacks, knownFailing = [] } = input;
  const trials = new Trials(input);
  const failing = stacks.order.flatMap((name): Failure[] => {
    const known = knownFailing.find((one) => one.name === name);
    return known === undefined ? [] : [{ names: stacks.withParents([name]), leftOut: name, log: known.log }];
  });

  let chosen;
  do chosen = await choose(input, failing);
  while ((await runRound(trials, input, chosen.taken, failing)) === "again");

  const { taken, held } = chosen;
  const { runs, flaky, baseLog } = trials;
  const baseFails = baseLog !== undefined;
  const best = (baseFails ? [] : trials.passed)
    .filter(({ names }) => names.length > 0 || stacks.order.length === 0)
    .filter(({ names }) => names.every((name) => taken.includes(name)))
    .toSorted((one, other) => other.names.length - one.names.length)[0];
  const passing = best?.names ?? [];
  return {
    passing,
    failing,
    held,
    unverified: taken.filter((name) => !passing.includes(name)),
    baseFails,
    ...(baseFails && { baseLog }),
    flaky,
    runs,
    ...(best && { commit: best.commit, tree: best.tree }),
  };
}
