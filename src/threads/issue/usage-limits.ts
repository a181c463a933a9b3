import type { Message, Run, Thread } from "../model/documents.ts";
import type { RunResult, UsageLimited } from "../model/inputs.ts";
import { staysLimited, staysOverloaded } from "../wording/notices.ts";
import { withThreadId } from "./addressing.ts";
import type { IssueDraft } from "./draft.ts";
import { fail } from "./transitions.ts";

/** Minutes before each further try at a provider that is overloaded. */
const BACKOFF_MINUTES = [1, 2, 4, 8, 16, 32];
const MAX_BACKOFF_MINUTES = 240;
/** A fallback is for good, and may lose the conversation. A limit that ends this soon is not worth that. */
export const SHORT_LIMIT_MS = 5 * 60_000;
/** A subscription's limits of some hours are routine. People are told of a wait that is longer than this. */
const LONG_LIMIT_MS = 24 * 3600_000;

export const takesFallback = ({ now }: IssueDraft, { fallback, until }: UsageLimited) =>
  fallback !== undefined && until - now > SHORT_LIMIT_MS;

/** The thread's account is at its usage limit: another harness takes over, or else the thread waits. */
export function onUsageLimit(draft: IssueDraft, thread: Thread, message: Message, limit: UsageLimited) {
  if (thread.hold) return;
  const { until, harness, fallback, said } = limit;
  if (takesFallback(draft, limit))
    return void Object.assign(thread, { agent: fallback, fallbackFrom: harness, fallbackReason: said });
  thread.hold = { state: "limited", since: draft.now, until, said };
  tellOfLongWait(draft, thread, message, limit);
}

/** Once until the provider serves the thread again. The tries that it refused meanwhile count as one wait. */
function tellOfLongWait(draft: IssueDraft, thread: Thread, message: Message, limit: UsageLimited): void {
  const { id, runs } = thread;
  const served = runs.length - countTrailingRuns(thread, wasRefused);
  if (limit.until - (runs[served]?.endedAt ?? draft.now) <= LONG_LIMIT_MS) return;
  const target = draft.replyTarget(thread, message);
  const body = withThreadId(draft.issue, thread, target.number, staysLimited(message.by, id, limit));
  draft.sayOnce(`limited ${id} ${served}`, body, target);
}

export const wasRefused = ({ outcome, usage }: Run) =>
  (outcome === "limited" || outcome === "overloaded") && !usage;

const countTrailingRuns = ({ runs }: Thread, fits: (run: Run) => boolean) =>
  runs.length - 1 - runs.findLastIndex((run) => !fits(run));

/** Backs off exponentially if a usage limit is still in force at its announced reset, several times in a row. */
export function applyBackoff({ now }: IssueDraft, thread: Thread, until: number): number {
  const tries = countTrailingRuns(thread, wasRefused);
  return tries < 3 ? until : Math.max(until, now + Math.min(MAX_BACKOFF_MINUTES, 2 ** (tries - 3)) * 60_000);
}

export function onOverloaded(
  draft: IssueDraft,
  thread: Thread,
  { cause, retryAt = 0 }: Extract<RunResult, { kind: "overloaded" }>,
): void {
  // The modulo restarts the series when a person retries a thread that has used up all tries.
  const tries = countTrailingRuns(thread, ({ outcome }) => outcome === "overloaded");
  const minutes = BACKOFF_MINUTES[(tries - 1) % (BACKOFF_MINUTES.length + 1)];
  if (minutes === undefined) return fail(draft, thread, staysOverloaded(BACKOFF_MINUTES.length + 1, cause));
  const asked = Math.min(retryAt, draft.now + MAX_BACKOFF_MINUTES * 60_000);
  const until = Math.max(asked, draft.now + minutes * 60_000);
  thread.hold ??= { state: "limited", since: draft.now, until, overloaded: cause };
}
