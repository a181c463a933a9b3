import { getVerdictKind, NO_EVIDENCE, type Verdict } from "../checks/verdict.ts";
import { printable, printableLine } from "../text/printable.ts";
import { formatLog, formatStatements } from "./format-report.ts";

/** Logs come first, so that the verdict is what stays on the screen. `advice` says what to do next. */
export function formatVerdict(verdict: Verdict, advice: string[]): string {
  const logs = verdict.steps
    .filter(({ result }) => result !== "passed")
    .map(({ command, ending, log }) =>
      formatLog(`\`${printableLine(command)}\` fails`, `${log.trimEnd()}\n(${ending})`.replace(/^\n/, "")),
    );
  const result = [`Verdict: ${getVerdictKind(verdict)}`, ...formatStatements(verdict)].join("\n");
  return printable([...logs, result, ...advice].join("\n\n"));
}

/** What was left to CI or ran on other tools, which the JSON has no key for. */
export const formatDifferences = (verdict: Verdict) =>
  formatStatements({ ...verdict, steps: [], evidence: NO_EVIDENCE });
