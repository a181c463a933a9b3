import { formatHeadline, getCheckConclusion, type Step, type Verdict } from "../../checks/verdict.ts";
import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code, escapePlainText } from "../../text/markdown/escape.ts";
import { formatCount, shortSha, truncate } from "../../text/words.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getRunHistory, getThread } from "../model/state.ts";
import { withCommandForm } from "./comments.ts";
import {
  bullets,
  formatAgent,
  formatDuration,
  paragraphs,
  shortCode,
  table,
  takeFitting,
  withRest,
} from "./format.ts";
import { formatRemovedLines } from "./merging.ts";
import { formatLog, quoted } from "./notices.ts";
import { formatOutOfScopeFiles } from "./plans.ts";
import { leftAside } from "./set-aside.ts";

export const CHECK_NAME = "coppice / agent";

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

const RESULTS: Record<Step["result"], string> = {
  passed: "passed",
  failed: "**failed**",
  "base-fails": "fails on the base too",
};

/** One line of at most `max` UTF-16 units, which is how GitHub may count them. */
export function toTitle(text: string, max: number): string {
  return truncate(escapePlainText(text).replaceAll(/\s+/g, " ").trim(), max);
}

/** The title that the agent gave its first finished run, unless the thread has been renamed. */
export function getPullTitle({ name, namedByAgent, task, id, runs }: Thread): string {
  const own = runs.find(({ outcome, title }) => outcome === "done" && title)?.title;
  return toTitle((namedByAgent ? name : own) ?? name ?? task.title, 256) || `Thread ${id}`;
}

const formatChecks = (verdict: Verdict, config: RepositoryConfig) =>
  paragraphs(
    verdict.outOfScope && withCommandForm(formatOutOfScopeFiles(verdict.outOfScope), config["bare-commands"]),
    formatSteps(verdict, config),
  );

function formatSteps(verdict: Verdict, config: RepositoryConfig): string {
  if (verdict.unverified) return `Not verified. ${whyUnverified(verdict.unverified, config)}`;
  const rows = verdict.steps.map(({ command, result, ending, seconds }) => [
    shortCode(command),
    result === "passed" ? RESULTS.passed : `${RESULTS[result]} (${ending})`,
    verdict.byCi ? "" : formatDuration(seconds * 1000),
  ]);
  return paragraphs(
    `${verdict.byCi ? "Run by CI on" : "Run in a clean checkout of"} ${shortSha(verdict.commit)} (tree \`${shortSha(verdict.tree)}\`).`,
    table(["Command", "Result", "Time"], rows.slice(0, 30)),
    verdict.steps.some(({ result }) => result === "base-fails") &&
      `What fails on the base (${shortSha(verdict.base)}) too is the base's failure, and proves nothing about this change.`,
  );
}

function formatLogs({ steps }: Verdict, room: number): string {
  const failed = steps.filter(({ result, log }) => result !== "passed" && log.trim()).slice(0, 5);
  return paragraphs(
    ...failed.map(({ command, log }) =>
      paragraphs(`${shortCode(command)}:`, formatLog(log, room / failed.length)),
    ),
  );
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

function formatLinks(issue: Issue, { source, planTask, links }: Thread): string {
  const { number } = issue.key;
  const own = paragraphs(
    planTask ? `Part of #${number}` : issue.isPull ? `Based on #${number}.` : `Closes #${number}`,
    planTask?.issue !== undefined && `Closes #${planTask.issue}`,
    links && `Related: ${links.map((link) => `#${link}`).join(", ")}`,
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
  const runs = getRunHistory(issue, thread).filter(({ run }) => run.outcome === "done");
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

export function buildAgentCheck(verdict: Verdict, config: RepositoryConfig) {
  return {
    conclusion: getCheckConclusion(verdict),
    output: {
      title: formatHeadline(verdict),
      summary: formatChecks(verdict, config),
      text: formatLogs(verdict, 40_000) || undefined,
    },
  };
}

export function whyUnverified(why: NonNullable<Verdict["unverified"]>, config: RepositoryConfig): string {
  const file = formatConfigPath(config);
  return {
    none: `${file} has \`verify: none\`, so Coppice ran no checks.`,
    ci: `${file} has \`verify: ci\`, so the verdict comes when the checks named under \`checks\` there, or else the base's required checks, have ended.`,
    undetected: `Coppice found no test command. Name one under \`verify\` in ${file}.`,
  }[why];
}
