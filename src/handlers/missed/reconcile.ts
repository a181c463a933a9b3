import type { Claim } from "../../engine/queue/claim.ts";
import { buildMarker, deleteComment } from "../../github/issues/comments.ts";
import { getFullName } from "../../github/repository.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { statusCacheKey } from "../../threads/model/indexes.ts";
import { planBatchRefresh } from "../../threads/repository/decide.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";
import { storeWebhook } from "../inbox.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { type Activity, fetchActivity, type Look, type MissedWebhook } from "./activity.ts";
import { findMissedEvents } from "./events.ts";
import {
  noteMergeGroups,
  observeGone,
  readWatchedIssues,
  storeCiResults,
  storeDismissals,
  storePushes,
  storeStateChanges,
} from "./states.ts";

/** GitHub's clock and Redis's may differ by this much. */
const CLOCK_SKEW_MS = 5000;

/** Finds what no webhook reported, and stores each as a webhook, so that the usual handlers process it. */
export async function reconcile(
  { engine, github }: HandlerDeps,
  claim: Claim,
  { installation, pushedAt = 0, pollCount }: EffectOf<"reconcile">,
) {
  const { repo } = claim.key;
  const { since, last, now, hasGap } = await engine.cursors.window(repo);
  const repository = await github.repository({ installation, repo, signal: claim.lost });
  const look = { engine, repository, since, now, pollCount };
  const isPoll = pollCount !== undefined;
  const common = {
    repository: {
      id: repo,
      full_name: getFullName(repository),
      default_branch: await repository.defaultBranch(),
    },
    installation: { id: installation },
  };
  const storeFrom = (source: "poll" | "reconcile" | "state") => (webhook: MissedWebhook) =>
    storeWebhook(engine, { ...webhook, payload: { ...common, ...webhook.payload } }, source);

  // Pushes come first, so that a label is not handled with a fallback config that a push has replaced.
  if (isPoll && pushedAt >= since) await storePushes(look, storeFrom("poll"));
  const activity = await fetchActivity(look);
  await removeDuplicates(look, activity);
  for (const webhook of findMissedEvents(look, activity))
    await storeFrom(isPoll ? "poll" : "reconcile")(webhook);
  await storeStateChanges(look, activity, storeFrom("state"));
  await storeDismissals(look, activity, storeFrom("state"));
  await noteMergeGroups(look, installation, pushedAt >= since || activity.openPulls.size > 0);
  const watched = await readWatchedIssues(look);
  await storeCiResults(look, watched, storeFrom("state"));
  await observeGone(look, activity, watched);

  // This covers a push that neither a webhook nor the list of pushes has shown.
  const seenPush = await engine.cursors.getMark(`pushed:${repo}`);
  if (pushedAt !== (seenPush ?? pushedAt) || (!isPoll && pushedAt >= last - CLOCK_SKEW_MS)) {
    for (const request of planBatchRefresh(installation, now)) await engine.addEffect(claim.key, request);
    await engine.addEffect(claim.key, {
      effect: { type: "schedules", installation, id: "census", human: false },
    });
  }
  if (pushedAt !== seenPush) await engine.cursors.setMark(`pushed:${repo}`, pushedAt);
  if (hasGap) await observeOpen(look);
  await engine.cursors.advance(repo, now);
}

/** A worker that lost its lease may still have posted a comment. */
async function removeDuplicates({ engine, repository }: Look, { comments }: Activity) {
  const seen = new Set<string>();
  const oldestFirst = comments.plain.toSorted((a, b) => Number(a.comment.id) - Number(b.comment.id));
  for (const { number, comment } of oldestFirst) {
    const marker = /^<!-- coppice:.*? -->/.exec(comment.body ?? "")?.[0];
    if (!marker || comment.user?.login !== repository.app.login) continue;
    if (seen.has(`${number} ${marker}`)) {
      await deleteComment(repository, comment.id);
      // The deleted one may be the status comment that was being updated.
      const key = await engine.findKey(repository.id, number);
      await engine.cache.set(statusCacheKey(repository.id, number), "");
      if (marker === buildMarker("status"))
        await engine.addEffect(key, { effect: { type: "status", number } });
    }
    seen.add(`${number} ${marker}`);
  }
}

/** Commands from a period that was not reconciled are ignored, but closings and merges still settle threads. */
async function observeOpen({ engine, repository: { id: repo }, since }: Look): Promise<void> {
  for (const section of SECTIONS.filter((one) => one !== "settled"))
    for (const number of await engine.dashboard.changedBefore(repo, section, since))
      await engine.addEffect({ repo, number }, { effect: { type: "observe" } });
}
