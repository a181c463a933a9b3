import type { Thread } from "../../model/documents.ts";
import { activeRun, getAgentTime, getUsage } from "../../model/state.ts";
import type { TranscriptEntry } from "../../model/transcript.ts";
import { sumUsage, type Usage } from "../../model/usage.ts";

export type Activity = Exclude<TranscriptEntry, { type: "child" }>;

/** What changes while agents work. A status rendered without it changes only when a state does. */
export interface Progress {
  now: number;
  /** Leaves out what would cost edits within one state, so that nothing in the comment goes stale. */
  isBrief?: boolean;
  /** Why a worker is paused, when all are. */
  pause?: string;
  activity: Map<string, Activity>;
  /** Of the runs that are under way. */
  usage: Map<string, Usage | undefined>;
}

export const BRIEF: Progress = { now: 0, isBrief: true, activity: new Map(), usage: new Map() };

export const getTimeSoFar = (thread: Thread, progress?: Progress) =>
  getAgentTime(thread, progress?.now ?? activeRun(thread)?.startedAt ?? 0);

export const getUsageSoFar = (thread: Thread, progress?: Progress) =>
  sumUsage([getUsage(thread), progress?.usage.get(thread.id)]);
