import type { CheckSettings } from "../../../checks/contract.ts";
import { passesTests } from "../../../checks/definition/passes-tests.ts";
import { explain } from "../../../checks/left-to-ci.ts";
import { cannotRun, failsOutsideTests, listTests, type Run } from "../../../checks/results.ts";
import { Tree, withTree } from "../../../checks/tree.ts";
import type { Step } from "../../../checks/verdict.ts";
import type { LeftToCi } from "../../../config/schema/environment.ts";
import { printableLine } from "../../../text/printable.ts";
import { formatCount, truncate } from "../../../text/words.ts";
import { note } from "../../run-flags.ts";

export interface Tried {
  command: string;
  run: Run;
}

export type Trial =
  | { kind: "works"; passed: Tried[]; failed: LeftToCi[] }
  | { kind: "setup-fails"; step: Step }
  | { kind: "no-test-passes"; tried: Tried[] };

interface TrialRequest {
  settings: CheckSettings;
  commit: string;
  setup?: string;
  /** The user has said that this command runs the tests. */
  named?: string;
}

const MAX_SHOWN_LENGTH = 100;

export const shorten = (command: string) => truncate(printableLine(command), MAX_SHOWN_LENGTH);

export const countTests = (run: Run, status: "passed" | "failed") => listTests([run], status).length;

function describeRun(run: Run): string {
  const time = `after ${run.seconds.toFixed(1)} s`;
  if (failsOutsideTests(run)) return `failed ${time}, with ${run.ending}`;
  if (run.runners.length === 0) return `passed ${time}`;
  const failed = countTests(run, "failed");
  return `${formatCount(countTests(run, "passed"), "test")} passed${failed ? ` and ${failed} failed` : ""} ${time}`;
}

function runAll({ settings, commit, setup }: TrialRequest, verify: string[]): Promise<Tried[] | Step> {
  return withTree(new Tree({ ...settings, verify }, commit, "the base"), async (tree) => {
    const since = Date.now();
    if (setup) note(`Running ${shorten(setup)}`);
    const unprepared = await tree.prepare();
    if (unprepared) return unprepared;
    if (setup) note(`  passed after ${((Date.now() - since) / 1000).toFixed(1)} s`);
    const tried = [];
    for (const [step, command] of verify.entries()) {
      note(`Running ${shorten(command)}`);
      let run = await tree.run(step, { keepGoing: true });
      // One failure may be chance, or the fault of the hooks that collect results.
      if (failsOutsideTests(run) && !run.cutShort) run = await tree.repeat(step, run);
      note(`  ${describeRun(run)}`);
      tried.push({ command, run });
    }
    return tried;
  });
}

/** Runs the checks until all that are left have passed together, in one clean checkout. */
export async function tryChecks(request: TrialRequest): Promise<Trial> {
  const showsTestsPass = ({ command, run }: Tried) =>
    passesTests(command, run) || (command === request.named && run.runners.length === 0);
  const failed: LeftToCi[] = [];
  for (let { verify } = request.settings; ;) {
    const tried = await runAll(request, verify);
    if (!Array.isArray(tried)) return { kind: "setup-fails", step: tried };
    const passed = tried.filter(({ run }) => !cannotRun(run));
    // With a linter alone, every pull request would be green.
    if (!passed.some(showsTestsPass)) return { kind: "no-test-passes", tried };
    if (passed.length === tried.length) return { kind: "works", passed, failed };
    for (const { command, run } of tried)
      if (cannotRun(run)) failed.push({ step: command, reason: explain(run) });
    verify = passed.map(({ command }) => command);
    note("Trying again without what failed, since the rest may have needed its output");
  }
}
