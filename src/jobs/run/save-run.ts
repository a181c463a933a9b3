import type { Conversation as HarnessConversation } from "../../agents/contract.ts";
import type { ConversationRef } from "../../engine/archive.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import type { Run, SetAsideWork } from "../../threads/model/documents.ts";
import type { RunEnded } from "../../threads/model/inputs.ts";
import { changesNoCode } from "../../threads/model/state.ts";
import { MERGE_ABORTED } from "../../threads/wording/merging.ts";
import { conversationTooLarge } from "../../threads/wording/storage.ts";
import type { SaveResult, Worktree, WorktreeRequest } from "../../worktrees/contract.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import { reportSubmoduleEdits } from "../repo/checkout-sources.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { concludeMerge, getMergeSubject } from "../work/pending-merge.ts";
import { storeSetAside } from "../work/set-aside.ts";
import { storeRunWork } from "../work/stored-work.ts";

/** So that a worker which finds the run's remains can save its conversation too. */
export async function rememberConversation(job: IssueJob, run: Run, ref: ConversationRef): Promise<void> {
  try {
    await job.archive.putConversationRef(run.number, ref);
  } catch (error) {
    job.services.log.warn({ err: error }, "Could not note a conversation");
  }
}

/** The conversation of a run that did not end by itself. */
export async function readRunConversation(job: IssueJob, run: Run): Promise<HarnessConversation | undefined> {
  const { id, conversation } = job.thread;
  const begun = await job.engine.archive(job.issue.key, id).conversationRef(run.number);
  if (begun && begun.id !== conversation?.id) return { id: begun.id, reportedCost: begun.reportedCost ?? 0 };
  const isOwn = conversation?.thread === id && conversation.harness === run.agent.harness;
  return isOwn
    ? { id: conversation.id, reportedCost: begun?.reportedCost ?? conversation.reportedCost }
    : undefined;
}

export async function packConversation(worktree: Worktree, limit: number): Promise<Buffer> {
  const packed = await worktree.packConversation();
  if (packed.length > limit) throw new NeedsHumanError(conversationTooLarge(packed.length, limit));
  return packed;
}

export function buildWorktreeRequest(job: IssueJob, repo: RepoMirror, run: Run): WorktreeRequest {
  const { author } = repo;
  const {
    id,
    branch,
    worktree: { token },
    work = { head: run.from, files: run.from },
  } = job.thread;
  return { repo: job.issue.key.repo, thread: id, branch, work, token, author };
}

/** No ref holds these once a child has settled. If they were rewritten, merging that child again would conflict. */
export async function listChildHeads(job: IssueJob, repo: RepoMirror): Promise<string[]> {
  const { mirror } = repo;
  const children = job.issue.threads.filter(({ kind, id }) => kind === "child" && id !== job.thread.id);
  const heads = [];
  for (const head of new Set(children.flatMap(({ runs }) => runs.flatMap(({ work }) => work?.head ?? []))))
    if (await mirror.has(head)) heads.push(head);
  return heads;
}

async function saveFiles(
  job: IssueJob,
  repo: RepoMirror,
  worker: WorkerContext,
  run: Run,
  worktree: Worktree,
  message: string | undefined,
): Promise<SaveResult> {
  const {
    merges: { unresolved: merging },
    base,
  } = job.thread;
  const saved = await worktree.save({
    message,
    clean: escapePlainText,
    others: await listChildHeads(job, repo),
    merging: merging && { theirs: merging.theirs, message: getMergeSubject(job.thread) },
  });
  const concluded =
    message && !saved.unfinished ? await concludeMerge(job, repo, saved.work.head) : saved.work.head;
  const head = concluded ?? saved.work.head;
  const work = await storeRunWork(
    job,
    repo,
    head === saved.work.head ? saved.work : { head, files: head },
    run,
  );
  await reportSubmoduleEdits(job, repo, worker, saved.edits);
  const aside = await storeSetAside(job, repo, worker, saved.aside ?? [], work.head, base.commit ?? run.from);
  return { ...saved, work, aside, unfinished: concluded ? saved.unfinished : MERGE_ABORTED };
}

/** Puts the run's files and conversation where any worker finds them. With a `message`, all is committed. */
export async function saveRun(
  job: IssueJob,
  repo: RepoMirror,
  worker: WorkerContext,
  run: Run,
  worktree: Worktree,
  { message, conversation }: { message?: string; conversation?: HarnessConversation },
): Promise<{ saved: NonNullable<RunEnded["saved"]>; aside: SetAsideWork[]; unfinished?: string }> {
  const { engine, issue, thread, task } = job;
  task.lost.throwIfAborted();
  // Without a token, the next run gets a new worktree.
  const {
    token,
    unfinished,
    work,
    aside = [],
  }: Partial<SaveResult> & Pick<SaveResult, "work"> = changesNoCode(thread)
    ? { work: { head: run.from, files: run.from } }
    : await saveFiles(job, repo, worker, run, worktree, message);
  if (!conversation) return { saved: { work, token }, aside, unfinished };
  try {
    const packed = await packConversation(worktree, job.archive.limit);
    await engine.archive(issue.key, thread.id).putConversation(run.number, packed);
  } catch (error) {
    job.services.log.warn(
      { err: error, thread: thread.id },
      "Could not save a conversation; the next run gets a hand-off",
    );
    return { saved: { work, token }, aside, unfinished };
  }
  const saved = { ...conversation, harness: run.agent.harness, thread: thread.id, run: run.number };
  return { saved: { work, token, conversation: saved }, aside, unfinished };
}
