// The only code that edits a description. GitHub cannot compare and swap, and each edit starts the workflows that
// listen for `edited`. So jobs take turns, read just before they write, and write only what has changed.

import { z } from "zod";
import { deleteOwnComments } from "../../github/issues/comments.ts";
import {
  MAX_BODY_LENGTH,
  withMarkedParts,
  withoutStatus,
  withStatus,
} from "../../github/pulls/description.ts";
import { fetchPull, updatePull } from "../../github/pulls/pulls.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { statusCacheKey } from "../../threads/model/indexes.ts";
import { getNextAction, getThreadByPull, isMerged } from "../../threads/model/state.ts";
import {
  formatPullStatus,
  NO_ROOM_FOR_STATUS,
  NO_ROOM_FOR_TEXT,
  outlastsMerge,
} from "../../threads/wording/status/description.ts";
import { digest } from "../digest.ts";
import { isRepositoryBusy } from "../issue/busy.ts";
import type { IssueJob } from "../job.ts";
import type { PullText } from "./describe.ts";
import { findClosest, keepEdits } from "./keep-edits.ts";

/** Digests of what the description was last given. `isLasting`: the status stays true after a merge. */
const shownSchema = z.object({ status: z.string(), text: z.string().optional(), isLasting: z.boolean() });

const getCacheKey = ({ issue }: IssueJob, number: number) => statusCacheKey(issue.key.repo, number);
const toShown = (status: string, text?: PullText) => ({
  status: digest(status),
  isLasting: outlastsMerge(status),
  ...(text && { text: digest([text.title, text.body]) }),
});

export const buildStatus = async (job: IssueJob, issue: Issue, thread: Thread) =>
  formatPullStatus(issue, thread, { isBrief: await isRepositoryBusy(job) });

/** Undefined if GitHub would refuse so long a description. */
export const fillInStatus = (body: string, status: string) =>
  [status, NO_ROOM_FOR_STATUS]
    .map((one) => withStatus(body, one))
    .find(({ length }) => length <= MAX_BODY_LENGTH);

/** Notes what a new PR was opened with, which saves reading it. */
export function noteOpened(job: IssueJob, number: number, status: string, text: PullText): Promise<void> {
  return job.engine.cache.set(getCacheKey(job, number), toShown(status, text));
}

function inTurn(job: IssueJob, number: number, work: () => Promise<void>): Promise<void> {
  const name = `description:${job.issue.key.repo}:${number}`;
  return job.interruptible((signal) => job.engine.locks.with(name, { lease: job.claim.lease, signal }, work));
}

/** Brings the status in a description up to date. */
export function writeStatus(job: IssueJob, number: number): Promise<void> {
  return inTurn(job, number, async () => {
    // The job that had the turn before may have published.
    const issue = await job.engine.store.read(job.issue.key);
    const thread = getThreadByPull(issue, number);
    // Publishing writes the status together with the rest.
    if (!issue || !thread || getNextAction(thread) === "publish") return;
    // GitHub shows a merge, unless that was of an integration PR.
    const showsMerge = isMerged(thread) && thread.stack.landedIn === undefined;
    if (showsMerge && (await job.engine.cache.get(getCacheKey(job, number), shownSchema))?.isLasting) return;
    await write(job, number, await buildStatus(job, issue, thread));
  });
}

/** Replaces the status and, if given, the title and Coppice's other text. What people have edited is kept. */
export const writeDescription = (job: IssueJob, number: number, status: string, text?: PullText) =>
  inTurn(job, number, () => write(job, number, status, text));

async function write(job: IssueJob, number: number, status: string, text?: PullText): Promise<void> {
  const { cache } = job.engine;
  const key = getCacheKey(job, number);
  const shown = await cache.get(key, shownSchema);
  const wanted = { text: shown?.text, ...toShown(status, text) };
  if (shown?.status === wanted.status && shown.text === wanted.text) return;
  // If the edit arrives and its reply is lost, the cache must not claim the old text.
  await cache.set(key, "");

  const repository = await job.repository();
  let pull = await fetchPull(repository, number);
  if (!withoutStatus(pull.body).hadStatus) {
    // Release 0.1.0 kept the status in a comment.
    await deleteOwnComments(repository, number, "status");
    pull = await fetchPull(repository, number);
  }
  const current = { title: pull.title, body: withoutStatus(pull.body).rest };
  const merged = text && (await mergeText(job, current, text));
  const full = merged && fillInStatus(merged.body, status);
  if (merged && full)
    await job.dispatch({ type: "describing", thread: job.thread.id, written: merged.written });
  // Until it is rewritten, the evidence at its top must not pass for that of the latest commit.
  const isOutdated = merged ? !full : pull.body === withStatus(current.body, NO_ROOM_FOR_TEXT);
  const body = full ?? fillInStatus(current.body, isOutdated ? NO_ROOM_FOR_TEXT : status);
  const change = {
    ...(body !== undefined && body !== pull.body && { body }),
    ...(merged && full && merged.title !== pull.title && { title: merged.title }),
  };
  if (change.body ?? change.title) await updatePull(repository, number, change);
  if (!isOutdated) await cache.set(key, wanted);
}

async function mergeText(job: IssueJob, current: { title: string; body: string }, text: PullText) {
  const { id, pull } = job.thread;
  const versions = pull?.written ?? [];
  const last = versions.at(-1);
  // After a restore, Coppice may have written more than the document knows.
  const isKnown = last !== undefined && last.at >= (await job.engine.restoredAt());
  const bodies = versions.map(({ body }) => body);
  const closest = findClosest(bodies, current.body) ?? text.guess.body;
  const { body, written } = keepEdits({
    written: isKnown ? closest : withMarkedParts(closest, current.body, id),
    current: current.body,
    next: text.body,
  });
  const titles = last ? versions.map(({ title }) => title) : text.guess.titles;
  const title = titles.includes(current.title) ? text.title : current.title;
  return { title, body, written: { title: text.title, body: written } };
}
