import type { Stacks } from "../stacks.ts";
import { bisect, focus, isDoubtful, toWanted } from "./bisect.ts";
import { isNoFlake, listMissingRuns, type Question } from "./confirm.ts";
import { type Blame, holds, isSameSet, type Streak } from "./findings.ts";
import { type Need, prepend } from "./needs.ts";

/** Up to this many branches, trying their subsets costs only a few runs. */
const SMALL_SET = 4;
/** Few failures take more than two branches, so the last candidates for the second are each tried with the first alone. */
const LAST_CANDIDATES = 3;
/** The runs in a row that follow the bisection for a failure's first member, and any other. */
const RUNS_AFTER = { first: 5, other: 3 };

/** How far a question has got. With no `need`, its blame is confirmed. */
export interface Progress {
  need?: Need;
  blame?: Blame;
}

const run = (question: Question, ...sets: string[][]): Need => ({ all: toWanted(question, sets) });

/** The non-empty sets left by removing one top of a stack or, when there are few tops, any number of them. */
function listSmallerSets(stacks: Stacks, names: string[]): string[][] {
  const tops = stacks.tops(names);
  const removals =
    tops.length > SMALL_SET
      ? tops.map((top) => [top])
      : tops.reduce<string[][]>((sets, top) => [...sets, [top], ...sets.map((set) => [...set, top])], []);
  return removals.map((gone) => names.filter((name) => !gone.includes(name))).filter((set) => set.length > 0);
}

/** Bisection alone is not enough, since one branch may fix another: a member that passed among others can fail without them. */
function confirm(question: Question, streak: Streak): Progress {
  const { findings, stacks, names, tests } = question;
  const comparison = names.slice(0, -1);
  // The confirmation runs that one anyway.
  const smaller = listSmallerSets(stacks, names).filter((set) => !isSameSet(set, comparison));
  for (const set of [...smaller, comparison]) {
    const failed = findings.fails(set, tests);
    const failure = failed || findings.fails(set);
    if (!failure) continue;
    const next = { ...question, names: set, tests: failed && set.length > 0 ? tests : undefined };
    const { last, repeated } = failure;
    const isSurprise = last.without !== undefined && !repeated && !last.weakened;
    return isSurprise || set.length === 0 ? { need: run(next, set) } : narrow(next);
  }
  const untried = smaller.filter((set) => findings.fails(set, tests) === undefined);
  const all = [...toWanted(question, untried), ...listMissingRuns(question, streak)];
  const after = all.some(({ without }) => without) ? 1 : 0;
  const { log, weakened } = streak.last;
  const blame = { names, leftOut: names.at(-1) ?? "", log, tests, ...(weakened && { weakened }) };
  return all.length > 0 ? { need: { all, after, doubted: tests ? undefined : names }, blame } : { blame };
}

/** Finds the members of a minimal failing set, newest first, by one bisection for each. */
function narrow(start: Question): Progress {
  const { findings, stacks, names } = start;
  let question = start;
  let found: string[] = [];
  let suspects = names;
  let blame: Blame | undefined;
  /** A flake looks like a failure that needs every branch, so the search would go on through all of them. */
  const repeats: string[][] = [];
  function ruleOutFlake(set: string[]): void {
    const streak = findings.fails(set, question.tests);
    if (streak && !isNoFlake(findings, streak)) repeats.push(set);
  }
  const waitFor = (need: Need) => ({
    need: {
      doubted: blame && !question.tests ? found : undefined,
      ...prepend(toWanted(question, repeats), need),
      after: !blame && findings.fails(names, start.tests) ? RUNS_AFTER.first : RUNS_AFTER.other,
    },
    blame,
  });
  for (let round = 0; ; round++) {
    const step = bisect(question, found, suspects);
    const left = round === 1 && "need" in step ? step.left : [];
    const pairs =
      left.length <= LAST_CANDIDATES ? left.map((name) => stacks.withParents([...found, name])) : [];
    for (const pair of pairs) {
      const failed = findings.fails(pair, question.tests);
      if (failed && !isDoubtful(question, failed))
        return confirm({ ...focus(question, failed), names: pair }, failed);
    }
    const untried = [found, ...pairs].filter((set) => findings.fails(set, question.tests) === undefined);
    if (round > 0 && untried.length > 0) {
      const splits = left.length > LAST_CANDIDATES && "need" in step ? step.need.splits : undefined;
      return waitFor({ ...run(question, ...untried), splits });
    }
    if (round >= 2) ruleOutFlake(stacks.withParents([...found, ...suspects]));
    if ("need" in step) return waitFor(step.need);
    const { index, streak } = step;
    question = focus(question, streak);
    if (index === names.length - 1 && names.length > SMALL_SET) ruleOutFlake(names);

    found = stacks.withParents([...found, ...suspects.slice(index, index + 1)]);
    suspects = suspects.slice(0, index).filter((name) => !found.includes(name));
    const leftOut = found.at(-1) ?? "";
    const confirmed = findings.blames.find((one) => one.leftOut === leftOut && holds(names, one.names));
    if (confirmed) return { blame: confirmed };
    blame = { names: found, leftOut, log: streak.last.log, tests: question.tests };
    const alone = findings.fails(found, question.tests);
    if (alone && isDoubtful(question, alone)) return waitFor(run(question, found));
    if (alone) return confirm({ ...focus(question, alone), names: found }, alone);
  }
}

/**
 * Looks for the cause of a failure. It tries the likeliest suspect alone, then the first few together, and then bisects.
 * With only two guesses, a misleading log wastes at most two runs.
 */
export function investigate(question: Question, suspects: string[]): Progress {
  const { findings, stacks, names, tests } = question;
  const whole = findings.fails(names, tests);
  // Narrowing a flake costs more runs than ruling it out.
  if (whole && findings.flaky && !isNoFlake(findings, whole)) return { need: run(question, names) };
  const counts = suspects.length > 1 ? [1, SMALL_SET] : suspects.map(() => 1);
  const guesses = counts.map((count) => stacks.withParents(suspects.slice(0, count)));
  const likely = guesses.find((set) => findings.fails(set, tests));
  const { need, blame } = narrow({ ...question, names: likely ?? names });
  if (likely || blame) return { need, blame };
  const untried = guesses.filter((set) => findings.fails(set, tests) === undefined);
  return { need: prepend(toWanted(question, whole ? untried : [names]), need) };
}
