import { z } from "zod";
import { RetryLaterError } from "../../github/errors.ts";
import { ensureComment } from "../../github/issues/comments.ts";
import { noStatusYet, statusCacheKey } from "../../threads/model/indexes.ts";
import { activeRun, getNextAction, getState, isGone, runName } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import { formatStatus } from "../../threads/wording/status/comment.ts";
import { BRIEF, type Progress } from "../../threads/wording/status/progress.ts";
import { writeStatus } from "../description/write.ts";
import { digest } from "../digest.ts";
import { issueEffect } from "../effect.ts";
import { type IssueJob, STOPPING } from "../job.ts";
import { isRepositoryBusy } from "./busy.ts";

/**
 * The comment's id, and digests of its text: `state` without the progress of runs, and `text` with it.
 * `isInLine`: it says that the work waits for `max-open-prs`.
 */
const shownSchema = z.object({
  id: z.number(),
  state: z.string(),
  text: z.string(),
  isInLine: z.boolean().optional(),
});
const cachedSchema = shownSchema.or(z.string());

/** Updates the status comment. An edit that only shows progress is skipped when its share of GitHub writes is used up. */
async function updateComment(job: IssueJob) {
  const { issue, engine } = job;
  const { number } = issue.key;
  if (isGone(issue, number)) return;
  const now = await engine.now();
  const isBusy = await isRepositoryBusy(job);
  const brief = isBusy ? BRIEF : undefined;
  const progress = { ...(brief ?? (await readProgress(job, now))), pause: await readPause(job) };
  const text = asComment(formatStatus(issue, progress), issue.config["bare-commands"]);
  const isInLine = issue.threads.every(({ waits }) => waits.blocked?.on === "reviews");
  const wanted = { state: digest(formatStatus(issue, brief)), text: digest(text), isInLine };
  const key = statusCacheKey(issue.key.repo, number);
  const cached = await engine.cache.get(key, cachedSchema);
  const isNew = cached === noStatusYet(await engine.restoredAt());
  const shown = typeof cached === "string" ? undefined : cached;
  if (shown?.text === wanted.text) return;
  // Its turn has come, and the next edit will say that it works.
  if (
    isBusy &&
    shown?.isInLine &&
    !progress.pause &&
    issue.threads.every((one) => getState(one) === "queued")
  )
    return;

  const lowPriority = shown?.state === wanted.state;
  try {
    // If the edit arrives and its reply is lost, the cache must not claim the old text.
    if (shown) await engine.cache.set(key, { ...shown, text: "", state: lowPriority ? shown.state : "" });
    if (isNew) await engine.cache.set(key, "");
    const repository = await job.repository({ priority: lowPriority ? "progress" : "normal" });
    const id = await ensureComment(repository, { number, topic: "status", text, known: shown?.id, isNew });
    await engine.cache.set(key, { id, ...wanted });
  } catch (error) {
    if (!lowPriority || !(error instanceof RetryLaterError)) throw error;
  }
}

async function readProgress({ issue, engine }: IssueJob, now: number): Promise<Progress> {
  const activity: Progress["activity"] = new Map();
  const usage: Progress["usage"] = new Map();
  for (const thread of issue.threads) {
    const run = activeRun(thread);
    const entries = run ? await engine.archive(issue.key, thread.id).transcript(run.number, 20) : [];
    const latest = entries.findLast(
      (entry) => entry.type === "tool" || (entry.type === "text" && entry.text.trim()),
    );
    if (latest && latest.type !== "child") activity.set(thread.id, latest);
    if (run) usage.set(thread.id, await engine.ledger.readUsage(issue.key, runName(thread.id, run.number)));
  }
  return { now, activity, usage };
}

async function readPause({ issue, engine }: IssueJob): Promise<string | undefined> {
  const workers = issue.threads.some((thread) => getNextAction(thread) === "run")
    ? await engine.registry.workers()
    : [];
  return workers.every(({ paused }) => paused)
    ? workers.find(({ paused }) => paused !== STOPPING)?.paused
    : undefined;
}

export const statusEffect = issueEffect<"status">({
  key: ({ number }) => number,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  run: (job, { number }) => (number === job.issue.key.number ? updateComment(job) : writeStatus(job, number)),
  giveUp: "silently",
});
