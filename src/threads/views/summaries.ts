import { z } from "zod";
import type { Issue, Thread } from "../model/documents.ts";
import { getState, isSettled, STATES } from "../model/state.ts";
import { summarizeState } from "../wording/status.ts";
import { getListing, type Section, SECTION_BY_STATE, SECTIONS } from "./inbox/listing.ts";

export { type Section, SECTIONS };

export const SECTION_NAMES: Record<Section, string> = {
  "needs-you": "Needs you",
  working: "Working",
  "in-review": "In review",
  paused: "Limited and snoozed",
  settled: "Settled",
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
  /** By the states of its threads alone. */
  section: z.enum(SECTIONS),
  at: z.number(),
  /** Its place in the inbox, where a PR that cannot land as it is also counts as needing a person. */
  listing: z.object({ section: z.enum(SECTIONS), rank: z.number(), thread: z.string().optional() }),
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

/** Undefined if the issue has no thread. */
export function summarizeIssue(issue: Issue): IssueSummary | undefined {
  const { key, threads } = issue;
  const lines = threads.map((thread) => summarizeThread(issue, thread));
  const section = SECTIONS.find((one) => lines.some(({ state }) => SECTION_BY_STATE[state] === one));
  const named = threads.findLast((thread) => !isSettled(thread)) ?? threads.at(-1);
  const listing = getListing(issue);
  if (!section || !named || !listing) return undefined;
  const at = Math.max(...threads.map(({ touchedAt }) => touchedAt));
  return {
    repo: key.repo,
    number: key.number,
    title: named.task.title,
    section,
    at,
    listing,
    threads: lines,
  };
}
