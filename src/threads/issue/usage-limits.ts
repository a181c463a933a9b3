import type { Run, Thread } from "../model/documents.ts";
import type { Draft } from "./draft.ts";
import type { Limited } from "../model/inputs.ts";
import { callForHelp } from "./transitions.ts";
import { staysOverloaded } from "../wording/notices.ts";

/** Minutes before each further try at a provider that is overloaded. */
const BACK_OFF = [1, 2, 4, 8, 16, 32];
const LONGEST_BACK_OFF = 240;

/** The thread's account is at its usage limit: another harness takes over, or else the thread waits. */
export function limited(draft: Draft, thread: Thread, { until, harness, fallback }: Limited): void {
  if (thread.hold) return;
  if (!fallback) {
    thread.hold = { state: "limited", since: draft.now, until };
    return;
  }
  thread.agent = fallback;
  thread.fallbackFrom = harness;
}

export const wasRefused = ({ outcome, usage }: Run) =>
  (outcome === "limited" || outcome === "overloaded") && !usage;

const inARow = ({ runs }: Thread, fits: (run: Run) => boolean) =>
  runs.length - 1 - runs.findLastIndex((run) => !fits(run));

/** A limit that is still there at its reset, again and again, is tried ever more rarely. */
export function backedOff({ now }: Draft, thread: Thread, until: number): number {
  const tries = inARow(thread, wasRefused);
  return tries < 3 ? until : Math.max(until, now + Math.min(LONGEST_BACK_OFF, 2 ** (tries - 3)) * 60_000);
}

export function overloaded(draft: Draft, thread: Thread, cause: string): void {
  // After the thread has failed over it, a person's retry starts the series again.
  const tries = inARow(thread, ({ outcome }) => outcome === "overloaded");
  const minutes = BACK_OFF[(tries - 1) % (BACK_OFF.length + 1)];
  if (minutes === undefined)
    return callForHelp(draft, thread, "failed", staysOverloaded(BACK_OFF.length + 1, cause));
  thread.hold ??= {
    state: "limited",
    since: draft.now,
    until: draft.now + minutes * 60_000,
    overloaded: cause,
  };
}
