import type { Verdict } from "../../checks/verdict.ts";
import { code, escapeInline, escapePlainText } from "../../text/markdown/escape.ts";
import { formatCount, shortSha, truncate } from "../../text/words.ts";
import { getSummary } from "../issue/summary.ts";
import type { Issue, Run, Thread } from "../model/documents.ts";
import { getThread } from "../model/state.ts";
import { bullets, formatAgent, paragraphs, takeFitting, withRest } from "./format.ts";
import { formatRemovedLines } from "./merging.ts";
import { quoted } from "./notices.ts";
import { leftAside } from "./set-aside.ts";
import { formatChecks, formatLogs } from "./verdict.ts";

/** Each identifier is the name of a command. */
export const BUTTONS = [
  { identifier: "retry", label: "Retry", description: "Run the agent again on this PR" },
  { identifier: "fork", label: "Fork", description: "Try an alternative in a new PR" },
];

const MAX_LATER_RUNS = 4;
const MAX_PUSHES = 10;

export interface ChangedFile {
  path: string;
  from?: string;
  status: string;
  lines?: { added: number; removed: number };
}

/** One line of at most `max` UTF-16 units, which is how GitHub may count them. */
export function toTitle(text: string, max: number): string {
  return truncate(escapePlainText(text).replaceAll(/\s+/g, " ").trim(), max);
}

/** The agent's latest title for the whole PR, or else that of its first finished run, unless the thread has been renamed. */
export function getPullTitle({ name, namedByAgent, task, id, runs }: Thread): string {
  const start = Math.max(
    0,
    runs.findLastIndex(({ message }) => message.fresh),
  );
  const done = runs.slice(start).filter(({ outcome }) => outcome === "done");
  const own =
    done.findLast(({ description }) => description?.title)?.description?.title ??
    done.find(({ title }) => title)?.title;
  return toTitle((namedByAgent ? name : own) ?? name ?? task.title, 256) || `Thread ${id}`;
}

function formatFiles(files: ChangedFile[]): string {
  const lines = files
    .slice(0, 100)
    .map(
      ({ path, from, status, lines: size }) =>
        `${code(path)}: ${status}${from ? ` from ${code(from)}` : ""}${size ? `, +${size.added} −${size.removed}` : ""}`,
    );
  const shown = takeFitting(lines, 10_000, "- ".length);
  return bullets(withRest(shown, files.length, (rest) => `and ${formatCount(rest, "more file")}`));
}

function formatLinks(issue: Issue, { source, planTask, links, init }: Thread): string {
  const { number } = issue.key;
  const link = planTask ? `Part of #${number}` : issue.isPull ? `Based on #${number}.` : `Closes #${number}`;
  const own = paragraphs(
    init ? `Asked for in #${number}.` : link,
    planTask?.issue !== undefined && `Closes #${planTask.issue}`,
    links && `Related: ${links.map((other) => `#${other}`).join(", ")}`,
  );
  if (!source || !("thread" in source)) return own;
  const pull = getThread(issue, source.thread)?.pull;
  return paragraphs(own, `An alternative to ${pull ? `#${pull.number}` : `thread \`${source.thread}\``}.`);
}

function formatLaterRuns(runs: Run[]): string {
  const shown = runs.slice(-MAX_LATER_RUNS);
  const which =
    shown.length < runs.length
      ? `the last ${shown.length} of its ${runs.length} later runs`
      : "each later run";
  return paragraphs(
    `The agent has changed the code and has not updated the summary. This is what it said after ${which}:`,
    ...shown.map(({ summary = "" }) => quoted(summary, 8000 / shown.length)),
  );
}

interface Commit {
  sha: string;
  subject: string;
}

function formatPushes(pushes: Commit[]): string {
  const lines = pushes
    .slice(0, MAX_PUSHES)
    .map(({ sha, subject }) => `${shortSha(sha)} ${escapeInline(truncate(subject, 100))}`);
  return paragraphs(
    "People have pushed commits that the summary does not cover:",
    bullets(withRest(lines, pushes.length)),
  );
}

interface PullFacts {
  verdict: Verdict;
  files: ChangedFile[];
  /** People's commits that are newer than the summary. */
  pushes: Commit[];
  /** The summary is the repository's template, which stands above this text. */
  isInTemplate: boolean;
}

/** The parts' caps add up to less than GitHub's limit for a body. */
export function formatPullBody(
  issue: Issue,
  thread: Thread,
  { verdict, files, pushes, isInTemplate }: PullFacts,
): string {
  const summary = getSummary(issue, thread);
  const later = summary?.later ?? [];
  return paragraphs(
    formatLinks(issue, thread),
    summary &&
      !isInTemplate &&
      paragraphs(
        `### Summary by ${formatAgent(summary.run.agent)}`,
        quoted(summary.text, later.length > 0 ? 12_000 : 20_000),
      ),
    later.length + pushes.length > 0 && "### Changed since the summary",
    later.length > 0 && formatLaterRuns(later),
    pushes.length > 0 && formatPushes(pushes),
    thread.merges.removedLines &&
      paragraphs("### Removed in a merge", formatRemovedLines(thread.merges.removedLines)),
    thread.worktree.aside && paragraphs("### Set aside", leftAside(thread.worktree.aside)),
    "### Changed files",
    formatFiles(files),
    "### Checks",
    formatChecks(verdict, issue.config),
    formatLogs(verdict, 6000),
  );
}
