import { isGreen } from "../../checks/verdict.ts";
import { splitReport } from "../../text/agent-report.ts";
import { cut, cutMiddle } from "../../text/cut.ts";
import { hasAnswers, owesAnswers, replyWithAnswers, takeComments } from "../answers/rules.ts";
import type { Message, Run, SetAsideWork, Thread, ThreadRef } from "../model/documents.ts";
import type { EventOf, RunEnded } from "../model/inputs.ts";
import { activeRun, getNextAction, isMerged } from "../model/state.ts";
import { onPlannerFinished } from "../plans/planner.ts";
import { isUnstartedRootTask } from "../plans/tasks.ts";
import { paragraphs } from "../wording/format.ts";
import * as notices from "../wording/notices.ts";
import { HELD_AFTER_CRASH } from "../wording/prompts/crashes.ts";
import { questionAsked, youAsked } from "../wording/questions.ts";
import { leftAside, setAsideReminder } from "../wording/set-aside.ts";
import { stopAtBudget } from "./budgets.ts";
import { addToMessage, takeUp } from "./directions.ts";
import type { IssueDraft } from "./draft.ts";
import { useFixRound } from "./merges.ts";
import { getSummary, makesWholePull, restackOn } from "./summary.ts";
import { fail, hold, holdForHuman, settle, startPublishing } from "./transitions.ts";
import { applyBackoff, onOverloaded, onUsageLimit, wasRefused } from "./usage-limits.ts";
import { isSameRef } from "./waits.ts";

/** A dying worker ends all of its runs, and most of them are not the cause. */
const MAX_CRASHES = 5;
const MAX_RUNS = 100;
/** Runs that the provider refused do not count towards `MAX_RUNS`, up to this many. */
const MAX_REFUSED_RUNS = 200;
const MAX_REPAIRS = 10;
const MAX_UPDATES_BYTES = 40_000;
/** Older runs keep less, so that a document stays small. Their transcripts have the rest. */
const MAX_SUMMARY_BYTES = { latest: 30_000, older: 2000 };
const MAX_DESCRIPTION_BYTES = 20_000;

export function onRunStarted(draft: IssueDraft, thread: Thread, event: EventOf<"run-started">): void {
  const [message] = thread.queue;
  if (!message || getNextAction(thread) !== "run") return;
  if (!event.mergeLeft && (thread.base.branch ?? event.base.branch) !== event.base.branch) return;
  const read = JSON.stringify([event.message, event.agent, event.before]);
  if (read !== JSON.stringify([message, message.agent ?? thread.agent, thread.work])) return;
  const refused = thread.runs.filter(wasRefused).length;
  if (thread.runs.length - Math.min(refused, MAX_REFUSED_RUNS) >= MAX_RUNS)
    return holdForHuman(draft, thread, notices.tooManyRuns(MAX_RUNS), message);
  const { plan } = draft.issue;
  // The first tasks of a plan start from the commit that the earliest of them found.
  const isRoot = plan && isUnstartedRootTask(plan.id, thread);
  if (isRoot && (plan.commit ??= event.base.commit) !== event.base.commit) return;
  draft.issue.config = event.config;
  // The start may yet be refused below, but only for a merge that nobody asked for.
  takeUp(thread, message);
  thread.checks.detected = event.detected;
  if (event.stacked) {
    const { parent, builtOn } = event.stacked;
    thread.stack.parent = parent;
    thread.planTask &&= { ...thread.planTask, builtOn };
    message.supportingText = paragraphs(message.supportingText, event.stacked.supportingText) || undefined;
  }
  if (event.mergeLeft) {
    if (!useFixRound(draft, thread, event.mergeLeft.problem)) return;
    restackOn(thread, event.mergeLeft.parent, message.merge);
    Object.assign(message, { supportingText: event.mergeLeft.supportingText, merge: undefined });
    thread.stack.needsRetarget ||= thread.base.branch !== event.base.branch || undefined;
    thread.merges.unresolved = event.mergeLeft.unresolved;
    const { repair } = event.mergeLeft;
    const earlier = (thread.merges.repairs ?? []).filter(({ from }) => from !== repair?.from);
    if (repair) thread.merges.repairs = [...earlier, repair].slice(-MAX_REPAIRS);
  }
  thread.queue.shift();
  if (message.agent)
    Object.assign(thread, { agent: message.agent, fallbackFrom: undefined, fallbackReason: undefined });
  thread.waits.ignoresUsageLimit = undefined;
  thread.proposal = undefined;
  if (!thread.permissions.request?.answer) thread.permissions.request = undefined;
  thread.base = event.base;
  thread.work = event.start.work;
  thread.pushed = event.start.pushed;
  thread.hasPersonsWork = event.start.hasPersonsWork;
  if (message.fresh) {
    thread.conversation = undefined;
    thread.merges = { ...thread.merges, unresolved: undefined, repairs: undefined };
    thread.worktree.aside = undefined;
    thread.stack.formerParents = undefined;
  }
  takeComments(thread, message, event.inlineComments);
  if (thread.publishing.pending) startPublishing(draft, thread);
  thread.runs.push({
    number: thread.runs.length + 1,
    message,
    agent: thread.agent,
    startedAt: draft.now,
    from: event.start.work.head,
    steering: [],
  });
}

export function onQuestionAsked(thread: Thread, question: string): void {
  const run = activeRun(thread);
  if (run) run.question = cut(paragraphs(run.question, question), MAX_UPDATES_BYTES);
}

export function onSteered(thread: Thread, id: number): void {
  const run = activeRun(thread);
  const message = run?.steering.find((waiting) => waiting.id === id);
  if (!run || !message) return;
  run.steering = run.steering.filter((waiting) => waiting !== message);
  run.message = withSteering(thread, run.message, [message]);
  takeComments(thread, message);
}

function withSteering(thread: Thread, message: Message, steering: Message[]): Message {
  const joined = { ...message };
  for (const words of steering) addToMessage(thread, joined, words, "steering");
  return { ...joined, replyTo: message.replyTo ?? steering[0]?.replyTo };
}

export function onRunEnded(draft: IssueDraft, thread: Thread, event: RunEnded): void {
  const run = activeRun(thread);
  if (run?.number !== event.run) return;
  recordRun(draft, thread, run, event);
  if (isMerged(thread)) return;

  const { result } = event;
  const steering = run.steering.splice(0);
  const ended = result.kind === "done" || result.kind === "empty";
  const waits = ended && !run.question ? getThreadsToWaitFor(thread, run, result.kind === "empty") : [];
  if (waits.length > 0) thread.waits.blocked = { on: "threads", refs: waits };
  if (waits.length > 0 && thread.kind === "home" && ended) postSummary(draft, thread, run, result.summary);
  const waiting = Boolean(run.question) || waits.length > 0;
  const unmentioned = ended && !waiting ? takeUnmentioned(thread) : [];
  const reminds = unmentioned.length > 0 && !run.message.reminded && run.stop !== "drop";
  if (ended && (waiting || reminds)) run.outcome = "waiting";
  else if (ended) {
    thread.merges.unresolved = undefined;
    thread.permissions = {};
    thread.queue.unshift(...steering);
    const { aside } = thread.worktree;
    const publishesNothing = thread.kind ?? (result.kind === "empty" || isPushed(thread, run));
    // Otherwise the PR's description lists it.
    if (run.message.reminded && aside && publishesNothing) draft.reply(thread, leftAside(aside), run.message);
    if (thread.kind) return finishWithoutPull(draft, thread, run, result.summary, event);
    if (result.kind === "done") return finishWithChanges(draft, thread, run, result.refusedHosts);
    thread.publishing.pending = undefined;
    if (thread.queue.length > 0) return postRunResult(draft, thread, run);
    return holdAfterNoChange(draft, thread, run, notices.changedNothing(run.summary, result.refusedHosts));
  }

  const crashed = result.kind === "interrupted" && result.crashed;
  const crashes = (run.message.crashes ?? 0) + Number(crashed);
  if (result.kind === "failed") fail(draft, thread, result.reason);
  if (result.kind === "over-budget") stopAtBudget(draft, thread, result.limit);
  if (run.question && run.stop !== "drop") {
    thread.waits.blocked = { on: "answer" };
    draft.reply(thread, questionAsked(run.message.by, thread, run.question), run.message);
  }
  if (result.kind === "limited")
    onUsageLimit(draft, thread, run.message, { ...result, until: applyBackoff(draft, thread, result.until) });
  if (result.kind === "overloaded") onOverloaded(draft, thread, result);
  if (crashes >= MAX_CRASHES) fail(draft, thread, notices.keepsCrashing(crashes));
  if (crashed && draft.issue.config["after-crash"] === "hold") holdForHuman(draft, thread, HELD_AFTER_CRASH);
  if (run.stop === "drop") return void thread.queue.unshift(...steering);

  const rest = { ...withSteering(thread, run.message, steering), fresh: undefined, agent: undefined };
  if (crashed && result.updates)
    rest.updates = cut(paragraphs(rest.updates, result.updates), MAX_UPDATES_BYTES, "end");
  if (run.question)
    rest.updates = cut(paragraphs(rest.updates, youAsked(run.question)), MAX_UPDATES_BYTES, "end");
  else if (waits.length > 0) rest.updates &&= cut(rest.updates, MAX_UPDATES_BYTES, "end");
  if (reminds)
    Object.assign(rest, { reminded: true, updates: paragraphs(rest.updates, setAsideReminder(unmentioned)) });
  if (thread.hold) thread.unfinished = { ...rest, crashes: 0 };
  else thread.queue.unshift({ ...rest, crashes });
}

/** Returns the set-aside work that the agent has not been reminded of, and marks it as mentioned. */
function takeUnmentioned({ worktree: { aside = [] } }: Thread): SetAsideWork[] {
  const unmentioned = aside.filter(({ told }) => !told);
  for (const one of unmentioned) one.told = true;
  return unmentioned;
}

/** A thread waits for all of its children automatically in two cases: it has changed nothing yet, or it is itself a child. */
function getThreadsToWaitFor(thread: Thread, { waits, stop }: Run, empty: boolean): ThreadRef[] {
  const { kind, queue } = thread;
  const awaited = thread.waits.results ?? [];
  if (stop === "drop") return [];
  const waitsForAll = queue.length === 0 && (kind ? kind === "child" : empty);
  const named = awaited.filter((ref) => waits?.some((other) => isSameRef(ref, other)));
  return (named.length === 0 && waitsForAll ? awaited : named).map(({ result: _result, ...ref }) => ref);
}

function finishWithoutPull(draft: IssueDraft, thread: Thread, run: Run, summary: string, event: RunEnded) {
  const { options = { harnessNames: [], roles: [] } } = event;
  run.outcome = "done";
  if (thread.kind === "planner") return onPlannerFinished(draft, thread, run, summary, options);
  if (run.message.replyTo ?? thread.kind === "home") postSummary(draft, thread, run, summary);
  if (thread.kind === "child" && thread.queue.length === 0 && !thread.hold) settle(draft, thread, "returned");
}

function postSummary(draft: IssueDraft, thread: Thread, { message }: Run, summary: string): void {
  draft.reply(thread, notices.formatAnswer(message, summary, false), message);
}

function recordRun(draft: IssueDraft, thread: Thread, run: Run, event: RunEnded): void {
  const { result, saved, aside, unsaved, usage, model, children } = event;
  const isWhole = makesWholePull(draft.issue, thread, run.message);
  const previous = thread.runs.at(-2);
  if (previous) {
    const max = MAX_SUMMARY_BYTES.older;
    const { text, updates } = previous.message;
    // A run that gave no description may stand for one.
    if (previous.description || getSummary(draft.issue, thread)?.run !== previous)
      previous.summary &&= cutMiddle(previous.summary, max);
    previous.message = {
      ...previous.message,
      text: cut(text, max),
      supportingText: undefined,
      updates: updates && cut(updates, max, "end"),
    };
    previous.question &&= cut(previous.question, max);
  }
  if (saved) {
    thread.work = saved.work;
    thread.worktree.token = saved.token;
    // A conversation that missed a run would mislead its harness, so it is dropped in favour of a hand-off.
    thread.conversation = saved.conversation;
  }
  recordAside(thread, aside);
  thread.worktree.unsaved = unsaved;
  run.endedAt = draft.now;
  run.outcome = result.kind;
  run.usage = usage;
  run.model = model;
  run.children = children;
  run.work = thread.work;
  run.conversation = thread.conversation;
  if ("summary" in result) recordReport(thread, run, result.summary, isWhole);
  if ("reason" in result) run.summary = result.reason;
}

/** With `isWhole`, what the agent says of its run also describes the PR. */
function recordReport({ kind, runs }: Thread, run: Run, lastMessage: string, isWhole: boolean): void {
  const { title, summary, description } = kind ? { summary: lastMessage } : splitReport(lastMessage);
  run.title = title && cut(title, 500);
  run.summary = cutMiddle(summary, MAX_SUMMARY_BYTES.latest);
  const whole = description ?? (isWhole && !kind ? { title, text: summary } : undefined);
  if (!whole) return;
  const present = runs.findLast((one) => one.description && one.outcome === "done");
  for (const older of runs)
    if (older.description && older !== present)
      older.description.text = cutMiddle(older.description.text, MAX_SUMMARY_BYTES.older);
  run.description = {
    title: whole.title && cut(whole.title, 500),
    text: cutMiddle(whole.text, MAX_DESCRIPTION_BYTES),
  };
}

export function recordAside(thread: Thread, aside?: SetAsideWork[]): void {
  if (!aside) return;
  const told = new Set(thread.worktree.aside?.flatMap((one) => (one.told ? one.commit : [])));
  // Only the first save after a reset reports it.
  const resets = thread.worktree.aside?.filter((one) => one.kind === "reset" && !one.told).slice(-1) ?? [];
  const others = aside.filter(({ commit }) => commit !== resets[0]?.commit);
  const all = [...resets, ...others].map((one) => ({ ...one, told: told.has(one.commit) }));
  thread.worktree.aside = all.length > 0 ? all : undefined;
}

const isPushed = ({ pull, publishing, stack, pushed }: Thread, run: Run) =>
  pull?.state === "open" && !publishing.pending && !stack.needsRetarget && run.work?.head === pushed;

function finishWithChanges(draft: IssueDraft, thread: Thread, run: Run, refusedHosts?: string[]): void {
  const unchanged = isPushed(thread, run);
  // The failure may have been a flake, or the config may have been fixed since.
  const retried = run.message.origin === "retry" || run.message.retried;
  const { verdict } = thread.checks;
  const again = unchanged && retried && verdict && !isGreen(verdict);
  if (!unchanged || again) {
    thread.publishing.runToAnswer = run.number;
    return startPublishing(draft, thread, again ? { again } : {});
  }
  const isUnasked = ["fix", "merge"].includes(run.message.origin) && !run.message.replyTo;
  // To say why a finding is wrong is to deal with it.
  if (isUnasked && thread.queue.length === 0 && !hasAnswers(thread))
    return holdAfterNoChange(draft, thread, run, notices.fixChangedNothing(run.summary, refusedHosts));
  // Only the description is new, so the checks need not run.
  if (run.description && verdict?.commit === thread.pushed)
    thread.publishing.pending = { stage: "publish", id: draft.nextId() };
  postRunResult(draft, thread, run);
}

function holdAfterNoChange(draft: IssueDraft, thread: Thread, run: Run, reason: string): void {
  if (!owesAnswers(thread)) return holdForHuman(draft, thread, reason);
  if (thread.hold) return postRunResult(draft, thread, run);
  const held = { state: "needs-you", since: draft.now, reason } as const;
  hold(thread, held);
  replyWithAnswers(draft, thread, notices.formatHoldNotice(run.message.by, thread, held), run.message);
}

export function postRunResult(draft: IssueDraft, thread: Thread, run: Run): void {
  // Earlier runs on the same message may have made the change.
  const { from } = thread.runs.find(({ message }) => message.id === run.message.id) ?? run;
  replyWithAnswers(draft, thread, notices.formatRunResult(thread, { ...run, from }), run.message);
}
