import { z } from "zod";
import { isWriter } from "../../github/people.ts";
import type { Issue, ThreadRef, Thread } from "../../threads/model/documents.ts";
import { getThread } from "../../threads/model/state.ts";
import { isLocal, isSameRef, toIssueKey } from "../../threads/issue/waits.ts";
import { formatResult, formatThreadRef } from "../../threads/wording/prompts/delegation.ts";
import type { Caller } from "./tool.ts";

export const threadName = z.string().trim().max(200).describe("A thread's id, such as 12-a");

export interface Target {
  ref: ThreadRef;
  issue: Issue;
  thread: Thread;
}

type Found = Target | { refusal: string };

/** An agent sees the threads of its own repository, and elsewhere those that it has delegated to. */
export async function findThread(caller: Caller, name: string): Promise<Found> {
  const { engine, by, self } = caller;
  const id = name.toLowerCase().replace(/^#/, "");
  const here = /^\d{1,9}-[a-z]$/.test(id) ? { repo: self.repo, thread: id } : undefined;
  const ref: ThreadRef | undefined =
    here ?? caller.thread.delegated?.find((other) => formatThreadRef(other).toLowerCase() === id);
  const issue = ref && (await engine.store.read(toIssueKey(ref)));
  const thread = ref && getThread(issue, ref.thread);
  if (!ref || !issue || !thread) return { refusal: `There is no thread ${name}. list_threads shows them.` };
  if (ref.repository) {
    const repository = await caller.repository({ installation: issue.installation, repo: ref.repo });
    if (!(await isWriter(repository, by)))
      return { refusal: `${by}, who started this thread, no longer has write access to ${ref.repository}.` };
  }
  return { ref, issue, thread };
}

/** An agent controls what it has delegated, at any depth. A home thread controls all other threads of its repository. */
export async function findControlledThread(caller: Caller, name: string): Promise<Found> {
  const target = await findThread(caller, name);
  if ("refusal" in target) return target;
  const { self, thread } = caller;
  if (isSameRef(target.ref, self)) return { refusal: "That is your own thread." };
  const mine = thread.kind === "home" || target.thread.delegation?.by.some((ref) => isSameRef(ref, self));
  return mine
    ? target
    : { refusal: `Thread ${name} is not one that you delegated, so you can only read it and wait for it.` };
}

/** Also makes a child's commits readable in the caller's worktree, since its result names them. */
export async function fetchResult({ issue, workspace }: Caller, { ref, thread }: Target): Promise<string> {
  const local = isLocal(issue, ref);
  if (local && thread.kind === "child" && thread.work) await workspace.restore(thread.work);
  return formatResult(thread, ref, local);
}
