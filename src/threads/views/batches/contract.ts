// A repository's batches and landing queues as they are now. Each `why` is Markdown.

import type { Test } from "../../../checks/verdict.ts";
import type { PullHead } from "../../model/batch-status.ts";
import type { EvidenceSummary } from "../evidence.ts";
import type { Label } from "../tones.ts";

export interface PullRow {
  number: number;
  title: string;
  /** Absent for a person's PR. */
  thread?: string;
  label: Label;
  why?: string;
  /** The open PR that it is stacked on. */
  on?: number;
  evidence?: EvidenceSummary;
}

export interface QueueView {
  /** In the order in which they joined. */
  rows: PullRow[];
  merged: number;
  /** How many have merged or still may. */
  total: number;
  /** Markdown: what the queue does now, and what it waits for. */
  status: string;
  /** It waits for GitHub's quota until then. */
  pausedUntil?: number;
  canStop: boolean;
}

export interface BaseView {
  base: string;
  verdict: Label;
  /** Markdown: why nothing is tested together. */
  notice?: string;
  /** The open PRs that are not in the queue. Those that need a person come first. */
  rows: PullRow[];
  /** What Land all takes. */
  ready: PullHead[];
  /** The ready PRs that change a file which another ready one changes too. */
  overlapping: number[];
  queue?: QueueView;
}

export interface SearchSummary {
  id: string;
  base: string;
  at: number;
  passed: number;
  total: number;
  runs: number;
  /** Its result holds for the PRs, the base and the config as they are now. Otherwise it is history. */
  isCurrent: boolean;
}

export interface BatchesView {
  /** Those with an open PR or a landing queue, by name. The branches of other PRs come last. */
  bases: BaseView[];
  /** The latest first. */
  searches: SearchSummary[];
  /** The latest first. */
  flaky: (Test & { at: number })[];
}
