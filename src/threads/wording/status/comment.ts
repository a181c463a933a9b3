// The status comment on an issue, or on a person's PR.

import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { formatCount, shortSha, truncate } from "../../../text/words.ts";
import { withThreadId } from "../../issue/addressing.ts";
import type { Issue, Run, Thread } from "../../model/documents.ts";
import {
  activeRun,
  getAgentTime,
  getElapsedTime,
  getFamily,
  getNextAction,
  getState,
} from "../../model/state.ts";
import { sumUsage } from "../../model/usage.ts";
import { getRequiredTags } from "../../model/worker-needs.ts";
import { formatAgent, formatDuration, paragraphs } from "../format.ts";
import { planStatus } from "../plans.ts";
import { formatThreadRef } from "../prompts/delegation.ts";
import { fileList, formatCappedList, togetherRow, togetherSection } from "../repository/batch.ts";
import { formatSideCost } from "../review.ts";
import { formatCost, formatTokenUsage } from "../spending.ts";
import { explainState } from "../status.ts";
import { detectedRow } from "../toolchains.ts";
import { formatEvidenceSection } from "../verdict.ts";
import { formatComparison } from "./alternatives.ts";
import { type Activity, getTimeSoFar, getUsageSoFar, type Progress } from "./progress.ts";
import { formatState, getParentRows, getShownBatchStatus, HELP } from "./rows.ts";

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

function formatCollisions(collisions: NonNullable<Run["collisions"]>): string {
  const others = formatCappedList(
    collisions.map(({ other }) => `\`${other}\` of #${parseInt(other)}`),
    10,
  );
  const files = fileList([...new Set(collisions.flatMap((collision) => collision.files))]);
  return `${files}, with ${others}. The agents have been told. If their pull requests conflict, the newer is stacked on the older.`;
}

const BRIEFLY_WORKING =
  "The agent is working. Its work is then checked and pushed. Many issues are active, so only changes of state are shown here. `/status` tells more.";

function formatThread(issue: Issue, thread: Thread, progress?: Progress): string {
  const { config } = issue;
  const { id, base, pull, queue, runs, fallbackFrom, fallbackReason, kind, name, role, links } = thread;
  const delegator = thread.delegation?.by.at(-1);
  const usage = getUsageSoFar(thread, progress);
  const run = activeRun(thread);
  const batchStatus = getShownBatchStatus(thread, progress?.isBrief);
  const isBrief = progress?.isBrief && getState(thread) === "working";
  const activity = run && progress?.activity.get(id);
  const step = getNextAction(thread);
  const purpose = kind && { planner: "A plan", home: "Directing the repository's threads", child: "" }[kind];
  const fallback = fallbackFrom
    ? `, since ${code(fallbackFrom)} was at its usage limit${fallbackReason ? ` (${code(fallbackReason)})` : ""}`
    : "";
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
    ...getParentRows(issue, thread),
    Related: links?.map((number) => `#${number}`).join(", "),
    Together: batchStatus && togetherRow(batchStatus),
    "Changes the same lines": run?.collisions && formatCollisions(run.collisions),
    Paused: pause && `No worker takes new work: ${pause}. The operator can fix that.`,
    "Latest activity": activity && formatActivity(activity),
    Waiting: hasBacklog && `${formatCount(queue.length, "message")}; see \`/queue\``,
    Time: !isBrief && runs.length > 0 && `${time} in ${formatCount(runs.length, "run")}`,
    Cost: !isBrief && (usage || runs.length > (run ? 1 : 0)) && formatCost(usage),
    Tokens: !isBrief && formatTokenUsage(usage),
  };
  const reason = isBrief ? BRIEFLY_WORKING : explainState(thread, getRequiredTags(config, thread));
  return formatState(thread, reason, rows);
}

/** Agent time against elapsed time shows what running in parallel saved. */
function formatTotals(threads: Thread[], progress?: Progress): string {
  const now = progress?.now ?? 0;
  const time = threads.reduce((total, thread) => total + getAgentTime(thread, now), 0);
  const usage = sumUsage(threads.map((thread) => getUsageSoFar(thread, progress)));
  return `**Total:** ${formatDuration(time)} of agent time in ${formatDuration(getElapsedTime(threads, now))} elapsed. Cost: ${formatCost(usage)}.`;
}

export function formatStatus(issue: Issue, progress?: Progress): string {
  const { threads, key, verdict, batchStatus } = issue;
  const families = new Map(threads.map((thread) => [thread.family, getFamily(issue, thread)]));
  return paragraphs(
    planStatus(issue),
    ...threads.map((thread) =>
      withThreadId(issue, thread, key.number, formatThread(issue, thread, progress)),
    ),
    verdict && formatEvidenceSection(verdict, issue.config),
    batchStatus && togetherSection(batchStatus),
    ...[...families.values()].map((family) => formatComparison(family, progress)),
    threads.filter(({ runs }) => runs.length > 0).length > 1 && formatTotals(threads, progress),
    formatSideCost(issue),
    HELP,
  );
}
