import type { Limits, Place, Sandbox } from "../sandbox/contract.ts";

/** What a harness needs to go on where it left off. Its files are in `Turn.conversationFolder`. */
export interface Conversation {
  id: string;
  /** Dollars that the harness has reported for the conversation so far, for those that report a running total. */
  reportedCost: number;
}

export type AgentEvent =
  | { type: "conversation"; id: string }
  | { type: "text"; text: string }
  | { type: "tool"; name: string; detail: string }
  | { type: "tool-result"; text: string; failed: boolean }
  | { type: "notice"; text: string };

export interface Turn {
  sandbox: Sandbox;
  place: Place;
  /** A folder of the host for the harness's record of the conversation. It is saved after each run. */
  conversationFolder: string;
  message: string;
  conversation?: Conversation;
  /** Go on from `conversation` under a new id, and leave it as it is. */
  fork?: boolean;
  model?: string;
  /** Dollars that this run may spend. */
  budget?: number;
  limits: Limits;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
}

export type Result =
  | { kind: "done"; summary: string }
  /** `reason` is a sentence for people, which names the cause and the fix. `log` is the evidence. */
  | { kind: "failed"; reason: string; log: string }
  | { kind: "limited"; resetsAt?: number }
  | { kind: "over-budget" }
  /** The harness does not know `Turn.conversation`, and did nothing. */
  | { kind: "conversation-lost" }
  | { kind: "stopped" };

export interface Outcome {
  result: Result;
  conversation?: Conversation;
  /** Dollars of this run alone. Absent when the harness reported none. */
  cost?: number;
  refusedHosts: string[];
}

export interface AgentRun {
  /** When this settles, no process of the run is left. */
  outcome: Promise<Outcome>;
  /** Puts text into the running turn. False when it came too late. */
  steer?(text: string): boolean;
}

export interface Harness {
  /** Whether it can go on from a conversation. One that cannot is told the whole story on every run. */
  resumes: boolean;
  start(turn: Turn): AgentRun;
}
