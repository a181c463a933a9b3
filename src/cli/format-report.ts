import type { Cause } from "../checks/local-cause.ts";
import { describeEvidence } from "../checks/summary.ts";
import type { Verdict } from "../checks/verdict.ts";
import { formatCount, formatList } from "../text/words.ts";
import type { Comparison, Pair } from "../merge/contract.ts";
import type { Proof } from "../merge/search/contract.ts";
import { describeFailure, FLAKY_NOTE, getBranchVerdict } from "../merge/report.ts";
import { printable, printableLine } from "../text/printable.ts";
import { describeSettled, HOW_SETTLED } from "../text/settled.ts";
import { quoteIfNeeded, table } from "./terminal.ts";

const MAX_LOG_LINES = 60;
const MAX_FILES = 20;

function formatPairs(heading: string, found: Pair[]): string[] {
  if (found.length === 0) return [];
  const rows = found.flatMap(({ between, files, settled }) => {
    const shown = files
      .slice(0, MAX_FILES)
      .map((file) => (/\p{Cc}/u.test(file) ? JSON.stringify(file) : file));
    if (files.length > MAX_FILES) shown.push(`and ${files.length - MAX_FILES} more`);
    return (shown.length > 0 ? shown : [""]).map((file, index) => {
      const how = index < MAX_FILES && settled?.find(({ path }) => path === files[index])?.how;
      return ["", index === 0 ? formatList(between) : "", how ? `${file} (${HOW_SETTLED[how]})` : file];
    });
  });
  return [`${heading}\n${table(rows)}`];
}

function comparisonParts({ conflicts, overlaps, settled }: Comparison & Pick<Proof, "settled">): string[] {
  const mechanical = conflicts.filter((pair) => pair.mechanical);
  const listed = new Set(mechanical.map(({ between }) => JSON.stringify(between)));
  return [
    ...formatPairs(
      "Conflicts:",
      conflicts.filter((pair) => !pair.mechanical),
    ),
    ...formatPairs("Mechanical conflicts, which `coppice verify --resolve` settles:", mechanical),
    ...formatPairs(
      `These ${settled ? "can be merged" : "merge cleanly"}, but change the same files:`,
      overlaps.filter(({ between }) => !listed.has(JSON.stringify(between))),
    ),
  ];
}

export function formatLog(heading: string, log: string): string {
  const lines = printable(log).trimEnd().split("\n");
  const cut = lines.length > MAX_LOG_LINES ? ` (the last ${MAX_LOG_LINES} lines)` : "";
  return [`${heading}${cut}:`, ...lines.slice(-MAX_LOG_LINES).map((line) => `  ${line}`.trimEnd())].join(
    "\n",
  );
}

export function formatStatements(verdict: Verdict): string[] {
  return describeEvidence(verdict).map(({ text, names, notes, more }) => {
    const shown = names.map((name, index) =>
      printableLine(notes?.[index] ? `${name} (${notes[index]})` : name),
    );
    const listed = [...shown, ...(more > 0 ? [`and ${more} more`] : [])];
    return [`${text}${listed.length > 0 ? ":" : "."}`, ...listed.map((name) => `  ${name}`)].join("\n");
  });
}

function adviseOnWeakened({ failing }: Proof): string[] {
  const names = new Set(failing.flatMap(({ names, weakened }) => (weakened ? names : [])));
  const flags = [...names].map((name) => `--accept ${quoteIfNeeded(name)}`);
  return flags.length > 0
    ? [`If the checks are meant to change, run this again with ${flags.join(" ")}`]
    : [];
}

export function formatComparison(comparison: Comparison): string {
  const none = comparison.conflicts.length === 0 ? ["No conflicts."] : [];
  return printable([...none, ...comparisonParts(comparison)].join("\n\n"));
}

/** The base may be sound, since its CI may give the command something that it lacks here. */
export const DETECTED_FAILS =
  "A detected command fails here on the base too. If the base passes in its CI, name commands that work here with --run " +
  "and --setup; `coppice init` takes the same, and saves them. Otherwise fix the base.";

export const formatCause = ({ why, fix }: Cause) => `The checks cannot run, because ${why}. ${fix}`;

/** Logs come first, so that the verdicts are what stays on the screen. */
export function formatProof(
  proof: Proof,
  base: string,
  names: string[],
  maxRuns: number,
  seen: Verdict,
  cause?: Cause,
  isDetected = false,
): string {
  const rows = names.map((name) => {
    const { verdict, why } = getBranchVerdict(proof, name, String);
    return [name, `${verdict} ${cause && verdict === "unverified" ? `because ${cause.why}` : why}`];
  });
  const runs = formatCount(proof.runs, "run");
  const ifBaseFails = isDetected
    ? DETECTED_FAILS
    : `${base} fails with no branch merged. Fix it, or the command, and try again.`;
  const closing = [
    proof.commit
      ? `Proved in ${runs}: ${[base, ...proof.passing].join(" + ")}, as commit ${proof.commit}`
      : `Nothing is proved, after ${runs}.`,
    ...(proof.settled
      ? [`That commit settles the conflicts in ${describeSettled(proof.settled, printableLine)}.`]
      : []),
    ...(proof.flaky && !seen.evidence?.flaky.length ? [FLAKY_NOTE] : []),
    ...adviseOnWeakened(proof),
    ...(proof.baseFails ? [cause ? formatCause(cause) : ifBaseFails] : []),
    ...(proof.unverified.length > 0 && proof.runs >= maxRuns ? ["Raise --max-runs to go further."] : []),
  ];
  const heading = cause
    ? `The checks cannot run on ${base}`
    : isDetected
      ? `The detected checks fail here on ${base}`
      : describeFailure({ names: [base] }, String);
  const parts = [
    ...(proof.baseFails ? [formatLog(heading, proof.baseLog ?? "")] : []),
    ...proof.failing.map((failure) => formatLog(describeFailure(failure, String), failure.log)),
    ...comparisonParts(proof),
    ...formatStatements(seen),
    table([["BRANCH", "RESULT"], ...rows]),
    closing.join("\n"),
  ];
  return printable(parts.join("\n\n"));
}
