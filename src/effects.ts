import { handleDelivery, skipDelivery } from "./handlers/inbox.ts";
import { recoverFailedDeliveries } from "./handlers/missed/failed-deliveries.ts";
import { reconcile } from "./handlers/missed/reconcile.ts";
import { retryOnAccessChange } from "./jobs/attempt.ts";
import { appEffect, type EffectDefinition } from "./jobs/effect.ts";
import { accessEffect } from "./jobs/installation/access.ts";
import { postReviewEffect } from "./jobs/review/post.ts";
import { reviewEffect } from "./jobs/review/review.ts";
import { askEffect } from "./jobs/run/ask.ts";
import { retirePullEffect } from "./jobs/deliver/retire-pull.ts";
import { batchesEffect } from "./jobs/batches/batches.ts";
import { outdatedEffect, outdatedOnWorkerEffect } from "./jobs/batches/outdated.ts";
import { stacksEffect } from "./jobs/batches/stacks.ts";
import { togetherCheckEffect } from "./jobs/batches/together-check.ts";
import { answerGroupEffect, verifyGroupEffect } from "./jobs/groups/answer.ts";
import { lookForEventsEffect } from "./jobs/installation/look-for-events.ts";
import { syncInstallationsEffect } from "./jobs/installation/sync-installations.ts";
import { recheckBasesEffect } from "./jobs/batches/recheck-bases.ts";
import { compareForksEffect } from "./jobs/deliver/compare-forks.ts";
import { evidenceEffect, showEvidenceEffect } from "./jobs/deliver/evidence.ts";
import { ciEffect } from "./jobs/deliver/ci.ts";
import { diffEffect } from "./jobs/issue/diff.ts";
import { notifyWaitingEffect } from "./jobs/issue/notify-waiting.ts";
import { observeEffect } from "./jobs/issue/observe.ts";
import { reactEffect } from "./jobs/issue/react.ts";
import { wakeEffect } from "./jobs/issue/wake.ts";
import { labelsEffect } from "./jobs/installation/labels.ts";
import { landEffect } from "./jobs/landing/land.ts";
import { landingRequestEffect } from "./jobs/landing/request.ts";
import { landingStopEffect } from "./jobs/landing/stop.ts";
import { showStuckEffect } from "./jobs/landing/show-stuck.ts";
import { verifyUpdateEffect } from "./jobs/landing/verify-update.ts";
import { learnEffect } from "./jobs/learning/learn.ts";
import { rulesPullEffect } from "./jobs/learning/rules-pull.ts";
import { wordRuleEffect } from "./jobs/learning/word-rule.ts";
import { noticeEffect } from "./jobs/issue/notice.ts";
import { publishEffect } from "./jobs/deliver/publish.ts";
import { raiseBudgetEffect } from "./jobs/issue/raise-budget.ts";
import { recheckEffect } from "./jobs/issue/recheck.ts";
import { botReviewsEffect } from "./jobs/deliver/bot-reviews.ts";
import { maintenanceEffect } from "./jobs/installation/maintenance.ts";
import { runEffect } from "./jobs/run/run.ts";
import { alarmEffect } from "./jobs/schedules/alarm.ts";
import { openScheduledIssueEffect } from "./jobs/schedules/open-scheduled-issue.ts";
import { pausedNoticeEffect } from "./jobs/schedules/paused-notice.ts";
import { postDigestEffect } from "./jobs/schedules/post-digest.ts";
import { schedulesEffect } from "./jobs/schedules/read-schedules.ts";
import { scheduleRequestEffect } from "./jobs/schedules/request.ts";
import { tickEffect } from "./jobs/schedules/tick.ts";
import { forkToIssueEffect } from "./jobs/issue/fork-to-issue.ts";
import { settleEffect } from "./jobs/deliver/settle.ts";
import { statusEffect } from "./jobs/issue/status.ts";
import { trialEffect } from "./jobs/trials/run.ts";
import { askPeopleEffect } from "./jobs/deliver/triage.ts";
import { verifyEffect } from "./jobs/deliver/verify.ts";
import type { EffectType } from "./threads/model/effects.ts";

/** Every effect: how it is queued, done and given up. A new one is a schema in `effectSchema`, a file in src/jobs and a line here. */
export const EFFECTS: { [Type in EffectType]: EffectDefinition<Type> } = {
  // Webhooks. They are defined here, because src/handlers and src/jobs do not import each other.
  deliveries: appEffect({
    key: "one per document",
    queue: "short",
    priority: "urgent",
    tries: 24,
    withoutAccess: "run",
    run: ({ services, claim }) => retryOnAccessChange(services, claim, () => handleDelivery(services, claim)),
    giveUp: ({ services, claim }) => skipDelivery(services, claim),
  }),
  "failed-deliveries": appEffect({
    key: "one per document",
    queue: "short",
    priority: "low",
    tries: 24,
    withoutAccess: "run",
    run: ({ services }) => recoverFailedDeliveries(services),
    giveUp: "silently",
  }),
  reconcile: appEffect<"reconcile">({
    key: "one per document",
    queue: "short",
    priority: "low",
    tries: 24,
    withoutAccess: "run",
    run: ({ services, claim }, effect) => reconcile(services, claim, effect),
    giveUp: "silently",
  }),

  // From a label to its pull request
  run: runEffect,
  ask: askEffect,
  verify: verifyEffect,
  publish: publishEffect,
  ci: ciEffect,
  "bot-reviews": botReviewsEffect,
  review: reviewEffect,
  "post-review": postReviewEffect,
  "ask-people": askPeopleEffect,
  "compare-forks": compareForksEffect,
  evidence: evidenceEffect,
  "show-evidence": showEvidenceEffect,
  settle: settleEffect,
  "retire-pull": retirePullEffect,

  // An issue
  status: statusEffect,
  notice: noticeEffect,
  react: reactEffect,
  observe: observeEffect,
  recheck: recheckEffect,
  "notify-waiting": notifyWaitingEffect,
  wake: wakeEffect,
  "raise-budget": raiseBudgetEffect,
  "fork-to-issue": forkToIssueEffect,
  diff: diffEffect,

  // Batches and landing
  batches: batchesEffect,
  trial: trialEffect,
  outdated: outdatedEffect,
  "outdated-on-worker": outdatedOnWorkerEffect,
  "together-check": togetherCheckEffect,
  stacks: stacksEffect,
  "recheck-bases": recheckBasesEffect,
  "landing-request": landingRequestEffect,
  "landing-stop": landingStopEffect,
  land: landEffect,
  "verify-update": verifyUpdateEffect,
  "show-stuck": showStuckEffect,
  "answer-group": answerGroupEffect,
  "verify-group": verifyGroupEffect,

  // Schedules
  "schedule-request": scheduleRequestEffect,
  schedules: schedulesEffect,
  tick: tickEffect,
  "open-scheduled-issue": openScheduledIssueEffect,
  "post-digest": postDigestEffect,
  alarm: alarmEffect,
  "paused-notice": pausedNoticeEffect,

  // Rules for agents
  learn: learnEffect,
  "word-rule": wordRuleEffect,
  "rules-pull": rulesPullEffect,

  // Installations
  "look-for-events": lookForEventsEffect,
  "sync-installations": syncInstallationsEffect,
  access: accessEffect,
  labels: labelsEffect,
  maintenance: maintenanceEffect,
};
