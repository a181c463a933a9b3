import { z } from "zod";
import type { Thread } from "../../threads/model/documents.ts";
import { getSender } from "../../threads/model/senders.ts";
import { isSettled, getState } from "../../threads/model/state.ts";
import { cut, cutMiddle } from "../../text/cut.ts";
import type { TranscriptEntry } from "../../threads/model/transcript.ts";
import { formatThreadRef, getThreadName, withoutCommands } from "../../threads/wording/prompts/delegation.ts";
import { formatCount } from "../../text/words.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { explainState } from "../../threads/wording/status.ts";
import { fetchResult, findThread, threadName } from "./find-thread.ts";
import { type Caller, defineTool, nonEmptyText } from "./tool.ts";

/** Besides those with open threads, this many of the issues that changed last are looked at. */
const RECENT_ISSUES = 200;
const MAX_LINES = 200;
const MAX_HITS = 30;
const MAX_TRANSCRIPTS_SEARCHED = 50;

async function readThreads({ engine, issue }: Caller, latest: number) {
  const issues = await engine.store.list(issue.key.repo, latest);
  return issues.flatMap((one) => one.threads.map((thread) => ({ issue: one, thread })));
}

function formatThread(thread: Thread): string {
  const { id, agent, pull, kind, planTask, delegation } = thread;
  const parent = delegation?.by.at(-1);
  const facts = [
    getState(thread),
    agent.harness,
    pull && `PR #${pull.number}`,
    kind !== "child" && kind,
    planTask && `task ${planTask.id}`,
    parent && `delegated by ${formatThreadRef(parent)}`,
  ];
  return `${id} (${facts.filter(Boolean).join(", ")}): ${cut(getThreadName(thread), 200)}`;
}

function formatEntry(entry: TranscriptEntry): string {
  if (entry.type === "child") return `[sub-agent] ${entry.name ?? ""} ${entry.status}`;
  return entry.type === "tool" ? `[${entry.name}] ${entry.detail}` : `[${entry.type}] ${entry.text}`;
}

export const listThreads = defineTool({
  name: "list_threads",
  description: "List the threads of this repository with their states, the latest first.",
  input: z.strictObject({
    settled: z.boolean().default(false).describe("Also those that have ended lately"),
  }),
  async call({ settled }, caller) {
    const threads = (await readThreads(caller, settled ? RECENT_ISSUES : 0))
      .map(({ thread }) => thread)
      .filter((thread) => settled || !isSettled(thread));
    const otherRepo =
      caller.thread.delegated?.filter(({ repository }) => repository).map(formatThreadRef) ?? [];
    return {
      reply: paragraphs(
        `Yours is ${caller.thread.id}.`,
        threads.slice(0, MAX_LINES).map(formatThread).join("\n"),
        threads.length > MAX_LINES &&
          `${threads.length - MAX_LINES} more are left out. search_threads finds them.`,
        otherRepo.length > 0 && `In other repositories, you have delegated: ${otherRepo.join(", ")}`,
      ),
    };
  },
});

export const readThread = defineTool({
  name: "read_thread",
  description: "Read a thread: its state, its runs, what waits in its queue, and the end of its transcript.",
  input: z.strictObject({
    thread: threadName,
    run: z.int().min(1).optional().describe("Whose transcript; the last run's if left out"),
    entries: z.int().min(0).max(200).default(20).describe("How many entries of the transcript"),
  }),
  async call({ thread: name, run: wanted, entries }, caller) {
    const target = await findThread(caller, name);
    if ("refusal" in target) return target;
    const { issue, thread } = target;
    const number = wanted ?? thread.runs.length;
    if (number > thread.runs.length)
      return { refusal: `Thread ${name} has had ${formatCount(thread.runs.length, "run")}.` };
    const result = await fetchResult(caller, target);
    const transcript =
      entries > 0 ? await caller.engine.archive(issue.key, thread.id).transcript(number, entries) : [];
    const runs = thread.runs
      .slice(-20)
      .map((run) => `- Run ${run.number}, ${run.message.origin}: ${run.outcome ?? "running"}`);
    const queue = thread.queue.map(
      (message, index) =>
        `${index + 1}. ${message.origin} from ${getSender(thread, message)}: ${cut(message.text, 500)}`,
    );
    const state = withoutCommands(explainState(thread));
    return {
      reply: paragraphs(
        result,
        !result.includes(state) && state,
        `Its task:\n${cut(getTaskText(thread), 4000)}`,
        runs.join("\n"),
        queue.length > 0 && `Its queue:\n${queue.join("\n")}`,
        transcript.length > 0 &&
          `The end of run ${number}:\n${cut(transcript.map((entry) => cutMiddle(formatEntry(entry), 1000)).join("\n"), 30_000, "end")}`,
      ),
    };
  },
});

export const searchThreads = defineTool({
  name: "search_threads",
  description:
    "Find threads of this repository by words in their tasks, requests, summaries and latest transcripts.",
  input: z.strictObject({ words: nonEmptyText(200).describe("All must occur, in any case") }),
  async call(input, caller) {
    const words = input.words.toLowerCase().split(/\s+/);
    const others = (await readThreads(caller, RECENT_ISSUES)).filter(
      ({ thread }) => thread.id !== caller.thread.id,
    );
    const hits: string[] = [];
    for (const [index, { issue, thread }] of others.entries()) {
      const { id, task, planTask, runs } = thread;
      const transcript =
        index < MAX_TRANSCRIPTS_SEARCHED
          ? await caller.engine.archive(issue.key, id).transcript(runs.length, 200)
          : [];
      const text = paragraphs(
        getThreadName(thread),
        task.body,
        planTask?.do,
        ...runs.flatMap(({ message, summary }) => [message.text, summary]),
        // Prompts are skipped: they name other threads, and have words that every thread has.
        ...transcript.filter(({ type }) => type !== "message").map(formatEntry),
      );
      const positions = words.map((word) => text.toLowerCase().indexOf(word));
      const [position = 0] = positions;
      if (positions.includes(-1)) continue;
      hits.push(
        `${formatThread(thread)}\n  ${text.slice(Math.max(0, position - 80), position + 160).replaceAll(/\s+/g, " ")}`,
      );
      if (hits.length === MAX_HITS) break;
    }
    return { reply: hits.join("\n") || "No thread has all of those words." };
  },
});

function getTaskText({ planTask, kind, directions, task }: Thread): string {
  const delegated = kind === "child" && directions.list.findLast((one) => one.kind === "task");
  return planTask?.do ?? (delegated ? delegated.text : task.body);
}
