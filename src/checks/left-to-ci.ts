import { Base } from "./base.ts";
import type { CheckSettings } from "./contract.ts";
import { failsOutsideTests, listTests, type Run } from "./results.ts";
import { withTree } from "./tree.ts";
import { findMissingProgram } from "./verdict.ts";

const NAMES_TESTS = /\b(c?tests?|specs?|pytest|jest|vitest|mocha|ava|tap|tox|nox)\b/i;
const NAMES_OTHER_CHECK = /lint|types?\b|typescript|\btsc\b|\btsd\b|format/i;

const passesNoTest = (run: Run) => listTests([run], "passed").length === 0;

export const cannotRun = (run: Run) =>
  failsOutsideTests(run) || (passesNoTest(run) && listTests([run], "failed").length > 0);

export const runsTests = (command: string, { runners }: Run) =>
  runners.length > 0 || (NAMES_TESTS.test(command) && !NAMES_OTHER_CHECK.test(command));

export function explain(run: Run): string {
  const program = findMissingProgram(run.log);
  if (program) return `it needs ${program}, which is not here`;
  if (run.log.includes("The sandbox refused"))
    return "it fails here on the base, and the sandbox refused a host";
  return `it fails here on the base, with ${failsOutsideTests(run) ? run.ending : "no test that passes"}`;
}

/** For each command, why it is left to CI, if it is. */
function chooseLeft({ verify, fromCi = [] }: CheckSettings, runs: Run[]): (string | undefined)[] {
  const steps = runs.map((run, step) => {
    const command = verify[step] ?? "";
    return { run, command, fails: cannotRun(run), isTest: runsTests(command, run) };
  });
  if (steps.every(({ fails }) => fails)) return [];
  // A linter's pass must not stand for tests that cannot run. What failed before them may be the cause, so it stays too.
  const tests = steps.filter(({ isTest }) => isTest);
  const works = ({ run, fails }: (typeof steps)[number]) =>
    !fails && !(run.runners.length > 0 && passesNoTest(run));
  if (tests.length > 0 && !tests.some(works)) return [];
  return steps.map(({ run, command, fails }) =>
    fails && fromCi.includes(command) ? explain(run) : undefined,
  );
}

async function findLeft(settings: CheckSettings, commit: string): Promise<(string | undefined)[]> {
  const { cache, mirror } = settings;
  const tree = await mirror.tree(commit);
  const stored = await cache.get(tree);
  if (stored) return stored.map(({ left }) => left);
  const base = new Base(settings, commit);
  const reasons = chooseLeft(settings, await withTree(base.tree, () => base.run()));
  if (reasons.some(Boolean))
    await cache.set(
      tree,
      reasons.map((left) => ({ runners: [], tests: [], left })),
    );
  return reasons;
}

/**
 * Takes out the checks that come from a workflow and cannot run here on the base. Only the base decides that, so no
 * change can get a check left out. The others are then tried without them, since they may have needed their output.
 */
export async function leaveToCi(settings: CheckSettings, base: string): Promise<CheckSettings> {
  const { verify, cache, fromCi = [], leftToCi = [] } = settings;
  if (!verify.some((command) => fromCi.includes(command))) return settings;
  const reasons = await findLeft(settings, base);
  const left = verify.flatMap((step, index) => (reasons[index] ? { step, reason: reasons[index] } : []));
  if (left.length === 0) return settings;
  const suffix = `-${reasons.flatMap((reason, index) => (reason ? index : [])).join(".")}`;
  const rest: CheckSettings = {
    ...settings,
    verify: verify.filter((_, index) => !reasons[index]),
    leftToCi: [...left, ...leftToCi],
    cache: { get: (tree) => cache.get(tree + suffix), set: (tree, runs) => cache.set(tree + suffix, runs) },
  };
  return leaveToCi(rest, base);
}

/** What a verdict says of the checks and tools that were not as in the repository's CI. */
export const listDifferences = ({ leftToCi, substitutes }: CheckSettings) => ({
  leftToCi: leftToCi?.length ? leftToCi : undefined,
  substitutes: substitutes?.length ? substitutes : undefined,
});
