import { cutMiddle } from "../../text/cut.ts";
import type { Finding, ReviewAnswer } from "../model/documents.ts";

/** Findings past this many stay in the review's own text. */
export const MAX_INLINE_FINDINGS = 8;
const MAX_ANSWER_BYTES = 30_000;

/** Such as `### src/sum.js:12`. Models add code marks, bold, ranges and titles. */
const HEADING =
  /^#{1,6} +[`*]*(?<path>[^\s`*][^`*]*?):L?(?<line>[1-9]\d{0,6})(?:[-–]L?\d+)?\b[`*]*(?<title>.*)$/;
/** What an agent may write before a path: the checkout's folder in the sandbox. */
const ROOT = /^(?:\.|\/workspace)\//;
const FENCE = /^\s*(`{3,}|~{3,})/;
const NO_FINDINGS = /^[\W_]*no findings\b/im;

/** Splits a reviewer's last message at its findings. What is no finding stays in the summary, so nothing is lost. */
export function parseReviewAnswer(answer: string): ReviewAnswer {
  const summary: string[] = [];
  const sections: { path: string; line: number; lines: string[] }[] = [];
  let fence: string | undefined;
  for (const text of cutMiddle(answer, MAX_ANSWER_BYTES).split(/\r?\n/)) {
    const mark = FENCE.exec(text)?.[1];
    if (mark && (!fence || mark.startsWith(fence))) fence = fence ? undefined : mark;
    const { path, line, title = "" } = (!fence && HEADING.exec(text)?.groups) || {};
    const lines = [title.replace(/^[\s:—–-]+/, "")];
    if (path) sections.push({ path: path.replace(ROOT, ""), line: Number(line), lines });
    else (sections.at(-1)?.lines ?? summary).push(text);
  }
  const findings = sections.map(({ lines, ...place }) => ({ ...place, text: lines.join("\n").trim() }));
  return { summary: summary.join("\n").trim(), findings };
}

/** An answer in another form may have findings anywhere in it, so only one that says so has none. */
export const isClean = ({ summary, findings }: ReviewAnswer) =>
  findings.length === 0 && NO_FINDINGS.test(summary);

/** Whether a file's patch shows the line of the new file. GitHub takes comments only on those lines. */
function showsLine(patch: string, line: number): boolean {
  return [...patch.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].some(
    ([, start, count = "1"]) => line >= Number(start) && line < Number(start) + Number(count),
  );
}

/** Marks the findings that become inline comments. `patches` has the diff of each changed file, by its path. */
export function placeFindings(findings: Finding[], patches: Map<string, string>): Finding[] {
  let room = MAX_INLINE_FINDINGS;
  return findings.map((finding) => {
    const fits = finding.text !== "" && showsLine(patches.get(finding.path) ?? "", finding.line);
    return fits && room-- > 0 ? { ...finding, isInline: true } : finding;
  });
}
