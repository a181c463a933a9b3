import type { Conversation } from "../../agents/contract.ts";
import type { ConversationRef } from "../../engine/archive.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import type { Run } from "../../threads/model/documents.ts";
import type { RunEnded } from "../../threads/model/inputs.ts";
import { changesNoCode, workAt } from "../../threads/model/state.ts";
import { MERGE_ABORTED } from "../../threads/wording/merging.ts";
import { conversationTooLarge } from "../../threads/wording/storage.ts";
import type { Author, Mirror, SaveResult, Worktree, WorktreeRequest } from "../../worktrees/contract.ts";
import { type IssueJob, NeedsHumanError } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { filterPresent } from "../work/commits.ts";
import { concludeMerge, getMergeSubject } from "../work/pending-merge.ts";
import { storeSetAside } from "../work/set-aside.ts";
import { storeRunWork } from "../work/stored-work.ts";
import { reportSubmoduleEdits } from "./open-worktree.ts";

/** If this worker dies, the one that recovers the run needs the conversation's id. */
export async function storeConversationRef(job: IssueJob, run: Run, ref: ConversationRef): Promise<void> {
  try {
    await job.archive.putConversationRef(run.number, ref);
  } catch (error) {
    job.log.warn({ err: error }, "Could not note a conversation");
  }
}

/** The conversation of a run whose worker died. */
export async function readRunConversation(job: IssueJob, run: Run): Promise<Conversation | undefined> {
  const { id, conversation } = job.thread;
  const ref = await job.archive.conversationRef(run.number);
  if (ref && ref.id !== conversation?.id) return { id: ref.id, reportedCost: ref.reportedCost ?? 0 };
  const isOwn = conversation?.thread === id && conversation.harness === run.agent.harness;
  return isOwn
    ? { id: conversation.id, reportedCost: ref?.reportedCost ?? conversation.reportedCost }
    : undefined;
}

export async function packConversation(worktree: Worktree, limit: number): Promise<Buffer> {
  const packed = await worktree.packConversation();
  if (packed.length > limit) throw new NeedsHumanError(conversationTooLarge(packed.length, limit));
  return packed;
}

export function buildWorktreeRequest({ issue, thread }: IssueJob, author: Author, run: Run): WorktreeRequest {
  const { id, branch, worktree, work = workAt(run.from) } = thread;
  return { repo: issue.key.repo, thread: id, branch, work, token: worktree.token, author };
}

/**
 * The commits of child threads, which saving must not rewrite: merging the child again would conflict. No ref names
 * them once it settles.
 */
export function listChildHeads({ issue, thread }: IssueJob, mirror: Mirror): Promise<string[]> {
  const children = issue.threads.filter(({ kind, id }) => kind === "child" && id !== thread.id);
  const heads = children.flatMap(({ runs }) => runs.map(({ work }) => work?.head));
  return filterPresent(mirror, heads);
}

async function saveFiles(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  worktree: Worktree,
  message: string | undefined,
): Promise<SaveResult> {
  const { merges, base } = job.thread;
  const saved = await worktree.save({
    message,
    clean: escapePlainText,
    others: await listChildHeads(job, repo.mirror),
    merging: merges.unresolved && { theirs: merges.unresolved.theirs, message: getMergeSubject(job.thread) },
  });
  const concluded =
    message && !saved.unfinished ? await concludeMerge(job, repo, saved.work.head, message) : saved.work.head;
  const head = concluded ?? saved.work.head;
  const work = await storeRunWork(job, repo, head === saved.work.head ? saved.work : workAt(head), run);
  await reportSubmoduleEdits(job, repo, saved.edits);
  const aside = await storeSetAside(job, repo, saved.aside ?? [], work.head, base.commit ?? run.from);
  return { ...saved, work, aside, unfinished: concluded ? saved.unfinished : MERGE_ABORTED };
}

/** Stores the run's files and conversation for all workers. With a `message`, all changes are committed. */
export async function saveRun(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  worktree: Worktree,
  { message, conversation }: { message?: string; conversation?: Conversation },
) {
  const { thread, claim } = job;
  claim.lost.throwIfAborted();
  // Without a token, the next run gets a new worktree.
  const files = changesNoCode(thread) ? undefined : await saveFiles(job, repo, run, worktree, message);
  const { work = workAt(run.from), token, aside = [], unfinished } = files ?? {};
  const saved: NonNullable<RunEnded["saved"]> = { work, token };
  if (!conversation) return { saved, aside, unfinished };
  try {
    await job.archive.putConversation(run.number, await packConversation(worktree, job.archive.limit));
    saved.conversation = { ...conversation, harness: run.agent.harness, thread: thread.id, run: run.number };
  } catch (error) {
    job.log.warn({ err: error }, "Could not save a conversation; the next run gets a hand-off");
  }
  return { saved, aside, unfinished };
}
