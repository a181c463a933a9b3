import type { Engine } from "../../engine/engine.ts";
import type { Task } from "../../engine/queue/run-effect.ts";
import {
  type ChangedIssue,
  fetchChangedIssues,
  fetchCommentsSince,
  fetchEventsSince,
} from "../../github/issues/activity.ts";
import { getFullName } from "../../github/repository.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { planBatchRefresh } from "../../threads/repository/decide.ts";
import { getStep } from "../../threads/model/state.ts";
import { storeWebhook } from "../inbox.ts";
import type { HandlerDeps } from "../webhooks/context.ts";
import { findMissedEvents, type Activity, findMissedComments, findMissedReviews } from "./events.ts";
import { findMissedStateChange } from "./state-changes.ts";
import { buildMarker, deleteComment } from "../../github/issues/comments.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";
import { statusCacheKey } from "../../threads/model/indexes.ts";

/** GitHub's clock and Redis's may differ by this much. */
const CLOCK_SKEW_MS = 5000;
/** For how long after a thread came to rest the results of its CI are looked for. */
const CI_WATCH_MS = 3600_000;

/**
 * Reads what has happened in a repository since the last look, and stores what no webhook told of, as the webhook
 * that it would have been. The handlers then judge it like any other.
 */
export async function reconcile({ engine, github }: HandlerDeps, task: Task, effect: EffectOf<"reconcile">) {
  const { repo } = task.key;
  const { installation, pushedAt = 0 } = effect;
  const { since, last, now, hasGap } = await engine.cursors.window(repo);
  const repository = await github.repository({ installation, repo, signal: task.lost });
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
    const recent = changed.filter(({ updated_at }) => Date.parse(updated_at) >= last - CLOCK_SKEW_MS);
    const common = {
      repository: { id: repo, full_name: getFullName(repository) },
      installation: { id: installation },
    };
    for (const { id, name, payload, at } of await findMissedWebhooks(activity, recent, now))
      await storeWebhook(engine, { id, name, at, payload: { ...common, ...payload } }, "reconcile");
  }
  const seenPush = await engine.cursors.getMark(`pushed:${repo}`);
  if (pushedAt >= last - CLOCK_SKEW_MS || pushedAt !== (seenPush ?? pushedAt)) {
    for (const planned of planBatchRefresh(installation, now)) await engine.plan(task.key, planned);
    await engine.plan(task.key, { effect: { type: "schedules", installation, id: "census", human: false } });
  }
  if (pushedAt !== seenPush) await engine.cursors.setMark(`pushed:${repo}`, pushedAt);
  if (hasGap) await observeOpen(engine, repo, since);
  await recheckCi(engine, repo, last);
  await engine.cursors.advance(repo, now);
}

async function findMissedWebhooks(activity: Activity, recent: ChangedIssue[], now: number) {
  await removeDuplicates(activity);
  const missed = [...(await findMissedEvents(activity)), ...findMissedComments(activity)];
  for (const item of recent) missed.push(...(await findMissedReviews(activity, item)));
  missed.sort((one, other) => one.at - other.at);
  for (const item of activity.items.values())
    missed.push(...(await findMissedStateChange(activity, item, recent.includes(item), now)));
  return missed;
}

/** A worker that lost its lease may have had a comment on its way. */
async function removeDuplicates({ engine, repository, comments }: Activity) {
  const seen = new Set<string>();
  const oldestFirst = comments.plain.toSorted((a, b) => Number(a.comment.id) - Number(b.comment.id));
  for (const { number, comment } of oldestFirst) {
    const marker = /^<!-- coppice:.*? -->/.exec(comment.body ?? "")?.[0];
    if (!marker || comment.user?.login !== repository.app.login) continue;
    if (seen.has(`${number} ${marker}`)) {
      await deleteComment(repository, comment.id);
      // It may have been the status comment that was kept up to date.
      const key = await engine.findKey(repository.id, number);
      await engine.cache.set(statusCacheKey(repository.id, number), "");
      if (marker === buildMarker("status")) await engine.plan(key, { effect: { type: "status", number } });
    }
    seen.add(`${number} ${marker}`);
  }
}

/** A check's result changes neither its PR nor any list. */
async function recheckCi(engine: Engine, repo: number, last: number): Promise<void> {
  for (const number of await engine.dashboard.changedSince(repo, "in-review", last - CI_WATCH_MS)) {
    const issue = await engine.store.read({ repo, number });
    for (const thread of issue?.threads ?? []) {
      if (issue && thread.pull?.state === "open" && getStep(thread) === "idle")
        await engine.plan(issue.key, { effect: { type: "ci", thread: thread.id } });
    }
  }
}

/** What was asked for in a gap is not taken up, but what was closed or merged in it still settles. */
async function observeOpen(engine: Engine, repo: number, before: number): Promise<void> {
  for (const section of SECTIONS.filter((one) => one !== "settled"))
    for (const number of await engine.dashboard.changedBefore(repo, section, before))
      await engine.plan({ repo, number }, { effect: { type: "observe" } });
}
