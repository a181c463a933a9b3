import type { Issue, Thread } from "../model/documents.ts";
import type { IssueDraft } from "./draft.ts";
import { chooseHarness } from "./harnesses.ts";
import type { Labelled, HarnessNames } from "../model/inputs.ts";
import { enqueue, MAX_THREADS, resume, settle, startThread } from "./transitions.ts";
import { getLabelGroup, type LabelMode, startByLabel } from "../plans/labelling.ts";
import { containsPlan, isSamePlan } from "../plans/parse.ts";
import { isDropped, getTaskThreads } from "../plans/tasks.ts";
import { activeRun, changesNoCode, getFamily, isSuperseded, isMerged, isSettled } from "../model/state.ts";
import { LABEL_AGAIN, onlyWritersLabel, TOO_MANY_THREADS } from "../wording/notices.ts";
import { PLAN_EDITED, stillAtWork } from "../wording/plans.ts";

const MODES: LabelMode[] = ["plan", "home"];

/** Undefined unless `name` is the repository's label, with or without `:harness`. GitHub ignores a label's case. */
export function parseLabel(name: string, label: string): { harness?: string } | undefined {
  const [given, ours] = [name.toLowerCase(), label.toLowerCase()];
  if (given === ours) return {};
  return given.startsWith(`${ours}:`) ? { harness: given.slice(ours.length + 1).trim() } : undefined;
}

export function onLabelled(draft: IssueDraft, event: Labelled): void {
  const { seen, config, key } = draft.issue;
  const label = event.label.toLowerCase();
  if (!seen.open || !seen.labels.includes(label)) return;
  if (!event.actor.writer) {
    draft.sayOnce(`label ${event.actor.login}`, { number: key.number }, onlyWritersLabel(event.label));
    return;
  }
  if (applyToPlanOrHome(draft, label, event)) return;
  const picking = seen.labels.filter((name) => parseLabel(name, config.label)?.harness !== undefined);
  const labels = picking.length === 0 || picking.includes(label) ? [label] : picking;
  for (const name of labels) {
    const threads = claimThreads(draft, name, event.offer);
    if (threads.length > 0) resumeByLabel(draft, threads, event);
    else startForLabel(draft, name, event);
  }
}

const getUnfinishedThreads = (issue: Issue) =>
  issue.threads.filter((thread) => !isSuperseded(thread) && !getFamily(issue, thread).some(isMerged));

/** On a plan or a home thread, a second label picks the harness and starts no alternative. False for any other issue. */
function applyToPlanOrHome(draft: IssueDraft, given: string, event: Labelled): boolean {
  const { issue } = draft;
  const { actor, task, offer, subIssues = [], leftOut = [] } = event;
  const suffixOf = (name: string) => parseLabel(name, issue.config.label)?.harness;
  const modeOf = (name: string) => MODES.find((mode) => mode === suffixOf(name) && !offer.includes(mode));
  const label = issue.seen.labels.find(modeOf) ?? given;
  const mode = modeOf(label);
  const named = issue.seen.labels
    .filter((name) => !modeOf(name))
    .map(suffixOf)
    .find(Boolean);
  const agent = chooseHarness(named ?? issue.config.harness, offer);
  const threads = getUnfinishedThreads(issue);
  const crew = getLabelGroup(issue, threads, mode, label);
  if (crew.length > 0) {
    for (const thread of crew)
      if (thread.label && !issue.seen.labels.includes(thread.label)) thread.label = label;
    if (named && named === suffixOf(given)) {
      if ("problem" in agent) draft.sayOnce(agent.problem, { number: issue.key.number }, agent.problem);
      else
        for (const thread of crew.filter(hasJustBegun))
          if (!thread.planTask?.harness) switchTo(thread, agent);
    }
    if (
      crew.some((thread) => thread.planTask && isSettled(thread) && !isSamePlan(thread.task.body, task.body))
    )
      draft.sayOncePerMinute({ number: issue.key.number }, PLAN_EDITED);
    resumeByLabel(draft, crew, event);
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
  if (refusal)
    draft.sayOncePerMinute({ number: issue.key.number }, `Nothing was started. ${refusal}\n\n${LABEL_AGAIN}`);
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
function claimThreads({ issue }: IssueDraft, label: string, offer: HarnessNames): Thread[] {
  const open = getUnfinishedThreads(issue);
  const own = open.filter((thread) => thread.label === label);
  if (own.length > 0) return own;

  const { harness } = parseLabel(label, issue.config.label) ?? {};
  if (harness !== undefined && !offer.includes(harness)) return [];
  const adopted = open.findLast((thread) => {
    if (thread.source ?? thread.kind) return false;
    if (harness === undefined) return !thread.label || !issue.seen.labels.includes(thread.label);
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
  const tasks = getTaskThreads(draft.issue, own.at(-1)?.planTask?.plan).filter((thread) =>
    own.includes(thread),
  );
  const last = threads.every(isSettled)
    ? (tasks.length > 0 ? tasks : own.slice(-1)).filter(({ hold }) => (hold?.since ?? 0) < at)
    : [];
  for (const thread of waiting.length > 0 ? waiting : last) {
    const reworded = thread.task.title !== task.title || thread.task.body !== task.body;
    thread.task = task;
    if (
      reworded &&
      thread.runs.length > 0 &&
      !thread.unfinished &&
      !thread.planTask &&
      thread.kind !== "child"
    ) {
      enqueue(draft, thread, {
        origin: "retry",
        by: actor.login,
        text: "The issue was reworded. Read it again.",
      });
    }
    resume(draft, thread, actor.login);
  }
}

function startForLabel(draft: IssueDraft, label: string, { actor, task, offer }: Labelled): void {
  const { issue } = draft;
  const place = { number: issue.key.number };
  const choice = chooseHarness(parseLabel(label, issue.config.label)?.harness ?? issue.config.harness, offer);
  if ("problem" in choice)
    return draft.sayOnce(choice.problem, place, `Nothing was started. ${choice.problem}`);
  if (issue.threads.length >= MAX_THREADS) return draft.sayOnce("threads", place, TOO_MANY_THREADS);
  const rival = getUnfinishedThreads(issue).findLast(({ kind }) => !kind);
  startThread(
    draft,
    { label, askedBy: actor.login, task, agent: choice, family: rival?.family },
    { origin: "task", by: actor.login, text: "" },
  );
}
