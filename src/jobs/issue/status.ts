import { z } from "zod";
import { ensureComment } from "../../github/issues/comments.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { activeRun, isGone, runName, getStep } from "../../threads/model/state.ts";
import { asComment } from "../../threads/wording/comments.ts";
import { type Progress, formatStatus } from "../../threads/wording/status.ts";
import { digest } from "../digest.ts";
import type { IssueJob } from "../job.ts";
import { STOPPING } from "../../worker/worker.ts";
import { statusCacheKey } from "../../threads/model/indexes.ts";
import { issueEffect } from "../effect.ts";

const shownSchema = z.object({ id: z.number(), essence: z.string(), whole: z.string() });

/** A memo outlasts this by far, so a PR that is so young and has none has no status comment either. */
const isJustOpened = ({ threads }: IssueJob["issue"], number: number, now: number) =>
  threads.some(
    ({ pull, runs: [first] }) => pull?.number === number && first && now - first.startedAt < 24 * 3600_000,
  );

/** Makes the status comment show the present. An edit that is only progress is dropped when its share of writes is used. */
async function status(job: IssueJob, number: number): Promise<void> {
  const { issue, engine } = job;
  if (isGone(issue, number)) return;
  const text = asComment(formatStatus(issue, number, await readProgress(job)), issue.config["bare-commands"]);
  const now = { essence: digest(formatStatus(issue, number)), whole: digest(text) };
  const memo = statusCacheKey(issue.key.repo, number);
  const noted = await engine.cache.get(memo, z.union([shownSchema, z.literal("")]));
  const shown = noted || undefined;
  if (shown?.whole === now.whole) return;

  const progress = shown?.essence === now.essence;
  try {
    // Should the edit arrive and its reply be lost, the memo must not claim the old text.
    if (shown) await engine.cache.set(memo, { ...shown, whole: "", essence: progress ? shown.essence : "" });
    else await engine.cache.set(memo, "");
    const id = await ensureComment(await job.repository({ progress }), {
      number,
      topic: "status",
      text,
      known: shown?.id,
      isNew: noted === undefined && isJustOpened(issue, number, await engine.now()),
    });
    await engine.cache.set(memo, { id, ...now });
  } catch (error) {
    if (!progress || !(error instanceof RetryLaterError)) throw error;
  }
}

async function readProgress({ issue, engine }: IssueJob): Promise<Progress> {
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
  const workers = issue.threads.some((thread) => getStep(thread) === "run")
    ? await engine.registry.workers()
    : [];
  const pause = workers.every(({ paused }) => paused)
    ? workers.find(({ paused }) => paused !== STOPPING)?.paused
    : undefined;
  return { now: await engine.now(), activity, usage, pause };
}

export const statusEffect = issueEffect<"status">({
  key: ({ number }) => number,
  queue: "short",
  priority: "normal",
  tries: 24,
  whileLost: "drop",
  run: (job, { number }) => status(job, number),
  giveUp: "silently",
});
