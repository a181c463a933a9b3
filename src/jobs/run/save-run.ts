import { z } from "zod";
import type { Conversation as HarnessConversation } from "../../agents/contract.ts";
import type { Aside, Run } from "../../threads/model/documents.ts";
import type { RunEnded } from "../../threads/model/inputs.ts";
import { changesNoCode } from "../../threads/model/state.ts";
import { plain } from "../../text/markdown/escape.ts";
import { MERGE_ABORTED } from "../../threads/wording/merging.ts";
import type { Saved, Worktree, WorktreeRequest } from "../../worktrees/contract.ts";
import { keepAside } from "../work/set-aside.ts";
import type { Job } from "../job.ts";
import { concludeMerge, subjectOfMerge } from "../work/pending-merge.ts";
import type { Site } from "../work/stored-work.ts";
import { tellOfEdits } from "../repo/checkout-sources.ts";

const begunSchema = z.object({ id: z.string(), reportedCost: z.number().optional() });

const memoOf = ({ issue, thread }: Job, run: Run) =>
  `conversation:${issue.key.repo}:${thread.id}:${run.number}`;

/** So that a worker which finds the run's remains can save its conversation too. */
export async function rememberConversation(
  job: Job,
  run: Run,
  { id, reportedCost }: z.output<typeof begunSchema>,
): Promise<void> {
  try {
    await job.engine.memos.set(memoOf(job, run), { id, reportedCost });
  } catch (error) {
    job.services.log.warn({ err: error }, "Could not note a conversation");
  }
}

/** The conversation of a run that did not end by itself. */
export async function conversationOfRun(job: Job, run: Run): Promise<HarnessConversation | undefined> {
  const { id, conversation } = job.thread;
  const begun = await job.engine.memos.get(memoOf(job, run), begunSchema);
  if (begun && begun.id !== conversation?.id) return { id: begun.id, reportedCost: begun.reportedCost ?? 0 };
  const isOwn = conversation?.thread === id && conversation.harness === run.agent.harness;
  return isOwn
    ? { id: conversation.id, reportedCost: begun?.reportedCost ?? conversation.reportedCost }
    : undefined;
}

export function worktreeOf({ job, author }: Site, run: Run): WorktreeRequest {
  const {
    id,
    branch,
    worktree: { token },
    work = { head: run.from, files: run.from },
  } = job.thread;
  return { repo: job.issue.key.repo, thread: id, branch, work, token, author };
}

/** No ref holds these once a child has settled. If they were rewritten, merging that child again would conflict. */
export async function headsOfChildren({ job, mirror }: Site): Promise<string[]> {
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
  const {
    merges: { unresolved: merging },
    base,
  } = site.job.thread;
  const saved = await worktree.save({
    message,
    clean: plain,
    others: await headsOfChildren(site),
    merging: merging && { theirs: merging.theirs, message: subjectOfMerge(site) },
  });
  const concluded =
    message && !saved.unfinished ? await concludeMerge(site, saved.work.head) : saved.work.head;
  const head = concluded ?? saved.work.head;
  const work = await site.keepRun(head === saved.work.head ? saved.work : { head, files: head }, run);
  await tellOfEdits(site, saved.edits);
  const aside = await keepAside(site, saved.aside ?? [], work.head, base.commit ?? run.from);
  return { ...saved, work, aside, unfinished: concluded ? saved.unfinished : MERGE_ABORTED };
}

/** Puts the run's files and conversation where any worker finds them. With a `message`, all is committed. */
export async function saveRun(
  site: Site,
  run: Run,
  worktree: Worktree,
  { message, conversation }: { message?: string; conversation?: HarnessConversation },
): Promise<{ saved: NonNullable<RunEnded["saved"]>; aside: Aside[]; unfinished?: string }> {
  const { engine, issue, thread, task } = site.job;
  task.lost.throwIfAborted();
  // Without a token, the next run gets a new worktree.
  const {
    token,
    unfinished,
    work,
    aside = [],
  }: Partial<Saved> & Pick<Saved, "work"> = changesNoCode(thread)
    ? { work: { head: run.from, files: run.from } }
    : await saveFiles(site, run, worktree, message);
  if (!conversation) return { saved: { work, token }, aside, unfinished };
  try {
    const packed = await site.packConversation(worktree);
    await engine.archive(issue.key, thread.id).putConversation(run.number, packed);
  } catch (error) {
    site.job.services.log.warn(
      { err: error, thread: thread.id },
      "Could not save a conversation; the next run gets a hand-off",
    );
    return { saved: { work, token }, aside, unfinished };
  }
  const saved = { ...conversation, harness: run.agent.harness, thread: thread.id, run: run.number };
  return { saved: { work, token, conversation: saved }, aside, unfinished };
}
