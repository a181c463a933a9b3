import type { Comparison, Pair } from "../contract.ts";
import type { Failure, Proof, SearchRequest } from "./contract.ts";
import type { Stacks } from "../stacks.ts";
import { type Blame, Findings, holds, type Run } from "./findings.ts";
import { type Plan, plan } from "./plan.ts";
import { keepBlame, type Memory } from "./remember.ts";
import { rankSuspects } from "./suspects.ts";
import { type TrialDeps, Trials } from "./trials.ts";

/** All that the search knows of a batch. It does no I/O of its own. */
interface SearchInput
  extends TrialDeps, Omit<Memory, "findings">, Pick<SearchRequest, "knownFailing" | "runsBaseAhead"> {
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

/** Chooses the branches to try. A branch is never held by one that is left out, nor blamed for failing with one. */
async function choose(input: SearchInput, blames: Blame[]) {
  const { stacks, knownFailing = [] } = input;
  const taken: string[] = [];
  const held: Held[] = [];
  const failing: Failure[] = [];
  for (const name of stacks.order) {
    const known = knownFailing.find((one) => one.name === name);
    const blame: Blame | undefined = known
      ? { names: stacks.withParents([name]), leftOut: name, log: known.log }
      : blames.find(({ names, leftOut }) => leftOut === name && holds([...taken, name], names));
    if (blame) {
      const { tests: _, ...failure } = blame;
      failing.push(failure);
      continue;
    }
    const hold = await whyHeld(input, taken, name);
    if (hold === undefined) taken.push(name);
    else held.push(hold);
  }
  return { taken, held, failing };
}

/** Plans again after each outcome, until nothing is needed or the runs are used up. */
async function runTrials(input: SearchInput, findings: Findings): Promise<Plan & { runs: number }> {
  const { stacks, changed, jobs = 1, runsBaseAhead } = input;
  const memory = { ...input, findings };
  const trials = new Trials(input, memory);
  const chosen = new Map<string, string[]>();
  const suspects = new Map<Run, string[]>();
  const planner = {
    findings,
    stacks,
    jobs,
    runsBaseAhead,
    async choose(blames: Blame[]) {
      const key = JSON.stringify(blames.map(({ names }) => names));
      const taken = chosen.get(key) ?? (await choose(input, blames)).taken;
      chosen.set(key, taken);
      return taken;
    },
    suspect(run: Run) {
      const ranked = suspects.get(run) ?? rankSuspects(run.log, run.names, changed);
      suspects.set(run, ranked);
      return ranked;
    },
  };
  try {
    for (;;) {
      const next = await plan(planner);
      for (const blame of next.blames) if (!findings.blames.includes(blame)) await keepBlame(memory, blame);
      if (!(await trials.advance(next.needs))) return { ...next, runs: trials.runs };
    }
  } finally {
    await trials.close();
  }
}

/** Finds the branches that pass together, and those to blame. With no branches, it checks the base. */
export async function search(input: SearchInput): Promise<Omit<Proof, keyof Comparison>> {
  const findings = new Findings();
  const { needs, blames, baseLog, runs } = await runTrials(input, findings);
  const baseFails = baseLog !== undefined;
  const isCutShort = baseFails || needs.length > 0;
  const { taken, held, failing } = await choose(input, isCutShort ? findings.blames : blames);
  const best = findings
    .listSets()
    .filter(({ names }) => !baseFails && findings.fails(names) === false)
    .filter(({ names }) => holds(taken, names) && (names.length > 0 || input.stacks.order.length === 0))
    .toSorted((one, other) => other.names.length - one.names.length)[0];
  const passing = best?.names ?? [];
  return {
    passing,
    failing,
    held,
    unverified: taken.filter((name) => !passing.includes(name)),
    baseFails,
    ...(baseFails && { baseLog }),
    flaky: findings.flaky,
    runs,
    ...(best && { commit: best.commit, tree: best.tree }),
  };
}
