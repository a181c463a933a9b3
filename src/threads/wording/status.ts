import { formatHeadline } from "../../checks/verdict.ts";
import { cut } from "../../text/cut.ts";
import { code, escapeInline } from "../../text/markdown/escape.ts";
import { firstLine, formatCount, shortSha, truncate } from "../../text/words.ts";
import { withThreadId } from "../issue/addressing.ts";
import { getResultOnOther } from "../issue/alternatives.ts";
import type { Issue, SettleReason, Thread } from "../model/documents.ts";
import {
  activeRun,
  getAgentTime,
  getElapsedTime,
  getFamily,
  getHeadStatus,
  getNextAction,
  getOpenRequest,
  getState,
  getThreadByPull,
  getUsage,
  isMerged,
} from "../model/state.ts";
import type { TranscriptEntry } from "../model/transcript.ts";
import { sumUsage, type Usage } from "../model/usage.ts";
import { getRequiredTags } from "../model/worker-needs.ts";
import {
  codeList,
  formatAgent,
  formatDiffSize,
  formatDuration,
  formatTime,
  paragraphs,
  table,
} from "./format.ts";
import { explainReview } from "./next-step.ts";
import { getNextSteps, NEXT_STEPS } from "./notices.ts";
import { planStatus, prerequisitesConflict } from "./plans.ts";
import { formatThreadRef } from "./prompts/delegation.ts";
import { approvalWanted } from "./questions.ts";
import { togetherRow, togetherSection } from "./repository/batch.ts";
import { formatSettled } from "./repository/settled.ts";
import { formatCost, formatTokenUsage } from "./spending.ts";
import { detectedRow } from "./toolchains.ts";
import { formatEvidenceSection } from "./verdict.ts";

type Activity = Exclude<TranscriptEntry, { type: "child" }>;

/** What changes while agents work. A status rendered without it changes only when a state does. */
export interface Progress {
  now: number;
  /** Leaves out what would cost edits within one state, so that nothing in the comment goes stale. */
  isBrief?: boolean;
  /** Why a worker is paused, when all are. */
  pause?: string;
  activity: Map<string, Activity>;
  /** Of the runs that are under way. */
  usage: Map<string, Usage | undefined>;
}

export const BRIEF: Progress = { now: 0, isBrief: true, activity: new Map(), usage: new Map() };

const SETTLE_REASONS: Record<SettleReason, string> = {
  merged: "Its pull request was merged.",
  "issue-closed": "The issue was closed. Its work is kept; reopening the issue resumes it.",
  "pull-closed": "Its pull request was closed. Its branch is kept; reopening it or `/retry` resumes it.",
  unlabelled: "The label was taken off. Its work is kept; putting the label on again resumes it.",
  "by-hand": "A person ended it. Its work is kept; `/resume` continues it.",
  "by-agent": "An agent that directs it has ended it. Its work is kept; `/resume` continues it.",
  planned: "Its plan was started.",
  replaced: "A plan was asked for as it began.",
  "sub-issue-closed": "Its sub-issue was closed. Its work is kept; reopen that, and `/resume` continues it.",
  returned: "Its result went to the thread that delegated it.",
  orphaned: "The thread that delegated it has ended. Its work is kept, and goes on if that thread does.",
  "not-needed": "The checks pass as they are. `/init <hints>` has an agent change them.",
  "not-picked": "An alternative was picked. Its branch is kept.",
};

function blockedBy(blocked: Exclude<Thread["waits"]["blocked"], { on: "answer" } | undefined>): string {
  if (blocked.on === "threads")
    return `It waits for the results of ${codeList(blocked.refs.map(formatThreadRef))}.`;
  if (blocked.on === "reviews")
    return `It waits for reviews to catch up: ${formatCount(blocked.limit, "pull request")} may be open or on the way (\`max-open-prs\`).`;
  if (blocked.conflict) return prerequisitesConflict(blocked.conflict);
  const { on, names } = blocked;
  if (on === "issues")
    return `It depends on ${names.slice(0, 30).join(", ")}, and starts when ${names.length > 1 ? "they are" : "that is"} closed.`;
  return `It comes after ${codeList(names)}, and starts when ${names.length > 1 ? "they have pull requests that pass" : "that has a pull request that passes"}.`;
}

/** `tags` are those that its worker needs. */
export function explainState(thread: Thread, tags: string[] = []): string {
  const { hold } = thread;
  switch (hold?.state) {
    case "settled":
      return hold.why === "merged" && thread.stack.settled
        ? `${SETTLE_REASONS.merged} Conflicts settled with no agent: ${formatSettled(thread.stack.settled)}.`
        : SETTLE_REASONS[hold.why];
    case "needs-you":
    case "failed":
      if (hold.accessLost) return hold.reason;
      // The notice of the hold has the rest.
      return `${cut(firstLine(hold.reason), 1000).replace(/( Its answer)?:$/, (end) => (end === ":" ? "." : ""))} ${getNextSteps(hold)}`;
    case "limited":
      return `${hold.overloaded ? `The model's API is overloaded or out of reach (${code(hold.overloaded)}), and is tried again` : "The agent is at its usage limit, and goes on"} at ${formatTime(hold.until)}. \`/retry <harness>\` switches now, and \`/resume\` tries sooner.`;
    case "snoozed":
      return `It goes on at ${formatTime(hold.until)}. \`/resume\` goes on now.`;
    case undefined:
      break;
  }
  const request = getOpenRequest(thread);
  if (request) return `${approvalWanted(request)} ${NEXT_STEPS.approval}`;
  const step = getNextAction(thread);
  if (thread.waits.blocked?.on === "answer") return `The agent has a question. ${NEXT_STEPS.answer}`;
  if (step === "blocked" && thread.waits.blocked)
    return `${blockedBy(thread.waits.blocked)} \`/resume\` goes on without waiting.`;
  if (step === "idle" && thread.kind)
    return thread.proposal
      ? "`/plan go` starts its plan, and `/plan <text>` asks for changes."
      : "It waits for your next `/agent <text>`.";
  if (step === "run")
    return `Waiting for a free worker${tags.length > 0 ? ` that is tagged ${tags.map(code).join(" and ")}` : ""}. \`/stop\` keeps it from starting.`;
  if (step === "running") return `Run ${thread.runs.length} is under way.`;
  if (step === "idle") return explainReview(thread);
  if (!thread.init) return "Checking the work in a clean checkout, then pushing it.";
  return thread.work
    ? "Replaying its config in a clean checkout. It is pushed if that passes."
    : "Trying the checks as they are, in a clean checkout.";
}

/** The reason without its advice, which starts at the first sentence that names a command. */
export function summarizeState({ config }: Issue, thread: Thread): string {
  const reason = explainState(thread, getRequiredTags(config, thread));
  const sentences = reason.split(/(?<=[.;]) /);
  const advice = sentences.findIndex((sentence) => sentence.includes("`/"));
  return advice > 0 ? sentences.slice(0, advice).join(" ").replace(/;$/, ".") : reason;
}

function formatActivity(entry: Activity): string {
  const text = entry.type === "tool" ? `${entry.name} ${entry.detail}` : entry.text;
  const line = text.trim().split("\n").at(-1) ?? "";
  return code(truncate(line, 120));
}

function formatSource({ source }: Thread): string | undefined {
  if (!source) return undefined;
  if ("pull" in source) return `#${source.pull} at ${shortSha(source.commit)}`;
  return `\`${source.thread}\`${source.run > 0 ? `, run ${source.run}` : ""}`;
}

/** A brief status has only a verdict that this PR must answer. `coppice / together` shows them all. */
function getShownBatchStatus(thread: Thread, isBrief = false) {
  const status = thread.pull?.state === "open" ? getHeadStatus(thread) : undefined;
  if (!status || status.alone) return undefined;
  return !isBrief || ["fails", "conflicts", "weakened"].includes(status.kind) ? status : undefined;
}

/** Whether the status of this PR would say only what its description, its checks and GitHub show. */
export function isRoutine(issue: Issue, number: number): boolean {
  const thread = getThreadByPull(issue, number);
  if (!thread || getFamily(issue, thread).length > 1 || getShownBatchStatus(thread, true)) return false;
  const isOnCourse = ["working", "in-review"].includes(getState(thread)) || isMerged(thread);
  return isOnCourse && thread.runs.length <= 1;
}

const BRIEFLY_WORKING =
  "The agent works, and its work is then checked and pushed. Many issues are active, so only changes of state are shown here. `/status` tells more.";

function formatThread({ config }: Issue, thread: Thread, progress?: Progress): string {
  const { id, base, pull, queue, runs, fallbackFrom, kind, name, role, links } = thread;
  const delegator = thread.delegation?.by.at(-1);
  const usage = getUsageSoFar(thread, progress);
  const run = activeRun(thread);
  const batchStatus = getShownBatchStatus(thread, progress?.isBrief);
  const isBrief = progress?.isBrief && getState(thread) === "working";
  const activity = run && progress?.activity.get(id);
  const step = getNextAction(thread);
  const purpose = kind && { planner: "A plan", home: "Directing the repository's threads", child: "" }[kind];
  const fallback = fallbackFrom ? `, since ${code(fallbackFrom)} was at its usage limit` : "";
  const pause = step === "run" && progress?.pause;
  const hasBacklog = queue.length > (step === "run" || step === "blocked" ? 1 : 0);
  const time = formatDuration(getTimeSoFar(thread, progress));
  const rows = {
    For: name ? escapeInline(name) : purpose,
    "Delegated by": delegator && code(formatThreadRef(delegator)),
    Role: role && code(role),
    Harness: formatAgent(thread.agent) + fallback,
    Branch: !kind && code(thread.branch),
    "Started from": base.commit && base.branch && `${shortSha(base.commit)} on ${code(base.branch)}`,
    Detected: !kind && !thread.init && thread.checks.detected && detectedRow(thread.checks.detected, config),
    "Fork of": formatSource(thread),
    // Its first PR is opened just before the state changes.
    "Pull request": pull && !(isBrief && !thread.publishing.diff) && `#${pull.number}`,
    "Stacked on": thread.stack.parent !== undefined && `#${thread.stack.parent}`,
    Related: links?.map((number) => `#${number}`).join(", "),
    Together: batchStatus && togetherRow(batchStatus),
    Paused: pause && `No worker takes new work: ${pause}. The operator can fix that.`,
    "Latest activity": activity && formatActivity(activity),
    Waiting: hasBacklog && `${formatCount(queue.length, "message")}; see \`/queue\``,
    Time: !isBrief && runs.length > 0 && `${time} in ${formatCount(runs.length, "run")}`,
    Cost: !isBrief && (usage || runs.length > (run ? 1 : 0)) && formatCost(usage),
    Tokens: !isBrief && formatTokenUsage(usage),
  };
  const filled = Object.entries(rows).flatMap(([label, value]) => (value ? [[label, value]] : []));
  const reason = isBrief ? BRIEFLY_WORKING : explainState(thread, getRequiredTags(config, thread));
  return paragraphs(`**Thread \`${id}\`: ${getState(thread)}.** ${reason}`, table(["", ""], filled));
}

const getTimeSoFar = (thread: Thread, progress?: Progress) =>
  getAgentTime(thread, progress?.now ?? activeRun(thread)?.startedAt ?? 0);

const getUsageSoFar = (thread: Thread, progress?: Progress) =>
  sumUsage([getUsage(thread), progress?.usage.get(thread.id)]);

/** Agent time against elapsed time shows what running in parallel saved. */
function formatTotals(threads: Thread[], progress?: Progress): string {
  const now = progress?.now ?? 0;
  const time = threads.reduce((total, thread) => total + getAgentTime(thread, now), 0);
  const usage = sumUsage(threads.map((thread) => getUsageSoFar(thread, progress)));
  return `**In all:** ${formatDuration(time)} of agent time in ${formatDuration(getElapsedTime(threads, now))} elapsed. Cost: ${formatCost(usage)}.`;
}

function formatResultsOnOthers(thread: Thread, family: Thread[]): string {
  return family
    .flatMap((other) => {
      const result = getResultOnOther(thread, other);
      return result ? `${result.passed} of ${result.total} of \`${other.id}\`` : [];
    })
    .join(", ");
}

function formatComparison(family: Thread[], progress?: Progress): string {
  const isCompared = family.some((thread) => formatResultsOnOthers(thread, family));
  const ifCompared = (cell: string) => (isCompared ? [cell] : []);
  const rows = family.map((thread) => [
    `\`${thread.id}\``,
    thread.pull ? `#${thread.pull.number}` : "none yet",
    formatAgent(thread.agent),
    getState(thread),
    thread.checks.verdict ? formatHeadline(thread.checks.verdict) : "not yet run",
    ...ifCompared(formatResultsOnOthers(thread, family)),
    thread.publishing.diff ? formatDiffSize(thread.publishing.diff) : "",
    formatDuration(getTimeSoFar(thread, progress)),
    formatCost(getUsageSoFar(thread, progress)),
  ]);
  return paragraphs(
    "**Alternatives.** Merge one that passes, or comment `/pick` on one; the others are then closed.",
    table(
      [
        "Thread",
        "Pull request",
        "Harness",
        "State",
        "Checks",
        ...ifCompared("Others' tests passed"),
        "Diff",
        "Time",
        "Cost",
      ],
      rows,
    ),
  );
}

/** The status as shown on the issue, or on one of its PRs. */
export function formatStatus(issue: Issue, number: number, progress?: Progress): string {
  const threads = issue.threads.filter(({ pull }) => number === issue.key.number || pull?.number === number);
  const families = new Map(threads.map((thread) => [thread.family, getFamily(issue, thread)]));
  const own = getThreadByPull(issue, number);
  const batchStatus = own ? getShownBatchStatus(own, progress?.isBrief) : issue.batchStatus;
  return paragraphs(
    number === issue.key.number && planStatus(issue),
    ...threads.map((thread) => withThreadId(issue, thread, number, formatThread(issue, thread, progress))),
    !own && issue.verdict && formatEvidenceSection(issue.verdict, issue.config),
    batchStatus && togetherSection(batchStatus),
    ...[...families.values()].map(
      (family) => family.length > 1 && !family[0]?.kind && formatComparison(family, progress),
    ),
    threads.filter(({ runs }) => runs.length > 0).length > 1 && formatTotals(threads, progress),
    "`/help` lists the commands.",
  );
}
