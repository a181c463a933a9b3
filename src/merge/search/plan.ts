import type { Stacks } from "../stacks.ts";
import { FAILURES } from "./confirm.ts";
import { type Blame, type Findings, hasTest, holds, type Run, type Tests } from "./findings.ts";
import { investigate } from "./narrow.ts";
import type { Need } from "./needs.ts";

interface Planner {
  findings: Findings;
  stacks: Stacks;
  jobs: number;
  runsBaseAhead?: boolean;
  /** The branches to try, once these are blamed. */
  choose(blames: Blame[]): Promise<string[]>;
  /** The branches that a failure's log points at, the likeliest first. */
  suspect(run: Run): string[];
}

export interface Plan {
  /** None once the search has ended. */
  needs: Need[];
  /** The blames that are confirmed. */
  blames: Blame[];
  baseLog?: string;
}

const BASE = { all: [{ names: [] }] };

/** If the base has failed, nothing else matters until that is certain or has passed. */
function ruleOutBase(findings: Findings, blames: Blame[]): Plan | undefined {
  const base = findings.fails([]);
  if (!base) return undefined;
  const isCertain = base.last.weakened || (base.repeated && base.failures >= FAILURES.noBlame);
  return isCertain ? { needs: [], blames, baseLog: base.last.log } : { needs: [BASE], blames };
}

/**
 * Says what to run next, from the findings alone. As soon as a failure points at one branch, the rest of the batch is
 * tried without it, while its partners are sought and its blame is confirmed.
 */
export async function plan(planner: Planner): Promise<Plan> {
  const { findings, stacks, jobs } = planner;
  const needs: Need[] = [];
  const blames: Blame[] = [];
  if (stacks.order.length === 0)
    return ruleOutBase(findings, blames) ?? { needs: findings.fails([]) === false ? [] : [BASE], blames };

  const assumed: Blame[] = [];
  let failure: Run | undefined;
  /** Those of the failure's tests that no blame explains yet. */
  let tests: Tests;
  while (needs.length < jobs) {
    const names = await planner.choose(assumed);
    const whole = names.length > 0 && findings.fails(names);
    if (whole === false) break;
    if (whole) failure = whole.last;
    const forBase = failure && ruleOutBase(findings, blames);
    if (forBase) return forBase;
    const named = findings.canRunSingly ? failure?.failing : undefined;
    if (whole) tests = named;
    if (!tests?.length || findings.fails(names, tests) === false) tests = undefined;

    // With tests that can be run singly, a whole run is the cheapest way to learn of the next failure.
    const isOpen = whole ?? tests ?? (failure && !named);
    const suspects = failure ? planner.suspect(failure).filter((name) => names.includes(name)) : [];
    const progress = isOpen
      ? investigate({ findings, stacks, jobs, names, tests }, suspects)
      : { need: { all: [{ names }] } };
    const known = progress.blame ? undefined : findings.blames.find((one) => holds(names, one.names));
    const { need, blame } = known ? { need: undefined, blame: known } : progress;
    if (need) needs.push(need);
    else if (blame) blames.push(blame);
    if (!blame) break;
    assumed.push(blame);
    tests = tests?.filter((test) => blame.tests && !hasTest(blame.tests, test));
  }
  if (
    needs.length > 0 &&
    jobs > 1 &&
    planner.runsBaseAhead &&
    findings.trustsCache &&
    findings.fails([]) === undefined
  )
    needs.push({ all: [{ names: [], ahead: true }] });
  return { needs, blames };
}
