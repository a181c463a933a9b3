import { describeEvidence, type Statement } from "../checks/summary.ts";
import { getVerdictKind, type Verdict } from "../checks/verdict.ts";
import { printable, printableLine } from "../text/printable.ts";
import { formatLog } from "./format-report.ts";

export function formatStatement({ text, names, more }: Statement): string {
  const listed = [...names.map(printableLine), ...(more > 0 ? [`and ${more} more`] : [])];
  return [`${text}${listed.length > 0 ? ":" : "."}`, ...listed.map((name) => `  ${name}`)].join("\n");
}

/** Logs come first, so that the verdict is what stays on the screen. `advice` says what to do next. */
export function formatVerdict(verdict: Verdict, advice: string[]): string {
  const logs = verdict.steps
    .filter(({ result }) => result !== "passed")
    .map(({ command, ending, log }) =>
      formatLog(`\`${printableLine(command)}\` fails`, `${log.trimEnd()}\n(${ending})`.replace(/^\n/, "")),
    );
  const statements = describeEvidence(verdict).map(formatStatement);
  const result = [`Verdict: ${getVerdictKind(verdict)}`, ...statements].join("\n");
  return printable([...logs, result, ...advice].join("\n\n"));
}
