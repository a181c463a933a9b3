import { Base } from "../base.ts";
import { runTestsOn } from "./mixed-runs.ts";
import type { CheckSettings } from "../contract.ts";
import { hasRunner } from "../evidence.ts";
import { leaveToCi } from "../left-to-ci.ts";
import { mixTrees } from "./mixed-tree.ts";
import { listTests, type Run, toTest } from "../results.ts";
import { listPaths, recogniseTestFiles } from "./test-files.ts";
import { Tree, withTree } from "../tree.ts";
import { isSameTest, type Verdict } from "../verdict.ts";

async function readOrRun(settings: CheckSettings, commit: string): Promise<Run[]> {
  const known = new Base(settings, commit);
  return withTree(known.tree, async () => (await known.readOrRun()).runs);
}

/**
 * How one change fares on the tests that an alternative has written: those that are new, or that show its change. With
 * no known runner, all of them count as one.
 */
export async function runTestsOfOther(all: CheckSettings, own: Verdict, other: Verdict) {
  const settings = await leaveToCi(all, own.base);
  const { mirror, verify } = settings;
  const runs = await readOrRun(settings, other.commit);
  const changes = [
    ...(await mirror.changes(own.base, own.commit)),
    ...(await mirror.changes(other.base, other.commit)),
  ];
  const mix = { code: own.commit, tests: other.commit, paths: [...new Set(listPaths(changes))] };
  const mixed = await mixTrees(mirror, { ...mix, isTest: recogniseTestFiles(runs) });
  const purpose = "the tests of an alternative";
  if (!hasRunner(runs)) {
    return withTree(new Tree(settings, mixed, purpose), async (tree) => {
      for (const step of verify.keys())
        if (!(await tree.run(step, { plain: true })).passed) return { passed: 0, total: 1 };
      return { passed: 1, total: 1 };
    });
  }
  const onBase = await readOrRun(settings, other.base);
  const shown = [...(other.evidence?.proving ?? []), ...(other.evidence?.changed ?? [])];
  const tests = listTests(runs, "passed").filter(
    (test) => !onBase[test.step]?.tests.has(test.id) || shown.some((one) => isSameTest(one, toTest(test))),
  );
  const statuses = await runTestsOn(settings, mixed, purpose, tests);
  return {
    passed: [...statuses.values()].filter((status) => status === "passed").length,
    total: tests.length,
  };
}
