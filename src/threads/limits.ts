import type { Thread } from "./documents.ts";
import type { Draft } from "./draft.ts";
import type { Limited } from "./inputs.ts";
import { callForHelp } from "./moves.ts";
import { staysOverloaded } from "./wording/notices.ts";

/** Minutes before each further try at a provider that is overloaded. */
const BACK_OFF = [1, 2, 4, 8, 16, 32];

/** The thread's account is at its usage limit: another harness takes over, or else the thread waits. */
export function limited(draft: Draft, thread: Thread, { until, harness, fallback }: Limited): void {
  if (thread.hold) return;
  if (!fallback) {
    thread.hold = { state: "limited", since: draft.now, until };
    return;
  }
  thread.agent = fallback;
  thread.movedFrom = harness;
}

export function overloaded(draft: Draft, thread: Thread): void {
  const tries = thread.runs.length - 1 - thread.runs.findLastIndex(({ outcome }) => outcome !== "overloaded");
  const minutes = BACK_OFF[tries - 1];
  if (minutes === undefined) return callForHelp(draft, thread, "failed", staysOverloaded(tries));
  thread.hold ??= {
    state: "limited",
    since: draft.now,
    until: draft.now + minutes * 60_000,
    overloaded: true,
  };
}
