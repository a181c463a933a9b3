import type { Api, HarnessConfig, McpServer } from "../config/schema/harnesses.ts";
import type { Activity } from "../sandbox/activity.ts";
import type { Environment, Limits, Mounts, Sandbox } from "../sandbox/contract.ts";

/** What a harness needs in order to resume. Its files are in `conversationFolder`. */
export interface Conversation {
  id: string;
  /** Dollars that the harness has reported for the conversation so far. Used only where the proxy cannot meter. */
  reportedCost: number;
}

/** In events, a `child` is a sub-agent of the harness, not a child thread. The field holds the id of the sender. */
export type AgentEvent =
  /** Sent again whenever `reportedCost` changes. */
  | ({ type: "conversation" } & Conversation)
  | { type: "text"; text: string; child?: string }
  | { type: "tool"; name: string; detail: string; child?: string }
  | { type: "tool-result"; text: string; failed: boolean; child?: string }
  | { type: "notice"; text: string }
  /** A sub-agent started, changed or ended. Later events may omit `name` and `model`. */
  | { type: "child"; id: string; status: "running" | "done" | "failed"; name?: string; model?: string };

/** `detail` is the complete call, never shortened: a person approves exactly what they read. */
export interface PermissionRequest {
  tool: string;
  detail: string;
}

export type Permission = { allowed: true } | { allowed: false; reason: string };

/** The tokens of one request. The four do not overlap. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Charge extends Tokens {
  model: string;
  /**
   * `unpriced` counts the tokens that `dollars` does not cover. `reported`: the harness does not use the proxy, and
   * reports its own cost.
   */
  price: { dollars: number; unpriced?: number } | { reported: number } | "unpriced" | "subscription";
}

/** Tracks what a run spends. */
export interface Meter {
  /** Called before each request. False ends the run. `priced` picks the budget: dollars, or else tokens. */
  canSpend(priced: boolean): Promise<boolean>;
  /** Stores an estimate, which is charged if the worker dies before `record`. With no `charge`, removes the estimate. */
  reserve(request: string, charge?: Charge): Promise<void>;
  record(charge: Charge, request?: string): Promise<void>;
}

/** What an agent must know in every turn. */
export interface Brief {
  /** The task, the rules and the repository's instructions. They seldom change. */
  text: string;
  /** What people have said. It grows with each request, which a resumed conversation has also had as a message. */
  decisions: string;
}

/** In milliseconds. Drivers pass these on, in place of the harness's own shorter timeouts. */
export interface AgentLimits extends Limits {
  /** For one call of a tool. */
  tool: number;
  /** For the next part of a model's reply. */
  reply: number;
}

/** The input of one run. */
export interface Turn {
  sandbox: Sandbox;
  mounts: Mounts;
  /** A host folder for the harness's conversation files. It is saved after each run. */
  conversationFolder: string;
  message: string;
  /** What must outlast a compaction of the conversation. Only a driver that `keepsBrief` passes it on. */
  brief?: Brief;
  /** The repository's `env`. The harness gets only the variables that cannot change how it behaves. */
  env?: Record<string, string>;
  environment?: Environment;
  conversation?: Conversation;
  /** Continue a copy of `conversation` under a new id. */
  fork?: boolean;
  model?: string;
  /** Secrets of the worktree or the worker, which must not appear in the run's output. */
  toRedact?: string[];
  /** By name. Paths are those of the sandbox. The one named `coppice` needs no permission. */
  mcp: Record<string, McpServer>;
  /**
   * Set in `permissions: ask` mode, where everything needs permission except reading and editing the worktree. It never
   * rejects, and may take minutes. `signal` is aborted when the harness stops waiting for the answer.
   */
  askPermission?(this: void, request: PermissionRequest, signal: AbortSignal): Promise<Permission>;
  /**
   * A role's allowed tools, in Claude Code's names. Only Claude Code enforces it, and only for its built-in tools: the
   * caller must enforce names that start with `mcp__`.
   */
  tools?: string[];
  limits: AgentLimits;
  /** What shows that the agent is at work, for `limits.silence`. */
  activity: Activity;
  signal: AbortSignal;
  onEvent(this: void, event: AgentEvent): void;
  meter: Meter;
}

/** How a process in the sandbox reaches the model proxy. */
export interface ModelAccess {
  api: Api;
  /** A `key` is any sign-in that is billed by the token. */
  kind: "key" | "subscription";
  /** The server has OpenAI's Chat Completions, and may lack Responses. */
  chatCompletions: boolean;
  /** The server is the provider's own. */
  isProvider: boolean;
  /** An origin with no path. The routes are the provider's own: `/v1/messages`, `/v1/responses`, `/v1beta/models/…`. */
  url: string;
  /** Sent in place of the real secret, in the provider's usual header. */
  token: string;
  /** `url` and `token`, in the variables that the provider's SDK reads. */
  env: Record<string, string>;
  /** For `Launch.ports`. */
  ports: Record<number, string>;
}

/**
 * A driver's input. The proxy meters and retries requests, and aborts `signal` on a usage limit, a refused key or a
 * spent budget, so a driver need not detect those.
 */
export interface DriverTurn extends Omit<Turn, "meter"> {
  /** Absent for a harness that signs in by itself. */
  access?: ModelAccess;
  /** The values of the harness's `secrets` in server.yml. */
  secrets: Record<string, string>;
  /** From the harness's entry. A driver passes it on, or fails with `refuseEffort`. */
  effort?: string;
  /** Reports dollars spent since the last call. They count only when there is no `access`. */
  onCost(this: void, dollars: number): void;
}

export type Result =
  | { kind: "done"; summary: string }
  /** `reason` tells people the cause and the fix. `isUnreadable`: the provider cannot read the conversation. */
  | { kind: "failed"; reason: string; log: string; isUnreadable?: true }
  /** The account may be used again at `resetsAt`, in milliseconds since 1970. `said` is the provider's message. */
  | { kind: "limited"; resetsAt?: number; said?: string }
  /**
   * The provider stayed overloaded or down through all retries. `cause` is one short line of plain text. It may have
   * asked for no request before `retryAt`.
   */
  | { kind: "overloaded"; cause: string; retryAt?: number }
  | { kind: "over-budget" }
  /** The harness or its provider cannot continue `conversation`. The caller starts it again with a hand-off. */
  | { kind: "conversation-lost" }
  | { kind: "stopped" };

export interface Outcome {
  result: Result;
  conversation?: Conversation;
  refusedHosts: string[];
}

export interface DriverRun {
  /** When it settles, no process of the run is left. */
  outcome: Promise<Outcome>;
  /** Sends text to the running agent; false if it is too late. Absent if the harness must be interrupted. */
  steer?(this: void, text: string): boolean;
}

/** `outcome` never rejects. Secrets are redacted in the events, permission requests and outcome. */
export interface AgentRun extends DriverRun {
  /** Redacts the same secrets in other output of the run, such as calls of Coppice's tools. */
  redact(this: void, text: string): string;
}

/** `native-or-hand-off`: depends on the agent or the sandbox, and is detected in each run. */
type Continuation = "native" | "native-or-hand-off" | "hand-off";

export interface Abilities {
  resume: Continuation;
  fork: Continuation;
  steer: "native" | "interrupt";
  permissions: boolean;
  mcp: boolean;
  /** Whether it reports its own sub-agents. */
  children: boolean;
}

export const FULL_ABILITIES: Abilities = {
  resume: "native",
  fork: "native",
  steer: "native",
  permissions: true,
  mcp: true,
  children: true,
};

/** How to run one kind of harness. */
export interface Driver {
  title: string;
  /** The default command. A harness that has one is also detected on PATH. */
  command?: string[];
  /** A shell command that installs it. */
  install?: string;
  /** The versions that the conformance suite passes on. */
  tested: string[];
  /** The APIs that it can use through the proxy, the preferred one first. If empty, `api` in server.yml decides. */
  apis: Api[];
  /** The API whose subscription it can use. */
  subscription?: Api;
  /** It can speak OpenAI's Chat Completions. */
  chatCompletions?: true;
  /** With one of these variables in its `env`, it goes to a cloud by itself and ignores the proxy. */
  cloudSwitches?: string[];
  /** The API that a model's name implies, if any. */
  getModelApi?(model: string): Api | undefined;
  /** For a harness that cannot use the proxy. These are added to its `secrets` and `hosts`. */
  direct?: { secrets: string[]; hosts: string[] };
  abilities: Abilities;
  /** The model gets `Turn.brief` with every request, also in a resumed conversation and after a compaction. */
  keepsBrief?: true;
  start(config: HarnessConfig, turn: DriverTurn): DriverRun;
}

export interface SignIn {
  /** For people, such as "the API key in `ANTHROPIC_API_KEY`". It holds no secret. */
  description: string;
  /** `own`: the harness signs in by itself, so its secret is in the sandbox and its use is not metered. */
  kind: "key" | "subscription" | "own";
  /** Its server needs no secret. */
  keyless?: true;
  /** A hash of the secret, so it is equal for all harnesses and workers that share the secret. */
  id: string;
}

export interface Harness {
  driver: Driver;
  config: HarnessConfig;
  /** The sign-in that a run with this model would use, or why there is none and what to do. */
  signIn(model?: string): SignIn | { problem: string };
  start(turn: Turn): AgentRun;
}
