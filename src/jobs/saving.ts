import { z } from "zod";
import type { Conversation as HarnessConversation } from "../agents/contract.ts";
import type { Run } from "../threads/documents.ts";
import type { RunEnded } from "../threads/inputs.ts";
import { changesNoCode, runName } from "../threads/state.ts";
import { plain } from "../threads/text/inert.ts";
import type { Saved, Worktree } from "../worktrees/contract.ts";
import { type Job, Stuck } from "./job.ts";
import { concludeMerge } from "./merging.ts";
import type { Site } from "./site.ts";

const begunSchema = z.object({ id: z.string(), reportedCost: z.number().optional() });

const memoOf = ({ issue, thread }: Job, run: Run) =>
  `conversation:${issue.key.repo}:${thread.id}:${run.number}`;

/** So that a worker which finds the run's remains can save its conversation too. */
export function rememberConversation(
  job: Job,
  run: Run,
  { id, reportedCost }: { id: string; reportedCost?: number },
): void {
  job.engine.memos
    .set(memoOf(job, run), { id, reportedCost })
    .catch((error: unknown) => job.services.log.warn({ err: error }));
}

export function openWorktree({ job, workshop, author }: Site, run: Run): Promise<Worktree> {
  const { id, branch, token, work = { head: run.from, files: run.from } } = job.thread;
  return workshop.worktrees.open({ repo: job.issue.key.repo, thread: id, branch, work, token, author });
}

/** No ref holds these once a child has settled. If they were rewritten, merging that child again would conflict. */
async function headsOfChildren({ job, mirror }: Site): Promise<string[]> {
  const children = job.issue.threads.filter(({ kind, id }) => kind === "child" && id !== job.thread.id);
  const heads = [];
  for (const head of new Set(children.flatMap(({ runs }) => runs.flatMap(({ work }) => work?.head ?? []))))
    if (await mirror.has(head)) heads.push(head);
  return heads;
}

async function saveFiles(
  site: Site,
  run: Run,
  worktree: Worktree,
  message: string | undefined,
): Promise<Saved> {
  const saved = await worktree.save({ message, clean: plain, others: await headsOfChildren(site) });
  const head = message && !saved.unfinished ? await concludeMerge(site, saved.work.head) : saved.work.head;
  const work = head === saved.work.head ? saved.work : { head, files: head };
  await site.keep(work, site.job.thread.base.commit ?? run.from);
  return { ...saved, work };
}

/** Puts the run's files and conversation where any worker finds them. With a `message`, all is committed. */
export async function saveRun(
  site: Site,
  run: Run,
  worktree: Worktree,
  { message, conversation }: { message?: string; conversation?: HarnessConversation },
): Promise<{ saved: NonNullable<RunEnded["saved"]>; unfinished?: string }> {
  const { engine, issue, thread, task } = site.job;
  task.lost.throwIfAborted();
  // Without a token, the next run gets a new worktree.
  const { token, unfinished, work }: Partial<Saved> & Pick<Saved, "work"> = changesNoCode(thread)
    ? { work: { head: run.from, files: run.from } }
    : await saveFiles(site, run, worktree, message);
  if (!conversation) return { saved: { work, token }, unfinished };
  try {
    await engine.archive(issue.key, thread.id).putConversation(run.number, await worktree.packConversation());
  } catch (error) {
    site.job.services.log.warn(
      { err: error, thread: thread.id },
      "Could not save a conversation; the next run gets a hand-off",
    );
    return { saved: { work, token }, unfinished };
  }
  const saved = { ...conversation, harness: run.agent.harness, thread: thread.id, run: run.number };
  return { saved: { work, token, conversation: saved }, unfinished };
}

/** Ends a run whose worker died. If its worktree is on this worker, the files that it left are saved. */
export async function recover(site: Site, run: Run): Promise<void> {
  const { job, workshop } = site;
  const { id, work, token, conversation } = job.thread;
  const here = (await workshop.worktrees.list()).some(
    ({ repo, thread }) => repo === job.issue.key.repo && thread === id,
  );
  let saved: RunEnded["saved"];
  if (here && work && token) {
    // Mistakes in the config must not cost the files. The run that follows reports them.
    await site.rules().catch((error: unknown) => {
      if (!(error instanceof Stuck)) throw error;
    });
    await site.restore(work);
    const worktree = await openWorktree(site, run);
    if (worktree.reused) {
      const begun = await job.engine.memos.get(memoOf(job, run), begunSchema);
      const known = begun === undefined || begun.id === conversation?.id;
      const own =
        conversation?.thread === id && conversation.harness === run.agent.harness ? conversation : undefined;
      ({ saved } = await saveRun(site, run, worktree, {
        conversation: known
          ? own && { ...own, reportedCost: begun?.reportedCost ?? own.reportedCost }
          : { id: begun.id, reportedCost: begun.reportedCost ?? 0 },
      }));
    }
  }
  await job.dispatch({
    type: "run-ended",
    thread: id,
    run: run.number,
    result: { kind: "interrupted", crashed: true },
    saved,
    usage: await job.engine.ledger.usageOf(job.issue.key, runName(id, run.number)),
  });
}
