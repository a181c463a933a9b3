import type { Issue, Thread } from "../model/documents.ts";
import type { HarnessNames, Labelled } from "../model/inputs.ts";
import { COPPICE } from "../model/senders.ts";
import { activeRun, changesNoCode, getFamily, isMerged, isSettled, isSuperseded } from "../model/state.ts";
import { containsPlan, isSamePlan } from "../plans/parse.ts";
import { getLabelGroup, type LabelMode, startByLabel } from "../plans/starting.ts";
import { getTaskThreads, isDropped } from "../plans/tasks.ts";
import { LABEL_AGAIN, onlyWritersLabel, TOO_MANY_THREADS } from "../wording/notices.ts";
import { PLAN_EDITED, stillAtWork } from "../wording/plans.ts";
import type { IssueDraft } from "./draft.ts";
import { chooseHarness } from "./harnesses.ts";
import { enqueue, MAX_THREADS, resume, settle, startThread } from "./transitions.ts";

const ISSUE_REWORDED = "The issue was reworded. Read it again in your brief, and make your work fit it.";
const MODES: LabelMode[] = ["plan", "home"];

/** Undefined unless `name` is the repository's label, with or without `:harness`. GitHub ignores a label's case. */
export function parseLabel(name: string, label: string): { harness?: string } | undefined {
  const [given, ours] = [name.toLowerCase(), label.toLowerCase()];
  if (given === ours) return {};
  return given.startsWith(`${ours}:`) ? { harness: given.slice(ours.length + 1).trim() } : undefined;
}

export function onLabelled(draft: IssueDraft, event: Labelled): void {
  const { observed, config } = draft.issue;
  const label = event.label.toLowerCase();
  if (!observed.open || !observed.labels.includes(label)) return;
  if (!event.actor.writer) return draft.sayOnce(`label ${event.actor.login}`, onlyWritersLabel(event.label));
  if (applyToPlanOrHome(draft, label, event)) return;
  const harnessLabels = observed.labels.filter(
    (name) => parseLabel(name, config.label)?.harness !== undefined,
  );
  const labels = harnessLabels.length === 0 || harnessLabels.includes(label) ? [label] : harnessLabels;
  for (const name of labels) {
    const threads = claimThreads(draft, name, event.harnessNames);
    if (threads.length > 0) resumeByLabel(draft, threads, event);
    else startForLabel(draft, name, event);
  }
}

/** Those that do the issue's own work. */
const getUnfinishedThreads = (issue: Issue) =>
  issue.threads.filter(
    (thread) => !thread.init && !isSuperseded(thread) && !getFamily(issue, thread).some(isMerged),
  );

/** On a plan or a home thread, a second label picks the harness and starts no alternative. False for any other issue. */
function applyToPlanOrHome(draft: IssueDraft, given: string, event: Labelled): boolean {
  const { issue } = draft;
  const { actor, task, harnessNames, subIssues = [], leftOut = [] } = event;
  const getSuffix = (name: string) => parseLabel(name, issue.config.label)?.harness;
  const getMode = (name: string) =>
    MODES.find((mode) => mode === getSuffix(name) && !harnessNames.includes(mode));
  const label = issue.observed.labels.find(getMode) ?? given;
  const mode = getMode(label);
  const named = issue.observed.labels
    .filter((name) => !getMode(name))
    .map(getSuffix)
    .find(Boolean);
  const agent = chooseHarness(named ?? issue.config.harness, harnessNames);
  const threads = getUnfinishedThreads(issue);
  const group = getLabelGroup(issue, threads, mode, label);
  if (group.length > 0) {
    for (const thread of group)
      if (thread.label && !issue.observed.labels.includes(thread.label)) thread.label = label;
    if (named && named === getSuffix(given)) {
      if ("problem" in agent) draft.sayOnce(agent.problem, agent.problem);
      else
        for (const thread of group.filter(hasJustBegun))
          if (!thread.planTask?.harness) switchTo(thread, agent);
    }
    const settledTasks = group.filter((thread) => thread.planTask && isSettled(thread));
    if (settledTasks.some((thread) => !isSamePlan(thread.task.body, task.body)))
      draft.sayOncePerMinute(PLAN_EDITED);
    resumeByLabel(draft, group, event);
    return true;
  }

  const open = threads.filter((thread) => !isSettled(thread));
  const hasSubIssues = threads.every(changesNoCode) && subIssues.length + leftOut.length > 0;
  if (!mode && (open.length > 0 || !(hasSubIssues || containsPlan(task.body)))) return false;
  // People add labels one at a time, so a plan replaces a thread that the plain label has just started.
  const replaces =
    mode === "plan" && open.every((one) => one.label && !one.planTask && !one.kind && hasJustBegun(one));
  const refusal =
    open.length > 0 && !replaces
      ? stillAtWork(open.map(({ id }) => id))
      : "problem" in agent
        ? agent.problem
        : startByLabel(draft, mode, { label, askedBy: actor.login, task, agent }, event);
  if (refusal) draft.sayOncePerMinute(`Nothing was started. ${refusal}\n\n${LABEL_AGAIN}`);
  else for (const thread of open) settle(draft, thread, "replaced");
  return true;
}

const hasJustBegun = (thread: Thread) =>
  !thread.source && !thread.pull && !thread.runs.some(({ outcome }) => outcome === "done");

function switchTo(thread: Thread, { harness }: { harness: string }): void {
  if (thread.agent.harness === harness) return;
  thread.agent = { harness };
  const run = activeRun(thread);
  if (run) run.stop ??= "pause";
}

/** The threads that belong to a label. It claims a thread that began without it, if that thread does the same work. */
function claimThreads({ issue }: IssueDraft, label: string, harnessNames: HarnessNames): Thread[] {
  const open = getUnfinishedThreads(issue);
  const own = open.filter((thread) => thread.label === label);
  if (own.length > 0) return own;

  const { harness } = parseLabel(label, issue.config.label) ?? {};
  if (harness !== undefined && !harnessNames.includes(harness)) return [];
  const adopted = open.findLast((thread) => {
    if (thread.source ?? thread.kind) return false;
    if (harness === undefined) return !thread.label || !issue.observed.labels.includes(thread.label);
    const plain = !thread.label || thread.label === issue.config.label.toLowerCase();
    return plain && (!thread.pull || thread.agent.harness === harness);
  });
  if (!adopted) return [];
  adopted.label = label;
  if (harness !== undefined) switchTo(adopted, { harness });
  return [adopted];
}

function resumeByLabel(draft: IssueDraft, threads: Thread[], { at, actor, task }: Labelled): void {
  if (at === undefined) return;
  const waiting = threads.filter(({ hold }) => {
    if (hold?.state === "settled") return hold.why === "unlabelled" || hold.why === "issue-closed";
    // A label that was added before the hold began does not release it.
    return (hold?.state === "failed" || hold?.state === "needs-you") && hold.since < at;
  });
  const own = threads.filter((thread) => thread.kind !== "child" && !isDropped(thread));
  const tasks = getTaskThreads(draft.issue, own.at(-1)?.planTask?.plan).filter((one) => own.includes(one));
  const last = threads.every(isSettled)
    ? (tasks.length > 0 ? tasks : own.slice(-1)).filter(({ hold }) => (hold?.since ?? 0) < at)
    : [];
  for (const thread of waiting.length > 0 ? waiting : last) {
    const reworded = thread.task.title !== task.title || thread.task.body !== task.body;
    thread.task = task;
    const followsIssue = !thread.planTask && thread.kind !== "child";
    if (reworded && followsIssue && thread.runs.length > 0 && !thread.unfinished)
      enqueue(draft, thread, { origin: "retry", by: actor.login, from: COPPICE, text: ISSUE_REWORDED });
    resume(draft, thread, actor.login);
  }
}

function startForLabel(draft: IssueDraft, label: string, { actor, task, harnessNames }: Labelled): void {
  const { issue } = draft;
  const choice = chooseHarness(
    parseLabel(label, issue.config.label)?.harness ?? issue.config.harness,
    harnessNames,
  );
  if ("problem" in choice) return draft.sayOnce(choice.problem, `Nothing was started. ${choice.problem}`);
  if (issue.threads.length >= MAX_THREADS) return draft.sayOnce("threads", TOO_MANY_THREADS);
  const family = getUnfinishedThreads(issue).findLast(({ kind }) => !kind)?.family;
  startThread(draft, { label, askedBy: actor.login, task, agent: choice, family });
}
