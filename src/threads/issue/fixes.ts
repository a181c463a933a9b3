import { getVerdictKind, NO_EVIDENCE, type Verdict } from "../../checks/verdict.ts";
import { shortSha } from "../../text/words.ts";
import type { Issue, Thread } from "../model/documents.ts";
import type { EffectRequest } from "../model/effects.ts";
import type { EventOf } from "../model/inputs.ts";
import { botsNamed } from "../model/senders.ts";
import { getNextAction, isSettled } from "../model/state.ts";
import { paragraphs } from "../wording/format.ts";
import { suspectSettled } from "../wording/merging.ts";
import { failedOnCommit, outOfRounds } from "../wording/notices.ts";
import {
  botRoundsUsedUp,
  botsFound,
  formatFailedSteps,
  formatWeakening,
} from "../wording/prompts/supporting-text.ts";
import type { IssueDraft } from "./draft.ts";
import { queueRepair } from "./repairs.ts";
import { holdForHuman, MAX_QUEUED, type NewMessage } from "./transitions.ts";

/** Bots' reviews that follow each other within this time are read together. */
const BOT_DEBOUNCE_MS = 2000;

/** Queues an automatic run. All kinds share one count of rounds, which is never reset. */
export function queueFix(draft: IssueDraft, thread: Thread, message: NewMessage, { first = false } = {}) {
  const { rounds } = draft.issue.config.autofix;
  const queued = { ...message, id: draft.nextId() };
  if (thread.fixes.rounds < rounds && thread.queue.length < MAX_QUEUED) {
    thread.fixes.rounds += 1;
    if (first) thread.queue.unshift(queued);
    else thread.queue.push(queued);
    return;
  }
  const reason = outOfRounds(rounds, message.text);
  if (!first && getNextAction(thread) !== "idle") {
    // The thread is busy with a person's request, so it is not put on hold.
    return draft.reply(thread, `@${message.by} ${reason} \`/retry\` continues it.`);
  }
  thread.unfinished = queued;
  holdForHuman(draft, thread, reason, queued);
}

/** Queues one fix per head, whether Coppice's checks or the repository's CI failed. */
export function fixChecks(
  draft: IssueDraft,
  thread: Thread,
  kind: "verify" | "ci",
  head: string,
  log: string,
): void {
  const { autofix } = draft.issue.config;
  if (autofix.rounds === 0 || !autofix[kind] || isSettled(thread)) return;
  if (thread.pushed !== head || thread.fixes.head === head) return;
  // A run that is under way or queued may make a new head.
  if (getNextAction(thread) === "running" || thread.queue.length > 0 || thread.work?.head !== head) return;
  thread.fixes.head = head;
  const text = failedOnCommit(kind, head);
  const { settled } = thread.merges;
  const supportingText = paragraphs(settled?.commit === head && suspectSettled(settled.files), log);
  queueFix(draft, thread, { origin: "fix", by: thread.askedBy, text, supportingText });
}

/** What a change weakens goes back to its agent once. After that, or with no round left, it waits for a writer. */
function askAboutWeakening(draft: IssueDraft, thread: Thread, verdict: Verdict): void {
  const { autofix } = draft.issue.config;
  const { fixes, runs, pushed, hasPersonsWork } = thread;
  const { dropped, checksChanged } = verdict.evidence ?? NO_EVIDENCE;
  const last = runs.at(-1);
  if (getVerdictKind(verdict) !== "weakened" || verdict.commit !== pushed || getNextAction(thread) !== "idle")
    return;
  // The agent must not undo what a person has pushed.
  if (!autofix.verify || fixes.rounds >= autofix.rounds || (hasPersonsWork && last?.work?.head !== pushed))
    return;
  const asked = fixes.weakened ?? [];
  fixes.weakened = [...dropped.map(({ file, name }) => `${file} ${name}`), ...checksChanged];
  if (last?.message.origin === "weakened" || fixes.weakened.every((one) => asked.includes(one))) return;
  const text = `Commit ${shortSha(verdict.commit)} weakens the checks.`;
  queueFix(draft, thread, {
    origin: "weakened",
    by: thread.askedBy,
    text,
    supportingText: formatWeakening(verdict),
  });
}

/** Handles the failures that were reported while the thread was busy. */
export function onIdle(draft: IssueDraft, thread: Thread): void {
  if (thread.kind) return;
  const { verdict } = thread.checks;
  if (verdict && !verdict.byCi && verdict.steps.some(({ result }) => result === "failed")) {
    fixChecks(draft, thread, "verify", verdict.commit, formatFailedSteps(verdict));
  }
  if (verdict && !thread.init) askAboutWeakening(draft, thread, verdict);
  queueRepair(draft, thread);
  draft.addEffect({ type: "ci", thread: thread.id });
  // Its PR was closed just when people were to be asked.
  if (thread.pull?.untriaged && !thread.firstReview)
    draft.addEffect({ type: "ask-people", thread: thread.id });
  draft.effects.push(...planFindingsCheck(draft.issue, thread, draft.now));
}

/** Queues one fix per head. Some bots object to every push, so running out of rounds is reported once, with no hold. */
export function fixFindings(draft: IssueDraft, thread: Thread, event: EventOf<"bots-found">): void {
  const { head, supportingText, inlineComments } = event;
  if (getHeadAwaitingFindings(draft.issue, thread) !== head) return;
  const { rounds } = draft.issue.config.autofix;
  const { fixes, askedBy: by } = thread;
  if (fixes.rounds >= rounds) {
    fixes.botsSpent = true;
    return draft.reply(thread, botRoundsUsedUp(by, rounds, head));
  }
  fixes.reviewed = head;
  queueFix(draft, thread, {
    origin: "fix",
    by,
    from: botsNamed(event.bots),
    text: botsFound(head),
    supportingText,
    inlineComments,
  });
}

/** Only an idle thread handles findings, so a bot never releases a hold or gets ahead of a person. */
export function getHeadAwaitingFindings({ config }: Issue, thread: Thread): string | undefined {
  const { autofix, "review-bots": bots } = config;
  const { pushed, pull, work, fixes } = thread;
  if (bots.length === 0 || !autofix.review || autofix.rounds === 0) return undefined;
  if (fixes.botsSpent && fixes.rounds >= autofix.rounds) return undefined;
  const isIdle = getNextAction(thread) === "idle" && pull?.state === "open" && work?.head === pushed;
  return isIdle && fixes.reviewed !== pushed ? pushed : undefined;
}

export function planFindingsCheck(issue: Issue, thread: Thread, now: number): EffectRequest[] {
  if (!getHeadAwaitingFindings(issue, thread)) return [];
  return [{ effect: { type: "bot-reviews", thread: thread.id }, at: now + BOT_DEBOUNCE_MS }];
}
