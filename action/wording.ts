import { counted, listOf, short } from "../src/text/words.ts";
import type { Pair, Proof } from "../src/merge/contract.ts";
import { failureInWords, FLAKY, standingOf } from "../src/merge/report.ts";
import { type Member, nameOf, type Subject } from "./target.ts";
import type { Inputs } from "./inputs.ts";
import { code, fenced, within } from "./markdown.ts";

/** GitHub takes 65,536 characters in a comment, its marker included, and 1 MiB in a step's summary. */
const COMMENT_BYTES = 65_000;
const SUMMARY = { bytes: 1_000_000, log: 60_000 };
const MOST_FILES = 20;
const ICONS = { passes: "✅", fails: "❌", conflicts: "⚠️", unverified: "⏸️" };

export interface Result {
  subject: Subject;
  proof: Proof;
  inputs: Inputs;
}

/** Pull requests go by their numbers. Every other name is someone else's text. */
const show = (name: string) => (/^#\d+$/.test(name) ? name : code(name));

function standing(proof: Proof, { name, commit }: Member): string {
  const { verdict, why } = standingOf(proof, name, show);
  const words = [verdict === "unverified" ? "is unverified" : verdict, why].filter(Boolean).join(" ");
  return `${ICONS[verdict]} ${name} at ${short(commit)} ${words}.`;
}

function pairs(found: Pair[], verb: string): string[] {
  return found.map(({ between, files }) => {
    const more = files.length > MOST_FILES ? [`${files.length - MOST_FILES} more`] : [];
    return `${listOf(between.map(show))} ${verb} ${listOf([...files.slice(0, MOST_FILES).map(code), ...more])}.`;
  });
}

/**
 * With a name, only the findings that concern that pull request, for its comment. The runner masks secrets in the
 * summary and not in a comment, so that has no log. Neither has the commands, which may hold a secret too.
 */
function findings({ subject, proof }: Result, name?: string): string[] {
  if (subject.kind === "nothing") return [];
  const concerns = (names: string[]) => name === undefined || names.includes(name);
  const base = `${code(subject.base.name)} at ${short(subject.base.commit)}`;
  const proved = subject.kind === "batch" ? `${listOf(proof.passing)} merged into ${base}` : base;
  const ending = (log = "") => (name === undefined ? `:\n\n${fenced(log, SUMMARY.log)}` : ".");
  return [
    ...(proof.commit ? [`The commands pass on ${proved}.`] : []),
    ...(proof.flaky ? [FLAKY] : []),
    ...(proof.baseFails ? [`The commands fail on ${base}${ending(proof.baseLog)}`] : []),
    ...pairs(
      proof.conflicts.filter(({ between }) => concerns(between)),
      "conflict in",
    ),
    ...proof.failing
      .filter(({ names }) => concerns(names))
      .map(({ names, log }) => `${failureInWords(names, show)}, merged into ${base}${ending(log)}`),
    ...pairs(
      proof.overlaps.filter(({ between }) => concerns(between)),
      "merge cleanly, but both change",
    ),
  ];
}

function verdicts({ subject, proof }: Omit<Result, "inputs">, name?: string): string[] {
  switch (subject.kind) {
    case "nothing":
      return ["Nothing was verified."];
    case "merged":
      return [proof.baseFails ? "❌ The merged result fails." : "✅ The merged result passes."];
    case "batch":
      return subject.members
        .filter((member) => name === undefined || member.name === name)
        .map((member) => standing(proof, member));
  }
}

export function summaryOf(result: Result): string {
  const { subject, proof } = result;
  const heading = `## Coppice: ${counted(proof.runs, "run")}`;
  return within(SUMMARY.bytes, [heading, ...verdicts(result), ...subject.notes, ...findings(result)]);
}

export function commentOf(result: Result, name: string, summaryUrl?: string): string {
  const summary = summaryUrl ? `[The job's summary](${summaryUrl})` : "The job's summary";
  return within(COMMENT_BYTES, [
    ...verdicts(result, name),
    `${summary} has every verdict, and the log of what failed.`,
    ...findings(result, name),
  ]);
}

/** One line of plain text, for the job's log. */
export function headlineOf({ subject, proof }: Result): string {
  if (subject.kind === "batch" && proof.baseFails)
    return `${subject.base.name} fails with no pull request merged.`;
  const skipped = (subject.skipped ?? []).map(
    (number) => `${ICONS.unverified} ${nameOf(number)} is unverified because it comes from a fork.`,
  );
  return [...verdicts({ subject, proof }), ...skipped].join(" ");
}
