// The digest of one repository. All of its text is plain, so each reader escapes it for its own medium.

import type { Usage } from "../../model/usage.ts";

interface DigestPull {
  pull: number;
  /** Empty for a person's PR whose title is not known. */
  title: string;
  /** Absent for a person's PR. */
  thread?: string;
}

export interface ReadyPull extends DigestPull {
  /** The branch that its work reaches in the end, which for a stack is that of the lowest PR. */
  base: string;
  head: string;
  /** The open PRs that land before it, because it contains their commits. */
  after: number[];
  /** `queued`: in the landing queue. Otherwise it waits for `/land`, and has passed with its `batch`, or `alone` where batches are off. */
  status: "queued" | "batch" | "alone";
  /** A test passes with it, and fails without it. */
  isProved: boolean;
}

export type NeedKind =
  | "question"
  | "permission"
  | "plan"
  | "budget"
  | "weakened"
  | "failure"
  | "conflict"
  | "unverified"
  /** It has left the landing queue, or waits there for a person. */
  | "landing"
  /** A person must choose or merge on GitHub. */
  | "decision"
  | "stopped"
  | "access";

export interface Action {
  /** Works as typed, once its `<placeholder>` is filled in. */
  command: string;
  /** Continues a sentence that starts with the command. */
  does: string;
}

export interface Problem {
  kind: NeedKind;
  why: string;
  /** An agent's own words: its question, or what it wants permission for. */
  quote?: string;
  actions: Action[];
}

export interface Need extends Problem {
  /** The issue or PR on which to type the commands. */
  on: number;
  title: string;
  thread?: string;
}

export interface Digest {
  /** `landed` and `cost` count from this time. */
  since: number;
  /** For each base, in the order in which they would land. */
  ready: ReadyPull[];
  needs: Need[];
  /** Open PRs that are not ready, and need no person. */
  underWay: (DigestPull & { why: string })[];
  /** The earliest first. */
  landed: (DigestPull & { at: number })[];
  /** Absent if nothing was spent. */
  cost?: Usage;
}

/** Work that is only under way is no news. */
export const isEmpty = ({ ready, needs, landed, cost }: Digest) =>
  ready.length + needs.length + landed.length === 0 && !cost;
