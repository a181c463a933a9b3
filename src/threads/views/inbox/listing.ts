// Where the inbox lists an issue, and in what order.

import type { Issue, Thread } from "../../model/documents.ts";
import { getOpenRequest, getState, lastFinishedRun, type State } from "../../model/state.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { followsFrom } from "../../repository/queue/selection.ts";
import { type Judgement, judgePull } from "../digest/judge.ts";
import { findThreadProblem } from "../digest/needs.ts";
import { type KnownPull, listIssuePulls } from "../digest/pulls.ts";
import { getCiProgress } from "../evidence.ts";

/** The groups of states. Their names are stored, and are part of `coppice status --json` and the metrics. */
export const SECTIONS = ["needs-you", "working", "in-review", "paused", "settled"] as const;
export type Section = (typeof SECTIONS)[number];

/** Those that wait for a person come first. */
export const INBOX_ORDER: Section[] = ["needs-you", "in-review", "working", "paused", "settled"];

export const SECTION_BY_STATE: Record<State, Section> = {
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

export const waitsForPerson = (section: Section) => section === "needs-you" || section === "in-review";

export interface JudgedThread {
  thread: Thread;
  pull?: KnownPull;
  /** The digest's view of it. Absent while it is at work, paused or settled. */
  judgement?: Judgement;
}

/** Without `document`, it knows nothing of landing queues, nor of whether a batch's pass still holds. */
export function judgeThreads(issue: Issue, document?: RepositoryDocument): JudgedThread[] {
  const pulls = listIssuePulls(issue, document);
  return issue.threads.map((thread) => {
    const pull = pulls.find((one) => one.thread === thread);
    const problem = findThreadProblem(thread);
    if (problem) return { thread, pull, judgement: { problem } };
    if (!pull || getState(thread) !== "in-review") return { thread, pull };
    return { thread, pull, judgement: judgePull(pull, document, getCiProgress(thread.checks, pull.head)) };
  });
}

/** When the thread began to wait. `touchedAt` would not do: every comment and every batch moves it. */
export function getWaitingSince(thread: Thread): number {
  const { hold, publishing, touchedAt } = thread;
  if (hold) return hold.since;
  const request = getOpenRequest(thread);
  if (request) return request.shown?.at ?? touchedAt;
  return Math.max(lastFinishedRun(thread)?.endedAt ?? 0, publishing.pushedAt ?? 0) || touchedAt;
}

function getSection({ thread, pull, judgement }: JudgedThread): Section {
  if (!judgement) return SECTION_BY_STATE[getState(thread)];
  const { stuckHead } = thread;
  // The row of a draft, or of a PR under an agent's review, says that instead.
  const isStuck = pull && stuckHead && followsFrom(pull, stuckHead) && !pull.draft && !thread.review;
  return "problem" in judgement || isStuck ? "needs-you" : "in-review";
}

/** The highest is listed first: the longest waiting, the longest at work, the next to wake, the last settled. */
function getRank(thread: Thread, section: Section): number {
  const { hold, runs, touchedAt } = thread;
  if (waitsForPerson(section)) return -getWaitingSince(thread);
  if (hold) return "until" in hold ? -hold.until : hold.since;
  return -(runs[0]?.startedAt ?? touchedAt);
}

/** An issue is listed by its most urgent thread. Undefined if it has none. */
export function getListing(issue: Issue) {
  const [first] = judgeThreads(issue)
    .map((judged) => {
      const section = getSection(judged);
      return { section, rank: getRank(judged.thread, section), thread: judged.thread.id };
    })
    .toSorted((one, other) => compareSections(one.section, other.section) || other.rank - one.rank);
  return first;
}

export const compareSections = (one: Section, other: Section) =>
  INBOX_ORDER.indexOf(one) - INBOX_ORDER.indexOf(other);
