import type { Task } from "../../engine/queue/run-effect.ts";
import {
  type ChangedIssue,
  fetchChangedIssues,
  fetchCommentsSince,
  fetchEventsSince,
} from "../../github/issues/activity.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { planBatchRefresh } from "../../threads/repository/decide.ts";
import { getStep } from "../../threads/model/state.ts";
import { type HandlerDeps, storeWebhook } from "../inbox.ts";
import {
  findMissedEvents,
  type MissedWebhook,
  type Activity,
  findMissedComments,
  findMissedReviews,
} from "./events.ts";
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
export async function reconcile(
  reception: HandlerDeps,
  task: Task,
  effect: EffectOf<"reconcile">,
): Promise<void> {
  const { engine, github } = reception;
  const { repo } = task.key;
  const { installation, pushedAt = 0 } = effect;
  const { since, last, now, hasGap } = await engine.cursors.window(repo);
  const repository = await github.repository({ installation, repo, signal: task.lost });
  const changed = await fetchChangedIssues(repository, since);

  if (changed.length > 0) {
    const period = {
      engine,
      repository,
      since,
      events: await fetchEventsSince(repository, since),
      items: new Map(changed.map((item) => [item.number, item])),
    };
    const lately = changed.filter(({ updated_at }) => Date.parse(updated_at) >= last - CLOCK_SKEW_MS);
    const common = {
      repository: { id: repo, full_name: `${repository.at.owner}/${repository.at.repo}` },
      installation: { id: installation },
    };
    for (const { id, name, payload, at } of await findMissedWebhooks(period, lately, now))
      await storeWebhook(engine, { id, name, at, payload: { ...common, ...payload } }, "reconcile");
  }
  const seenPush = await engine.cursors.getMark(`pushed:${repo}`);
  if (pushedAt >= last - CLOCK_SKEW_MS || pushedAt !== (seenPush ?? pushedAt)) {
    for (const planned of planBatchRefresh(installation, now)) await engine.plan(task.key, planned);
    await engine.plan(task.key, { effect: { type: "schedules", installation, id: "census", human: false } });
  }
  if (pushedAt !== seenPush) await engine.cursors.setMark(`pushed:${repo}`, pushedAt);
  if (hasGap) await observeOpen(reception, repo, since);
  await recheckCi(reception, repo, last);
  await engine.cursors.advance(repo, now);
}

async function findMissedWebhooks(
  period: Activity,
  lately: ChangedIssue[],
  now: number,
): Promise<MissedWebhook[]> {
  const comments = await fetchCommentsSince(period.repository, period.since);
  await removeDuplicates(period, comments.plain);
  const missed = [...(await findMissedEvents(period)), ...findMissedComments(period, comments)];
  for (const item of lately) missed.push(...(await findMissedReviews(period, item)));
  missed.sort((one, other) => one.at - other.at);
  for (const item of period.items.values())
    missed.push(...(await findMissedStateChange(period, item, lately.includes(item), now)));
  return missed;
}

/** A worker that lost its lease may have had a comment on its way. */
async function removeDuplicates(
  { engine, repository }: Activity,
  all: Awaited<ReturnType<typeof fetchCommentsSince>>["plain"],
) {
  const seen = new Set<string>();
  for (const { number, comment } of all.toSorted(
    (one, other) => Number(one.comment.id) - Number(other.comment.id),
  )) {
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
async function recheckCi({ engine }: HandlerDeps, repo: number, last: number): Promise<void> {
  for (const number of await engine.dashboard.changedSince(repo, "in-review", last - CI_WATCH_MS)) {
    const issue = await engine.store.read({ repo, number });
    for (const thread of issue?.threads ?? []) {
      if (issue && thread.pull?.state === "open" && getStep(thread) === "idle")
        await engine.plan(issue.key, { effect: { type: "ci", thread: thread.id } });
    }
  }
}

/** What was asked for in a gap is not taken up, but what was closed or merged in it still settles. */
async function observeOpen({ engine }: HandlerDeps, repo: number, before: number): Promise<void> {
  for (const shelf of SECTIONS.filter((one) => one !== "settled"))
    for (const number of await engine.dashboard.changedBefore(repo, shelf, before))
      await engine.plan({ repo, number }, { effect: { type: "observe" } });
}
