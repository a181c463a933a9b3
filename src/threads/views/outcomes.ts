// What the page says after a press. It claims only what the documents show.

import { explainLoss } from "../issue/access.ts";
import type { BatchReport } from "../model/batch-status.ts";
import type { AccessLoss, Issue, Thread } from "../model/documents.ts";
import type { EffectRequest } from "../model/effects.ts";
import type { Outcome, Result } from "../model/outcomes.ts";
import { getHeadStatus, getNextAction, getState, getThread, type State } from "../model/state.ts";
import { paragraphs } from "../wording/format.ts";
import { summarizeState } from "../wording/status.ts";

/** For the commands that do not reply at once to a comment. */
const RECEIVED: Record<string, (thread: Thread) => string> = {
  agent: ({ id }) => `Sent to \`${id}\`.`,
  steer: ({ id }) => `Sent to the running agent of \`${id}\`.`,
  retry: ({ id }) => `Asked \`${id}\` to run again.`,
  allow: ({ id }) => `Allowed the request of \`${id}\`.`,
  deny: ({ id }) => `Denied the request of \`${id}\`.`,
  sync: ({ id }) => `Asked \`${id}\` to merge its base in.`,
  stack: ({ id }) => `Asked \`${id}\` to stack its work on the other pull request.`,
  land: ({ pull }) => `Checking whether #${pull?.number} can land. Nothing is merged yet.`,
  fork: () => "Opening an issue for it.",
};

const STATES: Record<State, [Result, string]> = {
  queued: ["waiting", "is queued"],
  blocked: ["waiting", "is blocked"],
  limited: ["waiting", "cannot run now"],
  working: ["done", "is working"],
  "in-review": ["done", "is in review"],
  snoozed: ["done", "is snoozed"],
  settled: ["done", "has ended"],
  "needs-you": ["failed", "needs you"],
  failed: ["failed", "has failed"],
};

/** Whether the decision has given the thread work, or let it go on with some. */
function wasStarted(before: Thread | undefined, thread: Thread): boolean {
  if (!before) return true;
  const step = getNextAction(thread);
  return step !== getNextAction(before) && step !== "idle" && step !== "held";
}

interface Accepted {
  /** The command, its thread, and its reply if it has one. */
  name: string;
  thread: string;
  reply?: string;
  before?: Issue;
  decision?: { document: Issue; effects: EffectRequest[] };
}

/** The first outcome of a command that was not refused. */
export function describeAccepted({ name, thread: id, reply, before, decision }: Accepted): Outcome {
  if (!decision) return { result: "done", text: reply ?? "That has changed nothing." };
  const { document, effects } = decision;
  const thread = getThread(document, id);
  const text = reply ?? (thread && RECEIVED[name]?.(thread)) ?? `Thread \`${id}\` has got \`/${name}\`.`;
  if (name === "verify")
    return { result: "waiting", text, follows: { ...document.key, threads: [id], until: "verified" } };
  if (effects.some(({ effect }) => effect.type !== "notice" && "replyTo" in effect && effect.replyTo.press))
    return { result: "waiting", text };
  const threads = document.threads
    .filter((one) => wasStarted(getThread(before, one.id), one))
    .map((one) => one.id);
  const follows = threads.length > 0 ? { ...document.key, threads, until: "started" as const } : undefined;
  return { result: "done", text, follows };
}

function describeWork(issue: Issue, thread: Thread): Outcome {
  const { id, hold } = thread;
  if (hold && "stopped" in hold && hold.stopped) return { result: "done", text: `\`${id}\` is stopped.` };
  const state = getState(thread);
  const [result, words] = STATES[state];
  const reason = result === "done" ? "" : ` ${summarizeState(issue, thread)}`;
  // A question or a plan is no failure.
  const isAsking = state === "needs-you" && !hold;
  return { result: isAsking ? "done" : result, text: `\`${id}\` ${words}.${reason}` };
}

/** The thread's result in a search that began after it was last asked for. */
function findSearched({ addedToBatch }: Issue, thread: Thread, reports: BatchReport[]) {
  const { pull, pushed } = thread;
  const { at = Infinity } = addedToBatch?.find((entry) => entry.pull === pull?.number) ?? {};
  const member = reports
    .flatMap(({ askedAt = 0, members }) => (askedAt >= at ? members : []))
    .find(({ number, head }) => number === pull?.number && head === pushed);
  if (member) return member;
  // No report names a PR that is left out. That is decided anew before each search, so before a base's second.
  const bases = reports.flatMap((report) => (report.at > at ? report.base.branch : []));
  const status = getHeadStatus(thread);
  const isLeftOut = status?.kind === "outside" || status?.kind === "weakened";
  return isLeftOut && new Set(bases).size < bases.length ? status : undefined;
}

/** Undefined while it is still to come. In a busy repository one search follows another, so it cannot wait for a pause. */
function describeVerdict(issue: Issue, thread: Thread, reports: Followed["reports"]): Outcome | undefined {
  const name = `#${thread.pull?.number}`;
  if (thread.pull?.state !== "open") return { result: "failed", text: `${name} is no longer open.` };
  const status = reports ? findSearched(issue, thread, reports) : getHeadStatus(thread);
  if (reports && !status) return undefined;
  if (!status || status.kind === "joined")
    return { result: "failed", text: `${name} has no verdict in its batch. The page Batches says why.` };
  return { result: status.kind === "passes" ? "done" : "failed", text: `${name}: ${status.text}` };
}

/** What the threads that a press follows, and their repository, are like now. */
interface Followed {
  issue?: Issue;
  /** Given only while a search of the repository's batches is due or under way. The latest first. */
  reports?: BatchReport[];
  lost?: AccessLoss;
}

interface Replies {
  first: Outcome;
  later?: Outcome;
}

export function describeOutcome(press: Replies, followed: Followed): Outcome {
  const { lost } = followed;
  // Its search is dropped then, and the verdict from before is no answer.
  const outcome = describeLatest(press, lost ? { ...followed, reports: [] } : followed);
  return lost && outcome.result === "waiting" ? { result: "failed", text: explainLoss(lost) } : outcome;
}

function describeLatest({ first, later }: Replies, { issue, reports }: Followed): Outcome {
  const latest = later ?? first;
  const own = later?.follows ? later : first;
  const threads = own.follows?.threads.flatMap((id) => getThread(issue, id) ?? []) ?? [];
  const [thread] = threads;
  if (!issue || !thread) return latest;
  if (own.follows?.until === "verified") return later ?? describeVerdict(issue, thread, reports) ?? own;
  // A reply says more than the state, once the thread is at rest.
  if (latest !== own && threads.every((one) => ["in-review", "settled"].includes(getState(one))))
    return latest;
  const all = threads.map((one) => describeWork(issue, one));
  const worst = (["failed", "waiting"] as const).find((result) => all.some((one) => one.result === result));
  return { result: worst ?? "done", text: paragraphs(own.text, ...all.map(({ text }) => text)) };
}

/** To dismiss what is under way is not to dismiss its end, and a failure is always news. */
export const isDismissed = (seen: Result | undefined, now: Result) =>
  seen === now || (seen !== undefined && seen !== "waiting" && now !== "failed");
