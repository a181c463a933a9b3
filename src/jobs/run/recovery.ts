import type { Checkpoint } from "../../engine/archive.ts";
import type { Run } from "../../threads/model/documents.ts";
import type { RunEnded } from "../../threads/model/inputs.ts";
import { runName } from "../../threads/model/state.ts";
import { describeCrash } from "../../threads/wording/prompts/crashes.ts";
import { ignoreNeedsHuman, type IssueJob, type WorkerContext } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { restoreCommit } from "../work/stored-work.ts";
import { finalizeRun } from "./meter.ts";
import { buildWorktreeRequest, readRunConversation, saveRun } from "./save-run.ts";

async function saveFromWorktree(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
): Promise<Pick<RunEnded, "saved" | "aside"> | undefined> {
  const { id, work } = job.thread;
  const isHere = (await repo.worker.worktrees.list(job.issue.key.repo)).some(({ thread }) => thread === id);
  if (!isHere || !work || !job.thread.worktree.token || (run.where && run.where.worker !== repo.worker.name))
    return undefined;
  // A broken config must not prevent saving the files. The next run reports it.
  await repo.fetchSettings().catch(ignoreNeedsHuman);
  await restoreCommit(job, repo, work.files);
  const worktree = await repo.worker.worktrees.open(buildWorktreeRequest(job, repo.author, run));
  if (!worktree.reused) return undefined;
  return saveRun(job, repo, run, worktree, { conversation: await readRunConversation(job, run) });
}

/** Returns no token, so the next run gets a new worktree. */
async function saveFromCheckpoint(
  job: IssueJob,
  run: Run,
  { work, conversation }: Checkpoint,
): Promise<RunEnded["saved"]> {
  const { id, work: before, conversation: earlier } = job.thread;

  const latest = work ? { head: work.head, files: work.files } : before;
  if (!latest) return undefined;
  if (work?.bundle) await job.archive.putCommits(work.files, work.bundle);
  const own = conversation && (await readRunConversation(job, run));
  if (!own) return { work: latest, conversation: work ? undefined : earlier };
  await job.archive.putConversation(run.number, conversation);
  return { work: latest, conversation: { ...own, harness: run.agent.harness, thread: id, run: run.number } };
}

/** Ends a run whose worker died. It saves the worktree if that is on this worker, and otherwise the last checkpoint. */
export async function recover(job: IssueJob, repo: RepoMirror, run: Run): Promise<void> {
  const { id } = job.thread;

  const [checkpoint, transcript] = await Promise.all([
    job.archive.checkpoint(run.number),
    job.archive.transcript(run.number),
  ]);
  const local = await saveFromWorktree(job, repo, run);
  const saved = local?.saved ?? (await saveFromCheckpoint(job, run, checkpoint));
  const updates =
    run.where && describeCrash({ transcript, processes: checkpoint.processes ?? [], moved: !local });
  const from = local ? "worktree" : "checkpoint";
  job.log.warn({ run: run.number, from }, "Recovered a run whose worker died");
  job.engine.counters.count("runs", "crashed");
  await job.dispatch({
    type: "run-ended",
    thread: id,
    run: run.number,
    result: { kind: "interrupted", crashed: true, updates },
    saved,
    aside: local ? local.aside : checkpoint.work?.aside,
    ...(await finalizeRun(job, runName(id, run.number))),
  });
  await job.archive.dropCheckpoint(run.number);
}

/** The files of an unsaved run are only on its worker. Any other worker continues from the run's last checkpoint. */
export async function restoreCheckpoint(job: IssueJob, { name }: WorkerContext): Promise<void> {
  const { id, worktree, runs } = job.thread;
  const run = runs.at(-1);
  if (!worktree.unsaved || !run || run.where?.worker === name) return;
  const checkpoint = await job.archive.checkpoint(run.number);
  const saved = await saveFromCheckpoint(job, run, checkpoint);
  const aside = checkpoint.work?.aside;
  if (saved) await job.dispatch({ type: "checkpoint-adopted", thread: id, run: run.number, saved, aside });
}
