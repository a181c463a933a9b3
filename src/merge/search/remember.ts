import type { Cache } from "../contract.ts";
import type { Outcome } from "./contract.ts";
import { type Blame, type Built, type Findings, holds } from "./findings.ts";

export interface Memory {
  findings: Findings;
  cache: Cache<Outcome>;
  /** The base with these branches merged in order. Undefined when they conflict. */
  build(names: string[]): Promise<Pick<Built, "commit" | "tree"> | undefined>;
}

/** Builds a set, and adds what the cache knows of it to the findings. A blame holds only with the same comparison. */
export async function lookUp(memory: Memory, names: string[]): Promise<Built | null> {
  const { findings, cache } = memory;
  const known = findings.getSet(names);
  if (known !== undefined) return known;
  const built = await memory.build(names);
  const set = built ? { names, commit: built.commit, tree: built.tree } : null;
  findings.addSet(names, set);
  if (!set || findings.runs.has(set.tree) || !findings.trustsCache) return set;
  const outcome = await cache.get(set.tree);
  const leftOut = names.at(-1);
  if (outcome?.passed) findings.recall(set, outcome);
  if (!outcome || outcome.passed || leftOut === undefined) return set;

  findings.recall(set, outcome);
  const { log, failing: tests, comparedWith, blamed = [] } = outcome;
  if (comparedWith !== undefined && comparedWith === (await lookUp(memory, names.slice(0, -1)))?.tree)
    findings.blames.push({ names, leftOut, log, tests });
  for (const smaller of blamed) if (holds(names, smaller)) await lookUp(memory, smaller);
  return set;
}

/**
 * Keeps a confirmed blame, and caches it with the larger sets whose failure it explains. No other failure is cached,
 * since it may have come from an outage.
 */
export async function keepBlame(memory: Memory, blame: Blame): Promise<void> {
  const { findings, cache } = memory;
  findings.blames.push(blame);
  const isCertain = (names: string[]) =>
    !findings.listRuns(names).some(({ cutShort, weakened }) => cutShort || weakened);
  if (!isCertain(blame.names)) return;
  const comparedWith = (await lookUp(memory, blame.names.slice(0, -1)))?.tree;
  const blamedTree = findings.getSet(blame.names)?.tree;
  for (const set of findings.listSets()) {
    if (!holds(set.names, blame.names) || !isCertain(set.names)) continue;
    const isBlamed = set.tree === blamedTree;
    const streak = findings.fails(set.names, isBlamed ? blame.tests : undefined);
    if (!streak || streak.last.cached) continue;
    const { log, failing } = streak.last;
    const blamed = findings.blames.map(({ names }) => names).filter((names) => holds(set.names, names));
    const outcome = { passed: false, log, failing, failures: streak.failures };
    await cache.set(set.tree, isBlamed ? { ...outcome, comparedWith } : { ...outcome, blamed });
  }
}
