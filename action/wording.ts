import { describeEvidence, formatEvidence } from "../src/checks/summary.ts";
import type { Verdict } from "../src/checks/verdict.ts";
import { describeSettled } from "../src/text/settled.ts";
import { formatCount, formatList, shortSha } from "../src/text/words.ts";
import type { Pair } from "../src/merge/contract.ts";
import { describeFailure, FLAKY_NOTE, getBranchVerdict } from "../src/merge/report.ts";
import { type Member, pullName, type Target } from "./target.ts";
import type { Verified } from "./verified.ts";
import type { Inputs } from "./inputs.ts";
import { shortCode, formatLogTail, joinWithinLimit } from "./markdown.ts";

/** GitHub takes 65,536 characters in a comment, its marker included, and 1 MiB in a step's summary. */
const COMMENT_BYTES = 65_000;
const SUMMARY = { bytes: 1_000_000, log: 60_000 };
const MAX_FILES = 20;
const ICONS = { passes: "✅", fails: "❌", weakened: "⚠️", conflicts: "⚠️", unverified: "⏸️" };

export interface Result extends Verified {
  target: Target;
  inputs: Inputs;
}

/** Pull requests are shown by number. Any other name is untrusted text. */
const show = (name: string) => (/^#\d+$/.test(name) ? name : shortCode(name));

function formatMember({ proof, verdict: weighed, cause }: Verified, { name, commit }: Member): string {
  const { verdict, why } = getBranchVerdict(proof, name, show);
  const ranNoTest = weighed && verdict === "unverified" && !proof.baseFails;
  const words = [
    verdict === "unverified" ? "is unverified" : verdict,
    cause && verdict === "unverified" ? `because ${cause.why}` : ranNoTest ? "because no test ran" : why,
  ];
  return `${ICONS[verdict]} ${name} at ${shortSha(commit)} ${words.filter(Boolean).join(" ")}.`;
}

/** The lines of the evidence, without the names that they list. */
const formatCounts = (verdict: Verdict) =>
  describeEvidence(verdict)
    .map(({ text, blocks }) => `- ${blocks ? `**${text}**` : text}.`)
    .join("\n");

/** What the tests show of a single pull request, or which of them held no one back in a search. */
function formatTests({ verdict, seen }: Verified, format: (verdict: Verdict) => string): string[] {
  const shown = verdict ?? seen;
  const acceptor = verdict?.acceptedBy;
  return [
    shown ? format(shown) : "",
    acceptor
      ? `${shortCode(acceptor)} has approved this commit, which accepts that it weakens the checks.`
      : "",
  ].filter(Boolean);
}

/** With `name`, only for that pull request. */
function adviseOnWeakened({ proof, weakenedGroup }: Verified, name?: string): string[] {
  const sets = proof.failing.filter(({ names, weakened }) => weakened && (!name || names.includes(name)));
  const pulls = [...new Set(sets.flatMap(({ names }) => names))];
  const lead = "If the checks are meant to change, a writer can accept that: approve the newest commit of";
  if (weakenedGroup) return [`${lead} the pull request in a review, and add it to the queue again.`];
  return pulls.length > 0 ? [`${lead} ${formatList(pulls)} in a review, and run this job again.`] : [];
}

function formatPairs(found: Pair[], verb: string): string[] {
  return found.map(({ between, files }) => {
    const more = files.length > MAX_FILES ? [`${files.length - MAX_FILES} more`] : [];
    return `${formatList(between.map(show))} ${verb} ${formatList([...files.slice(0, MAX_FILES).map(shortCode), ...more])}.`;
  });
}

function formatSettled({ settled = [] }: Verified["proof"]): string[] {
  if (settled.length === 0) return [];
  return [
    `Conflicts were settled in ${describeSettled(settled, shortCode)}. Nothing was pushed, so GitHub's merge button will still report them.`,
  ];
}

/** With `name`, only the findings about that pull request and no log, for its comment. */
function formatFindings(
  { target, proof, verdict, seen, weakenedGroup, cause }: Result,
  name?: string,
): string[] {
  if (target.kind === "nothing") return [];
  const concerns = (names: string[]) => name === undefined || names.includes(name);
  const base = `${shortCode(target.base.name)} at ${shortSha(target.base.commit)}`;
  const proved = target.kind === "batch" ? `${formatList(proof.passing)} merged into ${base}` : base;
  const ending = (log = "") => (name === undefined ? `:\n\n${formatLogTail(log, SUMMARY.log)}` : ".");
  const { alreadyFailing = [], flaky = [] } = (verdict ?? seen)?.evidence ?? {};
  const passes = alreadyFailing.length > 0 ? "Nothing new fails" : "The commands pass";
  const fails = weakenedGroup
    ? "The checks are weakened"
    : cause
      ? "The commands cannot run"
      : "The commands fail";
  return [
    ...(proof.commit ? [`${passes} on ${proved}.`] : []),
    ...formatSettled(proof),
    ...(proof.flaky && flaky.length === 0 ? [FLAKY_NOTE] : []),
    ...(proof.baseFails ? [`${fails} on ${base}${ending(proof.baseLog)}`] : []),
    ...(cause ? [cause.fix] : []),
    ...formatPairs(
      proof.conflicts.filter(({ between }) => concerns(between)),
      "conflict in",
    ),
    ...proof.failing
      // The evidence of a single pull request has already said what it weakens.
      .filter(({ names, weakened }) => concerns(names) && !(weakened && verdict))
      .map((failure) => `${describeFailure(failure, show)}, merged into ${base}${ending(failure.log)}`),
    ...formatPairs(
      proof.overlaps.filter(({ between }) => concerns(between)),
      "can be merged, but both change",
    ),
  ];
}

function formatVerdicts(result: Result, name?: string): string[] {
  const { target, proof } = result;
  switch (target.kind) {
    case "nothing":
      return ["Nothing was verified."];
    case "merged":
      if (result.weakenedGroup) return [`${ICONS.weakened} The merged result weakens the checks.`];
      if (result.cause) return [`❌ The merged result is unverified because ${result.cause.why}.`];
      return [proof.baseFails ? "❌ The merged result fails." : "✅ The merged result passes."];
    case "batch":
      return target.members
        .filter((member) => name === undefined || member.name === name)
        .map((member) => formatMember(result, member));
  }
}

export function formatSummary(result: Result): string {
  const { target, proof } = result;
  const heading = `## Coppice: ${formatCount(proof.runs, "run")}`;
  return joinWithinLimit(SUMMARY.bytes, [
    heading,
    ...formatVerdicts(result),
    ...formatTests(result, formatEvidence),
    ...adviseOnWeakened(result),
    ...target.notes,
    ...formatFindings(result),
  ]);
}

/**
 * The runner masks secrets in the log and the summary, and not in comments. Only it knows what is secret, so a comment
 * has no text that the commands wrote: no log, and no name of a test or of a missing program.
 */
export function formatComment(whole: Result, name: string, summaryUrl?: string): string {
  const cause = whole.cause && {
    why: "the commands cannot run",
    fix: "The summary says why, and what to do.",
  };
  const result = { ...whole, cause };
  const summary = summaryUrl ? `[The job's summary](${summaryUrl})` : "The job's summary";
  return joinWithinLimit(COMMENT_BYTES, [
    ...formatVerdicts(result, name),
    ...formatTests(result, formatCounts),
    ...adviseOnWeakened(result, name),
    `${summary} has every verdict, the names of the tests, and the log of what failed.`,
    ...formatFindings(result, name),
  ]);
}

/** One line of plain text, for the job's log. */
export function formatHeadline(result: Result): string {
  const { target, proof, cause } = result;
  if (cause) return `The commands cannot run, because ${cause.why}. ${cause.fix}`;
  if (target.kind === "batch" && proof.baseFails)
    return `${target.base.name} fails with no pull request merged.`;
  const skipped = (target.skipped ?? []).map(
    (number) => `${ICONS.unverified} ${pullName(number)} is unverified because it comes from a fork.`,
  );
  return [...formatVerdicts(result), ...skipped, ...adviseOnWeakened(result)].join(" ");
}
