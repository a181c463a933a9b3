import { adopt } from "./adoption.ts";
import { permissionAsked, permissionOverdue, permissionWithdrawn, unposted } from "./permissions.ts";
import { baseRenamed, movedToBase } from "./bases.ts";
import { budgetRaised, stopAtBudget } from "./budgets.ts";
import { branchMoved, ciJudged, diverged, published, rerun, verified } from "./publishing.ts";
import type { Thread } from "../model/documents.ts";
import type { Draft } from "./draft.ts";
import { changesRequested, fixChecks, fixFindings } from "./fixes.ts";
import type { Event } from "../model/inputs.ts";
import { labelled } from "./labels.ts";
import { limited } from "./usage-limits.ts";
import { baseMoved, batched, collided, landed, mergeDeclined, mergedIn, stood } from "./merges.ts";
import { callForHelp, homeOf, resume, settle, startThread } from "./transitions.ts";
import { observed, reopened } from "./observations.ts";
import { stranded } from "../plans/advancing.ts";
import { strayed } from "../plans/ownership.ts";
import { asked, runEnded, runStarted, steered, recordAside } from "./runs.ts";
import { askToRun } from "../repository/schedules/requests.ts";
import { activeRun, isSettled, stepOf, threadOf } from "../model/state.ts";
import { sum } from "../model/usage.ts";
import { heard } from "./waits.ts";
import { answerTo, configMistakes, LABEL_AGAIN, rewordedMeanwhile } from "../wording/notices.ts";
import { isATask } from "../wording/plans.ts";
import { accessChanged } from "./access.ts";

export function applyEvent(draft: Draft, event: Event): void {
  if ("thread" in event) {
    const thread = threadOf(draft.issue, event.thread);
    if (thread) applyToThread(draft, thread, event);
    return;
  }
  switch (event.type) {
    case "labelled":
      return labelled(draft, event);
    case "observed":
      return observed(draft, event.seen);
    case "reopened":
      observed(draft, event.seen);
      return reopened(draft, event.by, event.pull);
    case "misconfigured":
      return draft.sayLately(
        { number: draft.issue.key.number },
        `Nothing was started. ${configMistakes(event.problems)}\n\n${LABEL_AGAIN}`,
      );
    case "reworded":
      return draft.sayLately({ number: draft.issue.key.number }, rewordedMeanwhile(event.by));
    case "is-a-task":
      return draft.sayLately({ number: draft.issue.key.number }, isATask(event.of));
    case "changes-requested": {
      const thread = draft.issue.threads.find(({ pull }) => pull?.number === event.pull);
      return thread && changesRequested(draft, thread, event.by, event.evidence);
    }
    case "commissioned": {
      const { by, task, agent, text, delegated: { payer, ...rest } = {} } = event;
      if (draft.issue.threads.length > 0) return;
      Object.assign(draft.issue, { payer, schedule: event.schedule });
      return void startThread(draft, { askedBy: by, task, agent, ...rest }, { origin: "task", by, text });
    }
    case "batched":
      return batched(draft, { pull: event.pull, commit: event.commit, byLabel: true });
    case "access":
      return accessChanged(draft, event.installation, event.lost);
    case "configured":
      draft.issue.config = event.config;
      return;
    case "doubted":
      draft.issue.rerunRequestedAt = draft.now;
      return;
    case "stood":
      draft.issue.config = event.config;
      return stood(draft, event);
    case "day-raised":
      return void budgetRaised(draft, { scope: "day", unit: event.unit }, event.by);
    case "posted":
      for (const shown of unposted(draft.issue)) if (shown.notice === event.notice) shown.at = event.at;
      return;
    case "said":
      return draft.say(event.place, event.body);
  }
}

function applyToThread(draft: Draft, thread: Thread, event: Extract<Event, { thread: string }>): void {
  switch (event.type) {
    case "run-started":
      return runStarted(draft, thread, event);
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
      return steered(thread, event.message);
    case "run-ended":
      return runEnded(draft, thread, event);
    case "answered": {
      thread.questions.usage = sum([thread.questions.usage, event.usage]);
      const question = thread.questions.queue.find(({ id }) => id === event.question);
      if (!question) return;
      thread.questions.queue = thread.questions.queue.filter((other) => other !== question);
      return draft.say(
        question.replyTo ?? homeOf(draft, thread),
        answerTo(question, event.answer, event.failed),
      );
    }
    case "limited": {
      const [next] = thread.queue;
      if (next?.id !== event.message || stepOf(thread) !== "run") return;
      if (event.fallback) next.agent = undefined;
      return limited(draft, thread, event);
    }
    case "over-budget":
      return stepOf(thread) === "run" ? stopAtBudget(draft, thread, event.limit, thread.queue[0]) : undefined;
    case "blocked":
      if (
        thread.runs.length > 0 ||
        thread.waits.ignoresBlockers ||
        (thread.waits.blocked && thread.waits.blocked.on !== "issues")
      )
        return;
      thread.waits.blocked = event.names.length > 0 ? { on: "issues", names: event.names } : undefined;
      return;
    case "heard":
      return heard(thread, event.ref, event.result);
    case "sub-issue-closed":
      return isSettled(thread) ? undefined : settle(draft, thread, "sub-issue-closed");
    case "stranded":
      return stranded(draft, thread);
    case "strayed":
      return strayed(draft, thread, event.round, event.files);
    case "asked":
      return asked(thread, event.question);
    case "permission-asked":
      return permissionAsked(draft, thread, event.request);
    case "permission-overdue":
      return permissionOverdue(draft, thread);
    case "permission-withdrawn":
      return permissionWithdrawn(thread);
    case "permission-used":
      thread.permissions.request = undefined;
      return;
    case "diverged":
      return diverged(draft, thread, event);
    case "verified":
      return verified(draft, thread, event);
    case "ci-judged":
      return ciJudged(draft, thread, event.verdict);
    case "ci-seen":
      if (thread.checks.verdict?.commit === event.head)
        thread.checks.verdict.failedInCi = event.failed.length > 0 ? event.failed : undefined;
      return;
    case "base-renamed":
      return baseRenamed(draft, thread, event);
    case "moved-to-base":
      return movedToBase(draft, thread, event);
    case "adopted":
      return adopt(draft, thread, event.pull);
    case "merged-in":
      return mergedIn(draft, thread, event);
    case "merge-declined":
      return mergeDeclined(draft, thread, event);
    case "base-moved":
      return baseMoved(draft, thread, event);
    case "collided":
      return collided(draft, thread, event);
    case "landed":
      return landed(draft, thread);
    case "rerun":
      return rerun(draft, thread);
    case "branch-moved":
      return branchMoved(draft, thread, event.round);
    case "pushed":
      thread.branch = event.branch;
      thread.pushed = event.commit;
      return;
    case "pull-opened":
      thread.pull = {
        number: event.number,
        state: "open",
        head: event.head,
        drafted: event.drafted,
        untriaged: thread.pull?.number !== event.number || thread.pull.untriaged,
        templated: event.templated,
        at: draft.now,
      };
      return;
    case "triaged":
      if (thread.pull?.untriaged && event.say) draft.say({ number: thread.pull.number }, event.say);
      if (thread.pull) thread.pull.untriaged = undefined;
      return;
    case "waits-for-reviews":
      if (
        thread.waits.blocked
          ? thread.waits.blocked.on !== "reviews"
          : stepOf(thread) !== "run" || thread.waits.ignoresPullLimit
      )
        return;
      thread.waits.blocked = event.limit === undefined ? undefined : { on: "reviews", limit: event.limit };
      return;
    case "published":
      return published(draft, thread, event);
    case "ci-failed":
      return thread.publishing.pending
        ? undefined
        : fixChecks(draft, thread, "ci", event.head, event.evidence);
    case "bots-found":
      return fixFindings(draft, thread, event.head, event.evidence);
    case "stuck":
      return stuck(draft, thread, event);
    case "schedule-wanted":
      return askToRun(draft, thread, event);
    case "woke":
      if (thread.hold && "until" in thread.hold && thread.hold.until <= draft.now)
        resume(draft, thread, thread.askedBy);
      return;
  }
}

function stuck(draft: Draft, thread: Thread, event: Extract<Event, { type: "stuck" }>): void {
  const [next] = thread.queue;
  if (event.heldBack) thread.checks.pushRefusal = event.reason;
  if (event.dropDelivery) thread.publishing.pending = undefined;
  if (event.setAside && next?.merge && !thread.hold) {
    next.merge.automatic = undefined;
    thread.unfinished = thread.queue.shift();
  }
  callForHelp(draft, thread, event.state, event.reason, next);
}
