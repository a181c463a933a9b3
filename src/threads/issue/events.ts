import { onChangesRequested, onReviewCommented } from "../answers/requests.ts";
import { onBaseReplayed, onReplayFailed } from "../init/rules.ts";
import { onLessonEnded } from "../learning/lessons.ts";
import type { Thread } from "../model/documents.ts";
import type { Event, EventOf, ThreadEvent } from "../model/inputs.ts";
import { scheduleNamed } from "../model/senders.ts";
import { activeRun, getNextAction, getThread, getThreadByPull, isSettled } from "../model/state.ts";
import { sumUsage } from "../model/usage.ts";
import { onMergedIntoDeadEnd, onPrerequisitesConflict } from "../plans/advancing.ts";
import { onOutOfScope } from "../plans/ownership.ts";
import { askToRun } from "../repository/schedules/requests.ts";
import { askPeople, onChecksEnded } from "../review/first-review.ts";
import { onReviewAnswered, onReviewFailed, onReviewPosted } from "../review/rules.ts";
import { configMistakes, formatAnswer, LABEL_AGAIN } from "../wording/notices.ts";
import { commandEdited, rewordedMeanwhile } from "../wording/missed.ts";
import { isATask } from "../wording/plans.ts";
import { accept, onApprovalDismissed } from "./acceptance.ts";
import { onAccessChanged } from "./access.ts";
import { adoptPull } from "./adoption.ts";
import { onCompared } from "./alternatives.ts";
import { onMovedToBase } from "./bases.ts";
import { resumeAfterRaise, stopAtBudget } from "./budgets.ts";
import type { IssueDraft } from "./draft.ts";
import { fixChecks, fixFindings } from "./fixes.ts";
import { onLabelled } from "./labels.ts";
import { onApprovedForLanding, onUpdatedForLanding, onUpdateKept } from "./landing.ts";
import * as merges from "./merges.ts";
import { applyObservation, onReopened } from "./observations.ts";
import * as permissions from "./permissions.ts";
import {
  askForEvidence,
  onBaseMended,
  onCiJudged,
  onDiverged,
  onPublished,
  onPullOpened,
  onPullWeighed,
  onRerun,
  onTriaged,
  onVerified,
  recordWritten,
} from "./publishing.ts";
import { onBatchStatusSet, replanForReview } from "./repairs.ts";
import { onQuestionAsked, onRunEnded, onRunStarted, onSteered, recordAside } from "./runs.ts";
import { holdForHuman, resume, settle, startPublishing, startThread } from "./transitions.ts";
import { onUsageLimit, takesFallback } from "./usage-limits.ts";
import { isSameRef } from "./waits.ts";

export function applyEvent(draft: IssueDraft, event: Event): void {
  if ("thread" in event) {
    const thread = getThread(draft.issue, event.thread);
    if (thread) applyToThread(draft, thread, event);
    return;
  }
  switch (event.type) {
    case "labelled":
      return onLabelled(draft, event);
    case "observed":
      return applyObservation(draft, event.observed);
    case "reopened":
      applyObservation(draft, event.observed);
      return onReopened(draft, event.by, event.pull);
    case "misconfigured":
      return draft.sayOncePerMinute(
        `Nothing was started. ${configMistakes(event.problems)}\n\n${LABEL_AGAIN}`,
      );
    case "reworded":
      return draft.sayOncePerMinute(rewordedMeanwhile(event.by));
    case "command-edited":
      return draft.say(commandEdited(event.by), event.replyTo, { isUrgent: true });
    case "is-a-task":
      return draft.sayOncePerMinute(isATask(event.of));
    case "changes-requested":
      return onChangesRequested(draft, event);
    case "review-commented":
      return onReviewCommented(draft, event);
    case "work-requested": {
      const { by, task, agent, text, delegated: { payer, ...rest } = {} } = event;
      if (draft.issue.threads.length > 0) return;
      Object.assign(draft.issue, { payer, schedule: event.schedule });
      const from = event.schedule && !event.delegated ? scheduleNamed(event.schedule) : undefined;
      return void startThread(
        draft,
        { askedBy: by, task, agent, ...rest },
        { origin: "task", by, from, text },
      );
    }
    case "added-to-batch":
      return merges.addToBatch(draft, { pull: event.pull, commit: event.commit, byLabel: true });
    case "access":
      return onAccessChanged(draft, event.installation, event.lost);
    case "lesson-ended":
      return onLessonEnded(draft, event);
    case "configured":
      draft.issue.config = event.config;
      return;
    case "batch-rerun-requested":
      draft.issue.rerunRequestedAt = draft.now;
      return askForEvidence(draft, draft.issue.verdict?.commit);
    case "approved": {
      // A fix that nobody asked for would now void the approval, and take the PR out of the landing queue.
      const thread = getThreadByPull(draft.issue, event.pull);
      if (thread) askPeople(draft, thread);
      replanForReview(draft, event);
      return void accept(draft, { pull: event.pull, commit: event.commit, by: event.by, byReview: true });
    }
    case "approved-for-landing":
      return onApprovedForLanding(draft, event);
    case "landing-stuck": {
      const thread = getThreadByPull(draft.issue, event.pull);
      if (thread) thread.stuckHead = event.head;
      return;
    }
    case "approval-dismissed":
      replanForReview(draft, event);
      return onApprovalDismissed(draft, event);
    case "pull-weighed":
      return onPullWeighed(draft, event.verdict);
    case "base-mended":
      return onBaseMended(draft, event);
    case "batch-status-set":
      draft.issue.config = event.config;
      return onBatchStatusSet(draft, event);
    case "review-answered":
      return onReviewAnswered(draft, event);
    case "review-failed":
      return onReviewFailed(draft, event);
    case "review-posted":
      return onReviewPosted(draft, event);
    case "day-budget-raised":
      return void resumeAfterRaise(draft, { scope: "day", unit: event.unit }, event.by);
    case "posted":
      for (const shown of permissions.getUnpostedNotices(draft.issue))
        if (shown.notice === event.notice) shown.at = event.at;
      return;
    case "notice-requested":
      return draft.say(event.body, event.replyTo, event);
  }
}

function applyToThread(draft: IssueDraft, thread: Thread, event: ThreadEvent): void {
  const { waits, checks, questions } = thread;
  switch (event.type) {
    case "run-started":
      return onRunStarted(draft, thread, event);
    case "worktree-opened": {
      thread.worktree.token = event.token;
      const run = activeRun(thread);
      if (run) run.where = event.where;
      return;
    }
    case "checkpoint-adopted": {
      const { work, conversation } = event.saved;
      if (!thread.worktree.unsaved || thread.runs.length !== event.run) return;
      Object.assign(thread, { work, conversation });
      thread.worktree = { aside: thread.worktree.aside };
      recordAside(thread, event.aside);
      return;
    }
    case "steered":
      return onSteered(thread, event.message);
    case "run-ended":
      return onRunEnded(draft, thread, event);
    case "answered": {
      questions.usage = sumUsage([questions.usage, event.usage]);
      const question = questions.queue.find(({ id }) => id === event.question);
      if (!question) return;
      questions.queue = questions.queue.filter((other) => other !== question);
      return draft.reply(thread, formatAnswer(question, event.answer, event.failed), question);
    }
    case "limited": {
      const [next] = thread.queue;
      if (next?.id !== event.message || getNextAction(thread) !== "run") return;
      if (takesFallback(draft, event)) next.agent = undefined;
      return onUsageLimit(draft, thread, next, event);
    }
    case "over-budget":
      if (getNextAction(thread) === "run") stopAtBudget(draft, thread, event.limit, thread.queue[0]);
      return;
    case "blocked":
      if (thread.runs.length > 0 || waits.ignoresBlockers || (waits.blocked?.on ?? "issues") !== "issues")
        return;
      waits.blocked = event.names.length > 0 ? { on: "issues", names: event.names } : undefined;
      return;
    case "prerequisites-conflict":
      return onPrerequisitesConflict(draft, thread, event);
    case "result-received": {
      const awaited = waits.results?.find((ref) => isSameRef(ref, event.ref));
      if (awaited) awaited.result = event.result;
      return;
    }
    case "sub-issue-closed":
      return isSettled(thread) ? undefined : settle(draft, thread, "sub-issue-closed");
    case "merged-into-dead-end":
      return onMergedIntoDeadEnd(draft, thread);
    case "out-of-scope":
      return onOutOfScope(draft, thread, event.publishingId, event.files);
    case "asked":
      return onQuestionAsked(thread, event.question);
    case "permission-asked":
      return permissions.onPermissionAsked(draft, thread, event.request);
    case "permission-overdue":
      return permissions.onPermissionOverdue(draft, thread);
    case "permission-withdrawn":
      return permissions.onPermissionWithdrawn(thread);
    case "permission-used":
      thread.permissions.request = undefined;
      return;
    case "diverged":
      return onDiverged(draft, thread, event);
    case "verified":
      return onVerified(draft, thread, event);
    case "base-replayed":
      return onBaseReplayed(draft, thread, event);
    case "replay-failed":
      return onReplayFailed(draft, thread, event.publishingId, event.verdict);
    case "ci-judged":
      return onCiJudged(draft, thread, event.verdict);
    case "compared":
      return onCompared(draft.issue, thread, event.result);
    case "checks-ended":
      return onChecksEnded(draft, thread, event);
    case "ci-seen":
      if (thread.pushed === event.head) checks.ci = event.reading;
      if (checks.verdict?.commit === event.head)
        checks.verdict.failedInCi = event.failed.length > 0 ? event.failed : undefined;
      return;
    case "base-renamed":
      if (thread.base.branch !== event.from) return;
      thread.base.branch = event.to;
      if (event.say) draft.reply(thread, event.say);
      return;
    case "moved-to-base":
      return onMovedToBase(draft, thread, event);
    case "adopted":
      return adoptPull(draft, thread, event.pull);
    case "merged-in":
      return merges.onMergedIn(draft, thread, event);
    case "merge-declined":
      return merges.onMergeDeclined(draft, thread, event);
    case "base-moved":
      return merges.onBaseMoved(draft, thread, event);
    case "collided":
      return merges.onCollided(thread, event);
    case "updated-for-landing":
      return onUpdatedForLanding(thread, event);
    case "update-kept":
      return onUpdateKept(draft, thread);
    case "landed":
      return merges.onLanded(draft, thread, event.integration);
    case "rerun":
      return onRerun(draft, thread);
    case "branch-moved":
      if (thread.publishing.pending?.id === event.publishingId) startPublishing(draft, thread);
      return;
    case "pushed":
      thread.branch = event.branch;
      thread.pushed = event.commit;
      thread.publishing.pushedAt = draft.now;
      return;
    case "pull-opened":
      return onPullOpened(draft, thread, event);
    case "describing":
      return recordWritten(draft, thread, event.written);
    case "former-parent-merged":
      thread.stack.formerParents = thread.stack.formerParents?.filter((number) => number !== event.number);
      return;
    case "triaged":
      return onTriaged(draft, thread, event);
    case "waits-for-reviews":
      if (
        waits.blocked
          ? waits.blocked.on !== "reviews"
          : getNextAction(thread) !== "run" || waits.ignoresPullLimit
      )
        return;
      waits.blocked = event.limit === undefined ? undefined : { on: "reviews", limit: event.limit };
      return;
    case "published":
      return onPublished(draft, thread, event);
    case "ci-failed":
      if (!thread.publishing.pending) fixChecks(draft, thread, "ci", event.head, event.supportingText);
      return;
    case "bots-found":
      return fixFindings(draft, thread, event);
    case "needs-human":
      return onStuck(draft, thread, event);
    case "schedule-wanted":
      return askToRun(draft, thread, event);
    case "hold-expired":
      if (thread.hold && "until" in thread.hold && thread.hold.until <= draft.now)
        resume(draft, thread, thread.askedBy);
      return;
  }
}

function onStuck(draft: IssueDraft, thread: Thread, event: EventOf<"needs-human">): void {
  const [next] = thread.queue;
  if (event.isPushBlocked) thread.checks.pushRefusal = event.reason;
  if (event.cancelPublishing) thread.publishing.pending = undefined;
  if (event.skipsMerge && next?.merge && !thread.hold) {
    next.merge.automatic = undefined;
    thread.unfinished = thread.queue.shift();
  }
  holdForHuman(draft, thread, event.reason, next, { state: event.state });
}
