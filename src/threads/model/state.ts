import type { Issue, Run, Thread } from "./documents.ts";
import { sumUsage } from "./usage.ts";

export const STATES = [
  "queued",
  "blocked",
  "working",
  "needs-you",
  "limited",
  "snoozed",
  "in-review",
  "failed",
  "settled",
] as const;
export type State = (typeof STATES)[number];

export const getThread = (issue: Issue | undefined, id: string) =>
  issue?.threads.find((thread) => thread.id === id);

export const getThreadByPull = (issue: Issue | undefined, number: number) =>
  issue?.threads.find(({ pull }) => pull?.number === number);

/** Work with no uncommitted files. */
export const workAt = (head: string) => ({ head, files: head });

export function activeRun({ runs }: Thread): Run | undefined {
  const last = runs.at(-1);
  return last?.endedAt === undefined ? last : undefined;
}

export const lastFinishedRun = ({ runs }: Thread) => runs.findLast(({ endedAt }) => endedAt !== undefined);

type NextAction = "running" | "held" | "blocked" | "run" | "verify" | "publish" | "idle";

/** A run's work is published before the next message starts, unless that work is half done. */
export function getNextAction(thread: Thread): NextAction {
  if (activeRun(thread)) return "running";
  if (thread.hold) return "held";
  if (thread.waits.blocked) return "blocked";
  const [next] = thread.queue;
  if (next && (!thread.publishing.pending || next.crashes !== undefined || thread.merges.unresolved))
    return "run";
  return thread.publishing.pending?.stage ?? "idle";
}

export const getUnansweredRequest = ({ permissions: { request } }: Thread) =>
  request?.answer ? undefined : request;

/** The request for permission that a running agent waits on. */
export const getOpenRequest = (thread: Thread) => activeRun(thread) && getUnansweredRequest(thread);

export function getState(thread: Thread): State {
  if (thread.hold) return thread.hold.state;
  if (getOpenRequest(thread) ?? thread.waits.blocked?.on === "answer") return "needs-you";
  const step = getNextAction(thread);
  if (step === "run") return "queued";
  if (step === "idle" && thread.firstReview) return "working";
  if (step === "idle") return thread.kind ? "needs-you" : "in-review";
  return step === "blocked" ? step : "working";
}

/** Whether the thread waits for a person's decision, which an agent may not make. */
export function needsHuman(thread: Thread): boolean {
  const { hold } = thread;
  if (!hold) return getOpenRequest(thread) !== undefined;
  if (hold.state === "settled") return hold.why !== "returned" && hold.why !== "by-agent";
  if (!("reason" in hold)) return hold.state === "snoozed";
  return Boolean(hold.accessLost || hold.limit || hold.wants || (hold.stopped && !hold.byAgent));
}

/** Whether it is working, or could continue without a person. A person may also replace an agent's stop. */
export function isStoppable(thread: Thread, byAgent = false): boolean {
  const { hold } = thread;
  if (byAgent && needsHuman(thread)) return false;
  if (!hold) return getNextAction(thread) !== "idle" || thread.waits.results !== undefined;
  return "until" in hold || (!byAgent && "reason" in hold && hold.byAgent === true);
}

export const getSettleReason = ({ hold }: Thread) => (hold?.state === "settled" ? hold.why : undefined);
export const isSettled = ({ hold }: Thread) => hold?.state === "settled";
export const changesNoCode = ({ kind }: Thread) => kind === "planner" || kind === "home";
/** It serves the issue's other threads, so a command goes to it only if it is named, or there is no other. */
export const isSecondary = ({ kind, init }: Thread) => kind === "child" || init !== undefined;
/** It was settled for the sake of another thread, so labelling or reopening the issue does not resume it. */
export const isSuperseded = ({ hold }: Thread) =>
  hold?.state === "settled" && ["planned", "replaced", "returned", "orphaned"].includes(hold.why);
export const isMerged = ({ pull }: Thread) => pull?.state === "merged";

/** The batch status of the head that the thread last pushed. */
export const getHeadStatus = ({ batchStatus, pushed }: Thread) =>
  batchStatus?.head === pushed ? batchStatus : undefined;

/** The thread and its alternatives. */
export const getFamily = (issue: Issue, { family }: Thread) =>
  issue.threads.filter((other) => other.family === family);

/** Of finished runs and side turns. Undefined if none was metered. */
export const getUsage = ({ runs, questions, sideUsage }: Thread) =>
  sumUsage([...runs.map(({ usage }) => usage), questions.usage, sideUsage]);

/** The key under which a run's usage is recorded. */
export const runName = (thread: string, run: number | `question-${number}`) => `${thread}/${run}`;

/** Milliseconds that agents have worked. */
export function getAgentTime({ runs }: Thread, now: number): number {
  return runs.reduce((total, { startedAt, endedAt = now }) => total + Math.max(0, endedAt - startedAt), 0);
}

/** Milliseconds during which any of the threads' agents has worked. */
export function getElapsedTime(threads: Thread[], now: number): number {
  let [elapsed, reached] = [0, 0];
  const runs = threads.flatMap((thread) => thread.runs).toSorted((a, b) => a.startedAt - b.startedAt);
  for (const { startedAt, endedAt = now } of runs) {
    elapsed += Math.max(0, endedAt - Math.max(startedAt, reached));
    reached = Math.max(reached, endedAt);
  }
  return elapsed;
}

/** The finished runs that led to the thread's state, including those of the threads that it was forked from. */
export function getRunHistory(issue: Issue, thread: Thread, upTo = Infinity): { thread: string; run: Run }[] {
  const own = thread.runs.filter(({ number, endedAt }) => number <= upTo && endedAt !== undefined);
  const fresh = own.findLastIndex(({ message }) => message.fresh);
  const entries = own.slice(Math.max(0, fresh)).map((run) => ({ thread: thread.id, run }));
  if (fresh >= 0 || !thread.source || !("thread" in thread.source)) return entries;
  const source = getThread(issue, thread.source.thread);
  return source ? [...getRunHistory(issue, source, thread.source.run), ...entries] : entries;
}

/** Whether nothing needs the thread's worktree, and all that it holds is saved elsewhere. */
export function mayDropWorktree(thread: Thread, now: number, idleLimit: number): boolean {
  if (activeRun(thread) || thread.worktree.unsaved) return false;
  return isSettled(thread) || now - thread.touchedAt >= idleLimit;
}

/** A merged PR cannot change any more. */
export function pullsToObserve(issue: Issue | undefined): number[] {
  return issue?.threads.flatMap(({ pull }) => (pull && pull.state !== "merged" ? pull.number : [])) ?? [];
}

/** A thread that has its own PR continues when the person's PR that it came from closes, or when its issue is transferred or deleted. */
export function hasOpenIssue({ observed, isPull }: Issue, thread?: Thread): boolean {
  return observed.open || ((isPull || observed.gone === true) && thread?.pull !== undefined);
}

/** Nothing can be posted in an issue that was transferred or deleted. */
export const isGone = ({ observed, key }: Issue, number: number) =>
  observed.gone === true && number === key.number;

export const questionName = (thread: string, question: number) => runName(thread, `question-${question}`);

const SIDE_TURNS = ["ask", "review", "learn"] as const;
export type SideTurnKind = (typeof SIDE_TURNS)[number];

/** The name of a side turn's worktree. `owner` is a thread's id or an issue's number. */
export const scratchName = (owner: string | number, kind: SideTurnKind) => `${owner}-${kind}`;
export const isScratch = (worktree: string) => SIDE_TURNS.some((kind) => worktree.endsWith(`-${kind}`));
