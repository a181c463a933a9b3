import { counted, listOf } from "../text/words.ts";
import type { Comparison, Pair, Proof } from "../merge/contract.ts";
import { failureInWords, FLAKY, printable, standingOf } from "../merge/report.ts";
import { table } from "./terminal.ts";

const MOST_LOG_LINES = 60;
const MOST_FILES = 20;

function pairs(heading: string, found: Pair[]): string[] {
  if (found.length === 0) return [];
  const rows = found.flatMap(({ between, files }) => {
    const shown = files
      .slice(0, MOST_FILES)
      .map((file) => (/\p{Cc}/u.test(file) ? JSON.stringify(file) : file));
    if (files.length > MOST_FILES) shown.push(`and ${files.length - MOST_FILES} more`);
    return (shown.length > 0 ? shown : [""]).map((file, index) => [
      "",
      index === 0 ? listOf(between) : "",
      file,
    ]);
  });
  return [`${heading}\n${table(rows)}`];
}

function comparisonParts({ conflicts, overlaps }: Comparison): string[] {
  return [
    ...pairs("Conflicts:", conflicts),
    ...pairs("These merge cleanly, but change the same files:", overlaps),
  ];
}

function logPart(heading: string, log: string): string {
  const lines = printable(log).trimEnd().split("\n");
  const cut = lines.length > MOST_LOG_LINES ? ` (the last ${MOST_LOG_LINES} lines)` : "";
  return [`${heading}${cut}:`, ...lines.slice(-MOST_LOG_LINES).map((line) => `  ${line}`.trimEnd())].join(
    "\n",
  );
}

export function comparisonInWords(comparison: Comparison): string {
  const none = comparison.conflicts.length === 0 ? ["No conflicts."] : [];
  return printable([...none, ...comparisonParts(comparison)].join("\n\n"));
}

/** Logs come first, so that the verdicts are what stays on the screen. */
export function proofInWords(proof: Proof, base: string, names: string[], mostRuns: number): string {
  const rows = names.map((name) => {
    const { verdict, why } = standingOf(proof, name, String);
    return [name, `${verdict} ${why}`];
  });
  const runs = counted(proof.runs, "run");
  const closing = [
    proof.commit
      ? `Proved in ${runs}: ${[base, ...proof.passing].join(" + ")}, as commit ${proof.commit}`
      : `Nothing is proved, after ${runs}.`,
    ...(proof.flaky ? [FLAKY] : []),
    ...(proof.baseFails
      ? [`${base} fails with no branch merged. Mend it, or the command, and try again.`]
      : []),
    ...(proof.unverified.length > 0 && proof.runs >= mostRuns ? ["Raise --max-runs to go further."] : []),
  ];
  const parts = [
    ...(proof.baseFails ? [logPart(failureInWords([base], String), proof.baseLog ?? "")] : []),
    ...proof.failing.map((failure) => logPart(failureInWords(failure.names, String), failure.log)),
    ...comparisonParts(proof),
    table([["BRANCH", "RESULT"], ...rows]),
    closing.join("\n"),
  ];
  return printable(parts.join("\n\n"));
}
