import { failsOnBase, type Verdict } from "../../checks/verdict.ts";
import { hasAnswers, owesAnswers } from "../answers/rules.ts";
import type { ReplyTarget, Thread } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { activeRun, getNextAction, getThreadByPull, isSettled, workAt } from "../model/state.ts";
import { precedesPeople } from "../review/first-review.ts";
import { notRerun } from "../wording/notices.ts";
import { describeDivergence } from "../wording/prompts/supporting-text.ts";
import { withAcceptor } from "./acceptance.ts";
import { listUncomparedPairs } from "./alternatives.ts";
import type { IssueDraft } from "./draft.ts";
import { queueFix } from "./fixes.ts";
import { onBaseMoved } from "./merges.ts";
import { postRunResult } from "./runs.ts";
import { releaseIfAnswered, startPublishing } from "./transitions.ts";

export function onVerified(draft: IssueDraft, thread: Thread, event: EventOf<"verified">): void {
  if (thread.publishing.pending?.id !== event.publishingId || activeRun(thread)) return;
  draft.issue.config = event.config;
  thread.checks.detected = event.detected;
  thread.work = event.work;
  thread.pushed = event.pushed;
  thread.hasPersonsWork = event.hasPersonsWork;
  thread.checks.verdict = withAcceptor(draft.issue, thread.pull?.number, event.verdict);
  thread.checks.settingsCommit = event.settingsCommit;
  thread.merges.removedLines = event.removed;
  if (event.settled) thread.merges.settled = event.settled;
  thread.checks.pushRefusal = undefined;
  thread.publishing.pending.stage = "publish";
}

export function onPullOpened(draft: IssueDraft, thread: Thread, event: EventOf<"pull-opened">): void {
  const { number, head, isDraftByCoppice } = event;
  const known = thread.pull?.number === number ? thread.pull : undefined;
  if (!thread.pull && precedesPeople(draft.issue, thread)) thread.firstReview = "due";
  const kept = { untriaged: !known || known.untriaged, written: known?.written };
  thread.pull = { number, state: "open", head, isDraftByCoppice, draft: event.draft, ...kept, at: draft.now };
  if (event.written) recordWritten(draft, thread, event.written);
}

export function onTriaged(
  draft: IssueDraft,
  { pull }: Thread,
  { say, isMarkedReady }: EventOf<"triaged">,
): void {
  if (!pull) return;
  if (pull.untriaged && say) draft.say(say, { number: pull.number });
  pull.untriaged = undefined;
  if (isMarkedReady) Object.assign(pull, { draft: false, isDraftByCoppice: false });
}

export function recordWritten(
  { now }: IssueDraft,
  { pull }: Thread,
  text: { title: string; body: string },
): void {
  if (!pull) return;
  const others = pull.written?.filter(({ title, body }) => title !== text.title || body !== text.body) ?? [];
  pull.written = [...others.slice(-1), { ...text, at: now }];
}

export function onPublished(draft: IssueDraft, thread: Thread, event: EventOf<"published">): void {
  thread.publishing.diff = event.diff;
  if (thread.pull?.isDraftByCoppice) thread.pull.draft = event.isDraftByCoppice;
  if (thread.pull) thread.pull.isDraftByCoppice = event.isDraftByCoppice;
  if (thread.publishing.pending?.id !== event.publishingId) return;
  thread.publishing.pending = undefined;
  thread.publishing.workflowMerges = undefined;
  thread.stack.needsRetarget = undefined;
  if (listUncomparedPairs(draft.issue).length > 0) draft.addEffect({ type: "compare-forks" });

  const run = thread.runs.find(({ number }) => number === thread.publishing.runToAnswer);
  thread.publishing.runToAnswer = undefined;
  // The first run gets no reply, because the new PR shows its result. Nor does an automatic fix, for which nobody waits.
  if (!run) return;
  const { origin, replyTo } = run.message;
  const isAwaited = origin === "review" || (replyTo && origin !== "fork");
  // A person who asked in a review waits for its answers, even from a first run.
  const hasReplies = origin === "fix" ? hasAnswers(thread) : owesAnswers(thread);
  if (isAwaited || hasReplies) postRunResult(draft, thread, run);
  thread.inlineComments = undefined;
}

/** With `verify: ci`, the verdict comes after the push, and is published like any other. */
export function onCiJudged(draft: IssueDraft, thread: Thread, verdict: Verdict): void {
  if (getNextAction(thread) !== "idle" || thread.pushed !== verdict.commit) return;
  const { outOfScope, evidence, acceptedBy } = thread.checks.verdict ?? {};
  thread.checks.verdict = { ...verdict, outOfScope, evidence, acceptedBy };
  thread.publishing.pending = { stage: "publish", id: draft.nextId() };
}

/** GitHub's "Re-run" button repeats the checks, without an agent. */
export function onRerun(draft: IssueDraft, thread: Thread): void {
  releaseIfAnswered(thread);
  if (thread.hold) return draft.reply(thread, notRerun(thread));
  startPublishing(draft, thread, { again: true });
}

/** Has the checks run on a commit of a person's PR. */
export function askForEvidence(
  draft: IssueDraft,
  commit: string | undefined,
  replyTo: ReplyTarget = { number: draft.issue.key.number },
): void {
  if (commit) draft.addEffect({ type: "evidence", commit, replyTo });
}

export function onPullWeighed(draft: IssueDraft, verdict: Verdict): void {
  const { issue } = draft;
  issue.verdict = withAcceptor(issue, issue.key.number, verdict);
  draft.addEffect({ type: "show-evidence", id: draft.nextId() });
}

export function onBaseMended(draft: IssueDraft, { pull, tip }: EventOf<"base-mended">): void {
  const { issue, now } = draft;
  const thread = getThreadByPull(issue, pull);
  if ((thread ?? issue).batchStatus?.kind === "base-fails") issue.rerunRequestedAt = now;
  const { verdict } = thread?.checks ?? issue;
  if (!verdict || !failsOnBase(verdict)) return;
  if (!thread) return askForEvidence(draft, verdict.commit);
  if (getNextAction(thread) !== "idle") return;
  if (!verdict.byCi) return startPublishing(draft, thread, { again: true });
  // The repository's CI runs again only for a new commit.
  if (tip !== verdict.base)
    onBaseMoved(draft, thread, { parent: thread.stack.parent, cause: tip, merge: { automatic: "follow" } });
}

/** A person's commits conflict with the agent's. The person's stay, and the agent redoes its change. */
export function onDiverged(draft: IssueDraft, thread: Thread, event: EventOf<"diverged">): void {
  const { ours, theirs, conflicts } = event;
  if (thread.work?.files !== ours.files || activeRun(thread) || isSettled(thread)) return;
  const { replyTo, by } = thread.runs.at(-1)?.message ?? { by: thread.askedBy };
  thread.work = workAt(theirs);
  thread.merges.unresolved = undefined;
  thread.pushed = theirs;
  thread.hasPersonsWork = true;
  startPublishing(draft, thread);
  const text = "A person pushed commits that conflict with the agent's.";
  const supportingText = describeDivergence(ours, conflicts);
  const message = { origin: "fix", by, replyTo, text, supportingText, neededWork: ours, crashes: 0 } as const;
  queueFix(draft, thread, message, { first: true });
}
