import type { Verdict } from "../../../checks/verdict.ts";
import { cut } from "../../../text/cut.ts";
import { fenced } from "../../../text/markdown/escape.ts";
import { visibleText } from "../../../text/markdown/visible.ts";
import type { Message, Work } from "../../model/documents.ts";
import { paragraphs } from "../format.ts";

// What agents are told about failures and reviews.

const MAX_EVIDENCE_BYTES = 100_000;
const capped = (...parts: (string | false | undefined)[]) => cut(paragraphs(...parts), MAX_EVIDENCE_BYTES);

export interface ReviewThread {
  path: string;
  line?: number;
  startLine?: number;
  hunk: string;
  comments: { author: string; body: string }[];
}

interface FailedCheck {
  name: string;
  log: string;
}

export function formatFailedSteps({ steps }: Verdict): string {
  return capped(
    ...steps
      .filter(({ result }) => result === "failed")
      .map(({ command, ending, log }) => paragraphs(`\`${command}\` ended with ${ending}:`, fenced(log))),
  );
}

export function formatCiFailures(checks: FailedCheck[]): string {
  const room = Math.max(1000, Math.min(20_000, Math.floor(MAX_EVIDENCE_BYTES / checks.length) - 500));
  return capped(
    ...checks.map(({ name, log }) =>
      paragraphs(
        `The CI check "${name}" failed:`,
        fenced(cut(log.trim() || "(it gave no log)", room, "end")),
      ),
    ),
  );
}

export function formatReview(body: string, threads: ReviewThread[]): string {
  return capped(visibleText(body).trim(), ...threads.map(reviewThread));
}

function reviewThread({ path, line, startLine, hunk, comments }: ReviewThread): string {
  const lines =
    startLine && startLine !== line ? `, lines ${startLine}-${line}` : line ? `, line ${line}` : "";
  return paragraphs(
    `### ${path}${lines}`,
    hunk && fenced(hunk.split("\n").slice(-8).join("\n")),
    ...comments.map(({ author, body }) => formatComment(author, body)),
  );
}

/** A fence opens code only at the start of a line. */
export function formatComment(author: string, body: string): string {
  const text = visibleText(body).trim();
  return `${author} wrote:${/^(?:```|~~~)/.test(text) ? "\n" : " "}${text}`;
}

export function describeDivergence({ files }: Work, conflicts: string[]): string {
  return capped(
    `Your branch now stands at their commits, which must stay. Your files as you left them are in commit ${files}.`,
    "Look at it with `git show` or `git diff`, and make your change again on top of theirs.",
    conflicts.length > 0 && `Both changed: ${conflicts.join(", ")}`,
  );
}

export function withReplacedRequest(
  evidence: string | undefined,
  left: Message | undefined,
): string | undefined {
  if (!left?.text && !left?.evidence && !left?.news) return evidence;
  const lead =
    "This earlier request was left unfinished. Follow it only as far as the new one still wants it:";
  return capped(evidence, lead, left.text, left.evidence, left.news);
}
