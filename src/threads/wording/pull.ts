import type { Verdict } from "../../checks/verdict.ts";
import { code, escapePlainText } from "../../text/markdown/escape.ts";
import { formatCount, truncate } from "../../text/words.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getRunHistory, getThread } from "../model/state.ts";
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

interface ChangedFile {
  path: string;
  from?: string;
  status: string;
  lines?: { added: number; removed: number };
}

/** One line of at most `max` UTF-16 units, which is how GitHub may count them. */
export function toTitle(text: string, max: number): string {
  return truncate(escapePlainText(text).replaceAll(/\s+/g, " ").trim(), max);
}

/** The title that the agent gave its first finished run, unless the thread has been renamed. */
export function getPullTitle({ name, namedByAgent, task, id, runs }: Thread): string {
  const own = runs.find(({ outcome, title }) => outcome === "done" && title)?.title;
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

/** The parts' caps add up to less than GitHub's limit for a body. */
export function formatPullBody(
  issue: Issue,
  thread: Thread,
  verdict: Verdict,
  files: ChangedFile[],
  templated = false,
): string {
  const done = getRunHistory(issue, thread).filter(({ run }) => run.outcome === "done");
  // The earlier configs of `/init` may never have passed.
  const runs = thread.init ? done.slice(-1) : done;
  const first = templated ? undefined : runs[0];
  const later = runs.slice(1);
  const latest = later.at(-1);
  return paragraphs(
    formatLinks(issue, thread),
    first && `### Summary by ${formatAgent(first.run.agent)}`,
    first && quoted(first.run.summary ?? "", latest ? 5000 : 20_000),
    latest && `### Latest run, by ${formatAgent(latest.run.agent)}`,
    latest && quoted(latest.run.summary ?? "", 15_000),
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
