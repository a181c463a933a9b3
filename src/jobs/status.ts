import { z } from "zod";
import { ensureComment } from "../github/comments.ts";
import { Paused } from "../github/errors.ts";
import { activeRun, runName, stepOf } from "../threads/state.ts";
import { cut } from "../threads/text/cut.ts";
import { withCommandForm } from "../threads/wording/advice.ts";
import { type Progress, statusOf } from "../threads/wording/status.ts";
import type { Job } from "./job.ts";
import { digest } from "./outcomes.ts";
import { STOPPING } from "./worker.ts";

const MOST = 65_000;
const shownSchema = z.object({ id: z.number(), essence: z.string(), whole: z.string() });

/** Makes the status comment show the present. An edit that is only progress is dropped when its share of writes is used. */
export async function status(job: Job, number: number): Promise<void> {
  const { issue, engine } = job;
  const text = withCommandForm(
    cut(statusOf(issue, number, await progressOf(job)), MOST, "start"),
    issue.config["bare-commands"],
  );
  const now = { essence: digest(statusOf(issue, number)), whole: digest(text) };
  const memo = `status:${issue.key.repo}:${number}`;
  const shown = await engine.memos.get(memo, shownSchema);
  if (shown?.whole === now.whole) return;

  const progress = shown?.essence === now.essence;
  try {
    // Should the edit arrive and its reply be lost, the memo must not claim the old text.
    if (shown) await engine.memos.set(memo, { ...shown, whole: "", essence: progress ? shown.essence : "" });
    const id = await ensureComment(await job.repository({ progress }), {
      number,
      topic: "status",
      text,
      known: shown?.id,
    });
    await engine.memos.set(memo, { id, ...now });
  } catch (error) {
    if (!progress || !(error instanceof Paused)) throw error;
  }
}

async function progressOf({ issue, engine }: Job): Promise<Progress> {
  const activity: Progress["activity"] = new Map();
  const usage: Progress["usage"] = new Map();
  for (const thread of issue.threads) {
    const run = activeRun(thread);
    const entries = run ? await engine.archive(issue.key, thread.id).transcript(run.number, 20) : [];
    const latest = entries.findLast(
      (entry) => entry.type === "tool" || (entry.type === "text" && entry.text.trim()),
    );
    if (latest && latest.type !== "child") activity.set(thread.id, latest);
    if (run) usage.set(thread.id, await engine.ledger.usageOf(issue.key, runName(thread.id, run.number)));
  }
  const workers = issue.threads.some((thread) => stepOf(thread) === "run")
    ? await engine.roster.workers()
    : [];
  const pause = workers.every(({ paused }) => paused)
    ? workers.find(({ paused }) => paused !== STOPPING)?.paused
    : undefined;
  return { now: await engine.now(), activity, usage, pause };
}
