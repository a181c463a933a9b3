import type { Comparison, Failure, Pair, Proof, SearchRequest } from "../contract.ts";
import { narrow, tryLikeliest } from "./narrow.ts";
import type { Stacks } from "../stacks.ts";
import { rankSuspects } from "./suspects.ts";
import { RoundEnded, type TrialDeps, Trials } from "./trials.ts";

/** All that the search knows of a batch. It does no I/O of its own. */
export interface SearchInput extends TrialDeps, Pick<SearchRequest, "knownFailing"> {
  base: string;
  stacks: Stacks;
  conflicts: Pair[];
  /** The files that each branch changes. */
  changed: Map<string, string[]>;
  /** Who stands in the way of `name`, which conflicts with none of `merged` alone but does with all of them. */
  findBlocker(merged: string[], name: string): Promise<string>;
}

type Held = Proof["held"][number];

async function whyHeld(question: SearchInput, taken: string[], name: string): Promise<Held | undefined> {
  const parent = question.stacks.below(name).findLast((other) => !taken.includes(other));
  if (parent !== undefined) return { name, why: "stacked", by: parent };
  const rival = [question.base, ...taken].find((other) =>
    question.conflicts.some(({ between }) => between[0] === other && between[1] === name),
  );
  if (rival !== undefined) return { name, why: "conflict", by: rival };
  if (await question.build([...taken, name])) return undefined;
  return { name, why: "conflict", by: await question.findBlocker(taken, name) };
}

/** Chosen anew after each failure, so that a branch is held only by one that still takes part. */
async function choose(question: SearchInput, failing: Failure[]) {
  const taken: string[] = [];
  const held: Held[] = [];
  for (const name of question.stacks.order) {
    if (failing.some(({ leftOut }) => leftOut === name)) continue;
    const hold = await whyHeld(question, taken, name);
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
    if (stacks.order.length === 0) await trials.ruleOutBase();
    const failure = taken.length > 0 ? await trials.failure(taken) : undefined;
    if (failure === undefined) return "done";
    const likely = await tryLikeliest(trials, stacks, rankSuspects(failure.log, taken, changed));
    const names = await narrow(trials, stacks, likely ?? taken);
    const log = await trials.confirm(names);
    failing.push(...names.slice(-1).map((leftOut) => ({ names, leftOut, log })));
    return "again";
  } catch (error) {
    if (!(error instanceof RoundEnded)) throw error;
    return error.why === "flake" ? "again" : "done";
  }
}

/** With no branches at all, it proves the base. */
export async function search(question: SearchInput): Promise<Omit<Proof, keyof Comparison>> {
  const { stacks, knownFailing = [] } = question;
  const trials = new Trials(question);
  const failing = stacks.order.flatMap((name): Failure[] => {
    const known = knownFailing.find((one) => one.name === name);
    return known === undefined ? [] : [{ names: stacks.withParents([name]), leftOut: name, log: known.log }];
  });

  let chosen = await choose(question, failing);
  while ((await runRound(trials, question, chosen.taken, failing)) === "again") {
    chosen = await choose(question, failing);
  }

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
