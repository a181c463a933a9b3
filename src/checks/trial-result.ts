import { cut } from "../text/cut.ts";
import type { CheckSettings } from "./contract.ts";
import { failsOutsideTests, type Run } from "./results.ts";
import type { FailedBefore } from "./tree.ts";
import { formatTest, MAX_LOG_LENGTH, type Step, type Test, type TrialResult } from "./verdict.ts";

const MAX_NAMED = 20;

function listNames(lead: string, names: string[]): string {
  const rest = names.length > MAX_NAMED ? [`and ${names.length - MAX_NAMED} more`] : [];
  return [lead, ...[...names.slice(0, MAX_NAMED), ...rest].map((name) => `  ${name}`)].join("\n");
}

export const weakened = (lead: string, names: string[]) => ({
  passed: false,
  weakened: true,
  log: listNames(lead, names),
});

/** The failed tests come last, where no cut removes them. */
export function toFailure(steps: Step[], failing: Test[]): TrialResult {
  const failed = steps.filter(({ result }) => result !== "passed");
  const parts = failed.map(({ command, ending, log }) => `$ ${command}\n${log.trimEnd()}\n(${ending})`);
  if (failing.length > 0) parts.push(listNames("Failed tests:", failing.map(formatTest)));
  const log = cut(parts.join("\n\n"), MAX_LOG_LENGTH, "end");
  return { passed: false, log, cutShort: failed.some(({ cutShort }) => cutShort) };
}

export const toFailedStep = ({ verify }: CheckSettings, step: number, run: Run): Step => ({
  ...run,
  tests: undefined,
  command: verify[step] ?? "",
  result: "failed",
});

export function listUnexplained(runs: Run[]): TrialResult["unexplained"] {
  const steps = runs.flatMap((run, step) =>
    failsOutsideTests(run) && run.tests.size === 0 ? { step, runners: run.runners } : [],
  );
  return steps.length > 0 ? steps : undefined;
}

export const toFailedBefore = ({ unexplained = [] }: Pick<TrialResult, "unexplained">): FailedBefore =>
  new Map(unexplained.map(({ step, runners }) => [step, { runners, tests: new Map() }]));
