import { z } from "zod";
import type { Issue, Thread } from "../model/documents.ts";
import { getState, isSettled, type State, STATES } from "../model/state.ts";
import { summarizeState } from "../wording/status.ts";

/** The sections of the dashboard's inbox, the most urgent first. */
export const SECTIONS = ["needs-you", "working", "in-review", "paused", "settled"] as const;
export type Section = (typeof SECTIONS)[number];

export const SECTION_NAMES: Record<Section, string> = {
  "needs-you": "Needs you",
  working: "Working",
  "in-review": "In review",
  paused: "Limited and snoozed",
  settled: "Settled",
};

const SECTION_BY_STATE: Record<State, Section> = {
  "needs-you": "needs-you",
  failed: "needs-you",
  queued: "working",
  blocked: "working",
  working: "working",
  "in-review": "in-review",
  limited: "paused",
  snoozed: "paused",
  settled: "settled",
};
const MAX_REASON_LENGTH = 300;

const threadSummary = z.object({
  id: z.string(),
  state: z.enum(STATES),
  harness: z.string(),
  name: z.string().optional(),
  /** Markdown. */
  reason: z.string(),
  pull: z.number().optional(),
  /** The thread that it was forked from, or that delegated it. It may be of another issue. */
  from: z
    .object({
      thread: z.string(),
      how: z.enum(["fork", "child"]),
      repo: z.number().optional(),
      /** Set if that thread is in another repository. */
      repository: z.string().optional(),
    })
    .optional(),
});

/** What lists show of an issue, so that they need not read its document. */
export const issueSummarySchema = z.object({
  repo: z.number(),
  number: z.number(),
  title: z.string(),
  section: z.enum(SECTIONS),
  at: z.number(),
  threads: z.array(threadSummary),
});

export type IssueSummary = z.output<typeof issueSummarySchema>;
export type ThreadSummary = z.output<typeof threadSummary>;

export function summarizeThread(issue: Issue, thread: Thread): ThreadSummary {
  const { id, agent, name, pull, source, delegation, kind } = thread;
  const delegator = delegation?.by.at(-1);
  const forkOf = source && "thread" in source ? source.thread : undefined;
  return {
    id,
    state: getState(thread),
    harness: agent.harness,
    name: name ?? (kind === "planner" ? "Planner" : undefined),
    reason: summarizeState(issue, thread).slice(0, MAX_REASON_LENGTH),
    pull: pull?.number,
    from: forkOf ? { thread: forkOf, how: "fork" } : delegator && { ...delegator, how: "child" },
  };
}

/** An issue is listed in the section of its most urgent thread. Undefined if it has no thread. */
export function summarizeIssue(issue: Issue): IssueSummary | undefined {
  const { key, threads } = issue;
  const lines = threads.map((thread) => summarizeThread(issue, thread));
  const section = SECTIONS.find((one) => lines.some(({ state }) => SECTION_BY_STATE[state] === one));
  const named = threads.findLast((thread) => !isSettled(thread)) ?? threads.at(-1);
  if (!section || !named) return undefined;
  const at = Math.max(...threads.map(({ touchedAt }) => touchedAt));
  return { repo: key.repo, number: key.number, title: named.task.title, section, at, threads: lines };
}

/** Scripts that put no space between words. Each of their characters counts as a word. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

/** Lower-case words, each preceded by a space, so that includes() matches word prefixes. */
export function toSearchTerms(text: string): string {
  const words = text
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll(UNSPACED, " $& ")
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  return words ? ` ${words.join(" ")}` : "";
}

export function getSearchText({ number, title, threads }: IssueSummary): string {
  const ofThreads = threads.flatMap(({ id, state, harness, name, pull }) => [id, state, harness, name, pull]);
  return toSearchTerms([number, title, ...ofThreads].join(" "));
}
