import type { Question } from "./confirm.ts";
import { hasTest, isSameSet, type Streak } from "./findings.ts";
import type { Need, Wanted } from "./needs.ts";

/** The first suspect that makes a set fail, or else what to run, and the suspects that it may still be. */
type Bisection = { index: number; streak: Streak } | { need: Need; left: string[] };

export const toWanted = ({ tests }: Question, sets: string[][]): Wanted[] =>
  sets.map((names) => ({ names, only: tests }));

/** After one flake, no failure is believed until it repeats. Nor is that of a set that passes among others. */
export const isDoubtful = ({ findings, tests }: Question, { last, repeated }: Streak) =>
  !repeated && !last.weakened && (findings.flaky || findings.passesWithOthers(last.names, tests));

/** The tests that a smaller set does not fail have another cause, and are left for another question. */
export function focus(question: Question, { last: { failing } }: Streak): Question {
  const tests = question.tests?.filter((test) => !failing || hasTest(failing, test));
  return { ...question, tests };
}

/** Looks for the first of `suspects` that makes `found` fail, given that it passes with none of them. */
export function bisect(question: Question, found: string[], suspects: string[]): Bisection {
  const { findings, stacks, tests } = question;
  const all = stacks.withParents([...found, ...suspects]);
  const ranks = new Map(suspects.map((name, index) => [name, index]));
  const withFirst = (count: number) => all.filter((name) => (ranks.get(name) ?? -1) < count);
  const tried = findings
    .listSets()
    .map(({ names }) => ({ names, count: names.length - found.length }))
    .filter(({ names, count }) => count > 0 && names.at(-1) === (found.at(-1) ?? all[count - 1]))
    .filter(({ names, count }) => isSameSet(names, withFirst(count)))
    .toSorted((one, other) => one.count - other.count);

  const { names = all, count: failing = suspects.length } =
    tried.find((set) => findings.fails(set.names, tests)) ?? {};
  const streak = findings.fails(names, tests);
  if (streak && isDoubtful(question, streak)) return { need: { all: toWanted(question, [names]) }, left: [] };
  const only = streak ? focus(question, streak).tests : tests;
  const passing =
    tried.findLast((set) => set.count < failing && findings.fails(set.names, only) === false)?.count ?? 0;

  // A set that passes shows that the base passes, and a test that is named has been compared with the base.
  const suspectsBase = found.length + passing === 0 && failing < suspects.length && !tests;
  const base = suspectsBase && findings.fails([]) === undefined ? [[]] : [];
  if (streak && failing - passing === 1 && base.length === 0) return { index: failing - 1, streak };
  const at = (index: number) => ({ names: withFirst(passing + 1 + index), only });
  return {
    need: {
      all: toWanted(question, streak ? base : [all]),
      splits: { count: failing - passing - 1, at },
      doubted: streak && !streak.last.failures ? names : undefined,
    },
    left: suspects.slice(passing, failing),
  };
}
