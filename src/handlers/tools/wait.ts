import { z } from "zod";
import type { Issue, ThreadRef, Thread } from "../../threads/model/documents.ts";
import { getPrerequisites } from "../../threads/plans/tasks.ts";
import { activeRun, isSettled, getThread } from "../../threads/model/state.ts";
import {
  awaitResult,
  stopAwaiting,
  hasResult,
  isSameRef,
  toIssueKey,
  toThreadRef,
} from "../../threads/issue/waits.ts";
import { formatThreadRef, WAIT_ACCEPTED } from "../../threads/wording/prompts/delegation.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { fetchResult, findThread, type Target, threadName } from "./find-thread.ts";
import { type Caller, updateThread, defineTool } from "./tool.ts";

const MAX_AWAITED = 30;

/** The threads that this one waits for. */
async function readBlockingThreads({ engine }: Caller, issue: Issue, thread: Thread): Promise<ThreadRef[]> {
  if (isSettled(thread)) return [];
  const { blocked, results = [] } = thread.waits;
  const refs: ThreadRef[] = results.filter(({ result }) => !result);
  if (blocked?.on === "tasks")
    refs.push(...getPrerequisites(issue, thread, "all").map((other) => toThreadRef(issue, other)));
  for (const name of blocked?.on === "issues" ? blocked.names.filter((one) => one.startsWith("#")) : []) {
    const other = await engine.store.read({ repo: issue.key.repo, number: Number(name.slice(1)) });
    if (other) refs.push(...other.threads.map((one) => toThreadRef(other, one)));
  }
  return refs;
}

async function waitsFor(caller: Caller, start: ThreadRef, goal: ThreadRef): Promise<boolean> {
  const reached = [start];
  for (const ref of reached) {
    if (isSameRef(ref, goal)) return true;
    const issue = await caller.engine.store.read(toIssueKey(ref));
    const thread = getThread(issue, ref.thread);
    for (const next of issue && thread ? await readBlockingThreads(caller, issue, thread) : []) {
      if (!reached.some((known) => isSameRef(known, next))) reached.push(next);
    }
  }
  return false;
}

export const wait = defineTool({
  name: "wait",
  description:
    "Wait for threads to finish. If they have, this gives their results. Otherwise end your turn: you go on, with all results together, when they have.",
  needsDelegation: true,
  input: z.strictObject({
    threads: z
      .array(threadName)
      .max(MAX_AWAITED)
      .default([])
      .describe("All that you delegated and have no result of, if left out"),
  }),
  async call({ threads: names }, caller) {
    const { self } = caller;
    const awaited = caller.thread.waits.results ?? [];
    const targets: Target[] = [];
    for (const name of names.length > 0 ? names : awaited.map(formatThreadRef)) {
      const target = await findThread(caller, name);
      if ("refusal" in target) return target;
      targets.push(target);
    }
    if (targets.length === 0) return { refusal: "No result is outstanding. Name the threads to wait for." };
    const refs = targets.map(({ ref }) => ref);

    if (targets.every(({ thread }) => hasResult(thread))) {
      const results: string[] = [];
      for (const target of targets) results.push(await fetchResult(caller, target));
      return updateThread(caller, self, (_draft, thread) => {
        stopAwaiting(thread, refs);
        return { reply: paragraphs(...results) };
      });
    }

    // The wait is stored first, so that if two threads form a cycle at the same time, at least one sees it.
    const added = refs.filter((ref) => !awaited.some((known) => isSameRef(known, ref)));
    if (awaited.length + added.length > MAX_AWAITED)
      return { refusal: `A thread can wait for ${MAX_AWAITED} others.` };
    await updateThread(caller, self, (_draft, thread) => {
      for (const ref of refs) awaitResult(thread, ref);
      return {};
    });
    let cycle: ThreadRef | undefined;
    for (const ref of refs) cycle ??= (await waitsFor(caller, ref, self)) ? ref : undefined;
    await updateThread(caller, self, (_draft, thread) => {
      const run = activeRun(thread);
      if (cycle) stopAwaiting(thread, added);
      else if (run)
        run.waits = [...(run.waits ?? []).filter((ref) => !refs.some((one) => isSameRef(one, ref))), ...refs];
      return {};
    });
    if (!cycle) return { reply: WAIT_ACCEPTED };
    return {
      refusal: `That would be a cycle of waits: thread ${formatThreadRef(cycle)} cannot finish before yours does.`,
    };
  },
});
