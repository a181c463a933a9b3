import { Base, runExclusively } from "./base.ts";
import type { CheckSettings } from "./contract.ts";
import { cannotRun, failsOutsideTests, fromStored, type Run } from "./results.ts";
import { withTree } from "./tree.ts";
import { findMissingProgram } from "./verdict.ts";

export function explain(run: Run): string {
  const program = findMissingProgram(run.log);
  if (program) return `it needs ${program}, which is not here`;
  if (run.log.includes("The sandbox refused"))
    return "it fails here on the base, and the sandbox refused a host";
  return `it fails here on the base, with ${failsOutsideTests(run) ? run.ending : "no test that passes"}`;
}

/** For each command, why it is left to CI, if it is. */
async function chooseLeft(
  { verify, fromCi = [] }: CheckSettings,
  runs: Run[],
): Promise<(string | undefined)[]> {
  const { passesTests } = await import("./definition/passes-tests.ts");
  // A linter's pass must not stand for tests that cannot run. What failed before them may be the cause, so it stays too.
  if (!runs.some((run, step) => passesTests(verify[step] ?? "", run))) return [];
  return runs.map((run, step) =>
    cannotRun(run) && fromCi.includes(verify[step] ?? "") ? explain(run) : undefined,
  );
}

async function findLeft(settings: CheckSettings, commit: string): Promise<(string | undefined)[]> {
  const { cache, mirror } = settings;
  const tree = await mirror.tree(commit);
  const results = await cache.get(tree);
  if (results && !fromStored(results).some(cannotRun)) return [];
  // Under the tree's own key, another job could read this as a base that has no tests to drop.
  const key = `${tree}-left`;
  const stored = await cache.get(key);
  if (stored) return stored.map(({ left }) => left);
  const base = new Base(settings, commit);
  const reasons = await chooseLeft(settings, await withTree(base.tree, () => base.run()));
  if (reasons.some(Boolean))
    await cache.set(
      key,
      reasons.map((left) => ({ runners: [], tests: [], left })),
    );
  return reasons;
}

/**
 * Takes out the checks that come from a workflow and can run neither on the base nor on the commit that names them. So
 * no change gets a check left out by building on an old commit, or on a branch that breaks it. The others are then tried
 * without them, since they may have needed their output.
 */
export async function leaveToCi(settings: CheckSettings, base: string): Promise<CheckSettings> {
  const { verify, cache, fromCi = [], leftToCi = [], source = base } = settings;
  if (!verify.some((command) => fromCi.includes(command))) return settings;
  const find = (commit: string) => runExclusively(settings, commit, () => findLeft(settings, commit));
  const onBase = await find(base);
  const onSource = onBase.some(Boolean) ? await find(source) : [];
  const reasons = onBase.map((reason, index) => onSource[index] && reason);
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
