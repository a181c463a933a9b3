import type { Engine } from "../../engine/engine.ts";
import type { Claim } from "../../engine/queue/claim.ts";
import { fetchChangedIssues, fetchCommentsSince, fetchEventsSince } from "../../github/issues/activity.ts";
import { getFullName } from "../../github/repository.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { planBatchRefresh } from "../../threads/repository/decide.ts";
import { getNextAction } from "../../threads/model/state.ts";
import { storeWebhook } from "../inbox.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { type Activity, findMissedWebhooks } from "./events.ts";
import { buildMarker, deleteComment } from "../../github/issues/comments.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";
import { statusCacheKey } from "../../threads/model/indexes.ts";

/** GitHub's clock and Redis's may differ by this much. */
const CLOCK_SKEW_MS = 5000;
/** How long after a thread becomes idle its CI is still polled. */
const CI_WATCH_MS = 3600_000;

/** Finds events that no webhook reported, and stores each as a webhook, so that the usual handlers process it. */
export async function reconcile(
  { engine, github }: HandlerDeps,
  claim: Claim,
  { installation, pushedAt = 0 }: EffectOf<"reconcile">,
) {
  const { repo } = claim.key;
  const { since, last, now, hasGap } = await engine.cursors.window(repo);
  const repository = await github.repository({ installation, repo, signal: claim.lost });
  const changed = await fetchChangedIssues(repository, since);

  if (changed.length > 0) {
    const activity = {
      engine,
      repository,
      since,
      events: await fetchEventsSince(repository, since),
      comments: await fetchCommentsSince(repository, since),
      items: new Map(changed.map((item) => [item.number, item])),
    };
    await removeDuplicates(activity);
    const recent = changed.filter(({ updated_at }) => Date.parse(updated_at) >= last - CLOCK_SKEW_MS);
    const common = {
      repository: { id: repo, full_name: getFullName(repository) },
      installation: { id: installation },
    };
    for (const webhook of await findMissedWebhooks(activity, recent, now))
      await storeWebhook(engine, { ...webhook, payload: { ...common, ...webhook.payload } }, "reconcile");
  }
  const seenPush = await engine.cursors.getMark(`pushed:${repo}`);
  if (pushedAt >= last - CLOCK_SKEW_MS || pushedAt !== (seenPush ?? pushedAt)) {
    for (const request of planBatchRefresh(installation, now)) await engine.addEffect(claim.key, request);
    await engine.addEffect(claim.key, {
      effect: { type: "schedules", installation, id: "census", human: false },
    });
  }
  if (pushedAt !== seenPush) await engine.cursors.setMark(`pushed:${repo}`, pushedAt);
  if (hasGap) await observeOpen(engine, repo, since);
  await recheckCi(engine, repo, last);
  await engine.cursors.advance(repo, now);
}

/** A worker that lost its lease may still have posted a comment. */
async function removeDuplicates({ engine, repository, comments }: Activity) {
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

/** A check's result does not update its PR, so the list of changes misses it. */
async function recheckCi(engine: Engine, repo: number, last: number): Promise<void> {
  for (const number of await engine.dashboard.changedSince(repo, "in-review", last - CI_WATCH_MS)) {
    const issue = await engine.store.read({ repo, number });
    for (const thread of issue?.threads ?? []) {
      if (issue && thread.pull?.state === "open" && getNextAction(thread) === "idle")
        await engine.addEffect(issue.key, { effect: { type: "ci", thread: thread.id } });
    }
  }
}

/** Commands from a period that was not reconciled are ignored, but closings and merges still settle threads. */
async function observeOpen(engine: Engine, repo: number, before: number): Promise<void> {
  for (const section of SECTIONS.filter((one) => one !== "settled"))
    for (const number of await engine.dashboard.changedBefore(repo, section, before))
      await engine.addEffect({ repo, number }, { effect: { type: "observe" } });
}
