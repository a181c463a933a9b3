import { getVerdictKind, type Verdict } from "../../checks/verdict.ts";
import type { IssueDraft } from "../issue/draft.ts";
import { queueFix } from "../issue/fixes.ts";
import { holdForHuman, MAX_QUEUED, settle } from "../issue/transitions.ts";
import type { Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { activeRun } from "../model/state.ts";
import * as words from "../wording/init.ts";

/** What is on the default branch is replayed before any agent runs. If it passes and no hint asks for more, none does. */
export function onBaseReplayed(draft: IssueDraft, thread: Thread, event: EventOf<"base-replayed">): void {
  const { init, publishing, queue } = thread;
  if (!init || publishing.pending?.id !== event.publishingId) return;
  publishing.pending = undefined;
  draft.issue.config = event.config;
  const passes = getVerdictKind(event.verdict) !== "fails";
  init.onBase = passes ? words.PASSES_ON_BASE : words.formatReplayFailure(event.verdict);
  if (!passes || thread.hold || queue.some(({ text, supportingText }) => text || supportingText)) return;
  settle(draft, thread, "not-needed");
  draft.reply(thread, words.notNeeded(thread.askedBy, event.verdict, event.config));
}

/** Nothing is pushed of a config that fails. It goes back to its agent while a round of fixes is left. */
export function onReplayFailed(draft: IssueDraft, thread: Thread, publishingId: number, verdict: Verdict) {
  if (thread.publishing.pending?.id !== publishingId || activeRun(thread)) return;
  thread.publishing.pending = undefined;
  const failure = words.formatReplayFailure(verdict);
  thread.checks.pushRefusal = failure;
  const { autofix } = draft.issue.config;
  const { by, replyTo } = thread.runs.at(-1)?.message ?? { by: thread.askedBy };
  if (autofix.verify && thread.fixes.rounds < autofix.rounds && thread.queue.length < MAX_QUEUED)
    queueFix(draft, thread, { origin: "fix", by, replyTo, text: words.SENT_BACK }, { first: true });
  else holdForHuman(draft, thread, words.neverPassed(autofix.verify ? autofix.rounds : 0, failure));
}
