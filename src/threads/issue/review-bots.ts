import type { Issue, Thread } from "../model/documents.ts";
import type { PlannedEffect } from "../model/effects.ts";
import { getStep } from "../model/state.ts";

/** Reviews that follow each other within this time are read together. */
const DEBOUNCE_MS = 2000;

/** Only an idle thread handles findings, so a bot never releases a hold or gets ahead of a person. */
export function getHeadAwaitingFindings({ config }: Issue, thread: Thread): string | undefined {
  const { autofix, "review-bots": bots } = config;
  const { pushed, pull, work, fixes } = thread;
  if (bots.length === 0 || !autofix.review || autofix.rounds === 0) return undefined;
  if (fixes.botsSpent && fixes.rounds >= autofix.rounds) return undefined;
  const isIdle = getStep(thread) === "idle" && pull?.state === "open" && work?.head === pushed;
  return isIdle && fixes.reviewed !== pushed ? pushed : undefined;
}

export function planFindingsCheck(issue: Issue, thread: Thread, now: number): PlannedEffect[] {
  if (!getHeadAwaitingFindings(issue, thread)) return [];
  return [{ effect: { type: "bot-reviews", thread: thread.id }, at: now + DEBOUNCE_MS }];
}
