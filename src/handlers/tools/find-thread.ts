import { z } from "zod";
import { isWriter } from "../../github/people.ts";
import type { Issue, Ref, Thread } from "../../threads/model/documents.ts";
import { threadOf } from "../../threads/model/state.ts";
import { isSameRef, keyOfRef, refOf } from "../../threads/issue/waits.ts";
import { nameOfRef } from "../../threads/wording/prompts/delegation.ts";
import type { Caller } from "./tool.ts";

export const threadName = z.string().trim().max(200).describe("A thread's id, such as 12-a");

export interface Target {
  ref: Ref;
  issue: Issue;
  thread: Thread;
}

/** An agent sees the threads of its own repository, and elsewhere those that it has delegated to. */
export async function find(caller: Caller, name: string): Promise<Target | { refusal: string }> {
  const { engine, github, task, by, issue: own, thread: self } = caller;
  const id = name.toLowerCase().replace(/^#/, "");
  const here = /^\d{1,9}-[a-z]$/.test(id) ? { repo: own.key.repo, thread: id } : undefined;
  const ref: Ref | undefined = here ?? self.delegated?.find((other) => nameOfRef(other).toLowerCase() === id);
  const issue = ref && (await engine.store.read(keyOfRef(ref)));
  const thread = ref && threadOf(issue, ref.thread);
  if (!ref || !issue || !thread) return { refusal: `There is no thread ${name}. list_threads shows them.` };
  if (ref.repository) {
    const repository = await github.repository({
      installation: issue.installation,
      repo: ref.repo,
      signal: task.lost,
    });
    if (!(await isWriter(repository, by)))
      return { refusal: `${by}, who started this thread, no longer has write access to ${ref.repository}.` };
  }
  return { ref, issue, thread };
}

/** An agent directs what it has delegated, at any depth. A home thread directs all other threads of its repository. */
export async function findDirected(caller: Caller, name: string): Promise<Target | { refusal: string }> {
  const target = await find(caller, name);
  if ("refusal" in target) return target;
  const self = refOf(caller.issue, caller.thread);
  if (isSameRef(target.ref, self)) return { refusal: "That is your own thread." };
  const mine =
    caller.thread.kind === "home" || target.thread.delegation?.by.some((ref) => isSameRef(ref, self));
  return mine
    ? target
    : { refusal: `Thread ${name} is not one that you delegated, so you can only read it and wait for it.` };
}
