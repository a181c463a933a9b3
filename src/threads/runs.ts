import { findingOf } from "../verdict.ts";
import { stopAtBudget } from "./budgets.ts";
import type { Message, Run, Thread } from "./documents.ts";
import type { Draft } from "./draft.ts";
import type { Event, RunEnded } from "./inputs.ts";
import { limited, overloaded } from "./limits.ts";
import { chargeMerge } from "./merges.ts";
import { callForHelp, deliver, homeOf } from "./moves.ts";
import { activeRun, isMerged, stepOf } from "./state.ts";
import { cut, cutMiddle } from "./text/cut.ts";
import { questionAsked, youAsked } from "./wording/asking.ts";
import { paragraphs } from "./wording/figures.ts";
import * as notices from "./wording/notices.ts";

const MOST_CRASHES = 3;
const MOST_RUNS = 100;
const LONGEST_NEWS = 40_000;
/** Bytes. Older runs keep less, so that a document stays small; their transcripts have the rest. */
const SUMMARY = { latest: 30_000, older: 2000 };

export function runStarted(
  draft: Draft,
  thread: Thread,
  event: Extract<Event, { type: "run-started" }>,
): void {
  const [message] = thread.queue;
  if (
    !message ||
    stepOf(thread) !== "run" ||
    (!event.merged && (thread.base.branch ?? event.base.branch) !== event.base.branch)
  )
    return;
  const read = JSON.stringify([event.message, event.agent, event.before]);
  if (read !== JSON.stringify([message, message.agent ?? thread.agent, thread.work])) return;
  if (thread.runs.length >= MOST_RUNS) {
    return callForHelp(draft, thread, "needs-you", notices.tooManyRuns(MOST_RUNS), message);
  }
  draft.issue.config = event.config;
  if (event.merged) {
    if (!chargeMerge(draft, thread, event.merged.problem)) return;
    Object.assign(message, { evidence: event.merged.evidence, merge: undefined });
    thread.retarget ||= thread.base.branch !== event.base.branch || undefined;
    thread.parent = event.merged.parent;
    thread.merging = event.merged.merging;
  }
  thread.queue.shift();
  if (message.agent) Object.assign(thread, { agent: message.agent, movedFrom: undefined });
  thread.insists = undefined;
  thread.base = event.base;
  thread.work = event.start.work;
  thread.pushed = event.start.pushed;
  thread.shared = event.start.shared;
  if (message.fresh) Object.assign(thread, { conversation: undefined, merging: undefined });
  if (thread.delivery) deliver(draft, thread);
  thread.runs.push({
    number: thread.runs.length + 1,
    message,
    agent: thread.agent,
    startedAt: draft.now,
    from: event.start.work.head,
    steering: [],
  });
}

export function asked(thread: Thread, question: string): void {
  const run = activeRun(thread);
  if (run) run.question = cut(paragraphs(run.question, question), LONGEST_NEWS, "start");
}

export function steered(thread: Thread, id: number): void {
  const run = activeRun(thread);
  const message = run?.steering.find((waiting) => waiting.id === id);
  if (!run || !message) return;
  run.steering = run.steering.filter((waiting) => waiting !== message);
  run.message = withSteering(run.message, [message]);
}

function withSteering(message: Message, steering: Message[]): Message {
  const join = (texts: (string | undefined)[]) => texts.filter(Boolean).join("\n\n");
  const all = [message, ...steering];
  return {
    ...message,
    text: join(all.map(({ text }) => text)),
    evidence: join(all.map(({ evidence }) => evidence)) || undefined,
    place: message.place ?? steering[0]?.place,
  };
}

export function runEnded(draft: Draft, thread: Thread, event: RunEnded): void {
  const run = activeRun(thread);
  if (run?.number !== event.run) return;
  record(draft, thread, run, event);
  if (isMerged(thread)) return;

  const { result } = event;
  const steering = run.steering.splice(0);
  const ended = result.kind === "done" || result.kind === "empty";
  if (ended && run.question) run.outcome = "waiting";
  else if (ended) {
    Object.assign(thread, { merging: undefined, approval: undefined, trustedBy: undefined });
    thread.queue.unshift(...steering);
    if (result.kind === "done") return finished(draft, thread, run);
    thread.delivery = undefined;
    if (thread.queue.length > 0) return answer(draft, thread, run);
    return callForHelp(draft, thread, "needs-you", notices.changedNothing(result.summary));
  }

  const crashes = (run.message.crashes ?? 0) + Number(result.kind === "interrupted" && result.crashed);
  if (result.kind === "failed") callForHelp(draft, thread, "failed", result.reason);
  if (result.kind === "over-budget") stopAtBudget(draft, thread, result.limit);
  if (run.question && run.stop !== "drop")
    callForHelp(draft, thread, "needs-you", questionAsked(run.question), run.message, { wants: "answer" });
  if (result.kind === "limited") limited(draft, thread, result);
  if (result.kind === "overloaded") overloaded(draft, thread);
  if (crashes >= MOST_CRASHES) callForHelp(draft, thread, "failed", notices.keepsCrashing(crashes));
  if (run.stop === "drop") return void thread.queue.unshift(...steering);

  const rest = { ...withSteering(run.message, steering), fresh: undefined, agent: undefined };
  if (run.question) rest.news = cut(paragraphs(rest.news, youAsked(run.question)), LONGEST_NEWS, "end");
  if (thread.hold) thread.unfinished = { ...rest, crashes: 0 };
  else thread.queue.unshift({ ...rest, crashes });
}

function record(
  draft: Draft,
  thread: Thread,
  run: Run,
  { result, saved, unsaved, usage, children }: RunEnded,
): void {
  const previous = thread.runs.at(-2);
  if (previous) {
    previous.summary &&= cutMiddle(previous.summary, SUMMARY.older);
    previous.message = {
      ...previous.message,
      text: cut(previous.message.text, SUMMARY.older, "start"),
      evidence: undefined,
      news: previous.message.news && cut(previous.message.news, SUMMARY.older, "end"),
    };
    previous.question &&= cut(previous.question, SUMMARY.older, "start");
  }
  if (saved) {
    thread.work = saved.work;
    thread.token = saved.token;
    // A conversation that missed a run would mislead its harness, which is better served by a hand-off.
    thread.conversation = saved.conversation;
  }
  thread.unsaved = unsaved;
  run.endedAt = draft.now;
  run.outcome = result.kind;
  run.usage = usage;
  run.children = children;
  run.work = thread.work;
  run.conversation = thread.conversation;
  if ("summary" in result) run.summary = cutMiddle(result.summary, SUMMARY.latest);
  if ("reason" in result) run.summary = result.reason;
}

function finished(draft: Draft, thread: Thread, run: Run): void {
  const unchanged =
    thread.pull?.state === "open" && !thread.delivery && !thread.retarget && run.work?.head === thread.pushed;
  // The failure may have been a flake, or the config may have been mended since.
  const retried = run.message.origin === "retry" || run.message.retried;
  const again = unchanged && retried && thread.verdict && findingOf(thread.verdict) !== "passed";
  if (!unchanged || again) {
    thread.answerDue = run.number;
    return deliver(draft, thread, again ? { again } : {});
  }
  if (["fix", "merge"].includes(run.message.origin) && !run.message.place && thread.queue.length === 0) {
    return callForHelp(draft, thread, "needs-you", notices.fixChangedNothing(run.summary ?? ""));
  }
  answer(draft, thread, run);
}

export function answer(draft: Draft, thread: Thread, run: Run): void {
  draft.say(run.message.place ?? homeOf(draft, thread), notices.answerOf(thread, run));
}
