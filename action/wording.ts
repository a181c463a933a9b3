import { formatCount, formatList, shortSha } from "../src/text/words.ts";
import type { Pair, Proof } from "../src/merge/contract.ts";
import { describeFailure, FLAKY_NOTE, getBranchVerdict } from "../src/merge/report.ts";
import { type Member, pullName, type Target } from "./target.ts";
import type { Inputs } from "./inputs.ts";
import { shortCode, formatLogTail, joinWithinLimit } from "./markdown.ts";

/** GitHub takes 65,536 characters in a comment, its marker included, and 1 MiB in a step's summary. */
const COMMENT_BYTES = 65_000;
const SUMMARY = { bytes: 1_000_000, log: 60_000 };
const MAX_FILES = 20;
const ICONS = { passes: "✅", fails: "❌", weakened: "⚠️", conflicts: "⚠️", unverified: "⏸️" };

export interface Result {
  target: Target;
  proof: Proof;
  inputs: Inputs;
}

/** Pull requests are shown by number. Any other name is untrusted text. */
const show = (name: string) => (/^#\d+$/.test(name) ? name : shortCode(name));

function formatMember(proof: Proof, { name, commit }: Member): string {
  const { verdict, why } = getBranchVerdict(proof, name, show);
  const words = [verdict === "unverified" ? "is unverified" : verdict, why].filter(Boolean).join(" ");
  return `${ICONS[verdict]} ${name} at ${shortSha(commit)} ${words}.`;
}

function formatPairs(found: Pair[], verb: string): string[] {
  return found.map(({ between, files }) => {
    const more = files.length > MAX_FILES ? [`${files.length - MAX_FILES} more`] : [];
    return `${formatList(between.map(show))} ${verb} ${formatList([...files.slice(0, MAX_FILES).map(shortCode), ...more])}.`;
  });
}

/**
 * With `name`, only the findings about that pull request, for its comment. A comment has no log, because the runner
 * masks secrets only in the summary. Neither shows the commands, which may hold a secret too.
 */
function formatFindings({ target, proof }: Result, name?: string): string[] {
  if (target.kind === "nothing") return [];
  const concerns = (names: string[]) => name === undefined || names.includes(name);
  const base = `${shortCode(target.base.name)} at ${shortSha(target.base.commit)}`;
  const proved = target.kind === "batch" ? `${formatList(proof.passing)} merged into ${base}` : base;
  const ending = (log = "") => (name === undefined ? `:\n\n${formatLogTail(log, SUMMARY.log)}` : ".");
  return [
    ...(proof.commit ? [`The commands pass on ${proved}.`] : []),
    ...(proof.flaky ? [FLAKY_NOTE] : []),
    ...(proof.baseFails ? [`The commands fail on ${base}${ending(proof.baseLog)}`] : []),
    ...formatPairs(
      proof.conflicts.filter(({ between }) => concerns(between)),
      "conflict in",
    ),
    ...proof.failing
      .filter(({ names }) => concerns(names))
      .map((failure) => `${describeFailure(failure, show)}, merged into ${base}${ending(failure.log)}`),
    ...formatPairs(
      proof.overlaps.filter(({ between }) => concerns(between)),
      "merge cleanly, but both change",
    ),
  ];
}

function formatVerdicts({ target, proof }: Omit<Result, "inputs">, name?: string): string[] {
  switch (target.kind) {
    case "nothing":
      return ["Nothing was verified."];
    case "merged":
      return [proof.baseFails ? "❌ The merged result fails." : "✅ The merged result passes."];
    case "batch":
      return target.members
        .filter((member) => name === undefined || member.name === name)
        .map((member) => formatMember(proof, member));
  }
}

export function formatSummary(result: Result): string {
  const { target, proof } = result;
  const heading = `## Coppice: ${formatCount(proof.runs, "run")}`;
  return joinWithinLimit(SUMMARY.bytes, [
    heading,
    ...formatVerdicts(result),
    ...target.notes,
    ...formatFindings(result),
  ]);
}

export function formatComment(result: Result, name: string, summaryUrl?: string): string {
  const summary = summaryUrl ? `[The job's summary](${summaryUrl})` : "The job's summary";
  return joinWithinLimit(COMMENT_BYTES, [
    ...formatVerdicts(result, name),
    `${summary} has every verdict, and the log of what failed.`,
    ...formatFindings(result, name),
  ]);
}

/** One line of plain text, for the job's log. */
export function formatHeadline({ target, proof }: Result): string {
  if (target.kind === "batch" && proof.baseFails)
    return `${target.base.name} fails with no pull request merged.`;
  const skipped = (target.skipped ?? []).map(
    (number) => `${ICONS.unverified} ${pullName(number)} is unverified because it comes from a fork.`,
  );
  return [...formatVerdicts({ target, proof }), ...skipped].join(" ");
}
