import type { Api, HarnessConfig, McpServer } from "../config/schema/harnesses.ts";
import type { Limits, Mounts, Sandbox } from "../sandbox/contract.ts";

/** What a harness needs to go on where it left off. Its files are in `conversationFolder`. */
export interface Conversation {
  id: string;
  /** Dollars that the harness has reported for the conversation so far. Used only where the proxy cannot meter. */
  reportedCost: number;
}

/** `child` names the sub-agent that it came from. */
export type AgentEvent =
  /** It comes again whenever `reportedCost` changes. */
  | ({ type: "conversation" } & Conversation)
  | { type: "text"; text: string; child?: string }
  | { type: "tool"; name: string; detail: string; child?: string }
  | { type: "tool-result"; text: string; failed: boolean; child?: string }
  | { type: "notice"; text: string }
  /** One of the harness's own sub-agents began, changed or ended. Later ones need not repeat `name` and `model`. */
  | { type: "child"; id: string; status: "running" | "done" | "failed"; name?: string; model?: string };

/** `detail` is all that would be done, uncut: a person approves exactly what they read. */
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
  /** `reported`: the harness does not use the proxy, and says itself what it has cost. */
  price: { dollars: number } | { reported: number } | "unpriced" | "subscription";
}

/** What a run may spend. `priced` says whether dollars hold the request, or tokens. */
export interface Meter {
  /** Asked before each request. False ends the run as `over-budget`. */
  canSpend(priced: boolean): Promise<boolean>;
  /** Notes what a request is charged should its worker be lost before `record`. Without a charge, it has cost nothing. */
  reserve(request: string, charge?: Charge): Promise<void>;
  record(charge: Charge, request?: string): Promise<void>;
}

interface BaseTurn {
  sandbox: Sandbox;
  mounts: Mounts;
  /** A folder of the host for the harness's record of the conversation. It is saved after each run. */
  conversationFolder: string;
  message: string;
  /** The repository's `env`, of which a harness gets only what is harmless to it. */
  env?: Record<string, string>;
  conversation?: Conversation;
  /** Go on from `conversation` under a new id, and leave it as it is. */
  fork?: boolean;
  model?: string;
  /** Secrets, of the worktree or of the worker, that must not appear in what the run says. */
  toRedact?: string[];
  /** By name. Paths are those of the sandbox. The one named `coppice` needs no permission. */
  mcp: Record<string, McpServer>;
  /**
   * Present in `permissions: ask` mode, where all but reading and editing files of the worktree needs it. It never
   * rejects, and may take minutes. `signal` is aborted when the harness no longer waits for the answer.
   */
  askPermission?(this: void, request: PermissionRequest, signal: AbortSignal): Promise<Permission>;
  /**
   * A role's allow-list, in Claude Code's names. Only Claude Code is held to it, and only for its own tools: names that
   * begin with `mcp__` are the caller's to enforce.
   */
  tools?: string[];
  limits: Limits;
  signal: AbortSignal;
  onEvent(this: void, event: AgentEvent): void;
}

/** What a harness is given. */
export interface Turn extends BaseTurn {
  meter: Meter;
}

/** The way to the model proxy, as a process in the sandbox sees it. */
export interface ModelAccess {
  api: Api;
  kind: "key" | "subscription";
  /** An origin with no path. The routes are the provider's own: `/v1/messages`, `/v1/responses`, `/v1beta/models/…`. */
  url: string;
  /** Stands in for the secret, in whichever header the provider takes that. */
  token: string;
  /** Both, in the variables that the provider's own SDK reads. */
  env: Record<string, string>;
  /** For `Launch.ports`. */
  ports: Record<number, string>;
}

/**
 * What a driver is given. `model` is the thread's or else the entry's. The proxy meters, retries, and aborts `signal`
 * when it sees a usage limit, a refused key or a spent budget, so a driver need not tell those apart.
 */
export interface DriverTurn extends BaseTurn {
  /** Absent for a harness that signs in by itself. */
  access?: ModelAccess;
  /** The values of the entry's `secrets`. */
  secrets: Record<string, string>;
  /** Dollars that the harness says it has spent since the last call. They count only where there is no `access`. */
  onCost(this: void, dollars: number): void;
}

export type Result =
  | { kind: "done"; summary: string }
  /** `reason` is a sentence for people, which names the cause and the fix. `log` is the evidence. */
  | { kind: "failed"; reason: string; log: string }
  /** The account may be used again at `resetsAt`, in milliseconds since 1970. */
  | { kind: "limited"; resetsAt?: number }
  /** The provider is overloaded or down, and was so for each of the proxy's retries. `cause` is one short plain line. */
  | { kind: "overloaded"; cause: string }
  | { kind: "over-budget" }
  /** The harness cannot go on from `conversation`, and did nothing. It is then started again with a hand-off. */
  | { kind: "conversation-lost" }
  | { kind: "stopped" };

export interface Outcome {
  result: Result;
  conversation?: Conversation;
  refusedHosts: string[];
}

export interface DriverRun {
  /** It never rejects. When it settles, no process of the run is left. */
  outcome: Promise<Outcome>;
  /** Puts text into the running turn. False when it came too late. Absent when the harness has to be interrupted. */
  steer?(this: void, text: string): boolean;
}

/** Its events, permission requests and outcome hold none of the secrets that the sandbox was given. */
export interface AgentRun extends DriverRun {
  /** Hides those secrets in what leaves the run by another way, such as a call of Coppice's tools. */
  redact(this: void, text: string): string;
}

export interface Abilities {
  /** `native-or-hand-off`: it depends on the agent or on the sandbox, and is found out at each run. */
  resume: "native" | "native-or-hand-off" | "hand-off";
  fork: "native" | "native-or-hand-off" | "hand-off";
  steer: "native" | "interrupt";
  permissions: boolean;
  mcp: boolean;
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
  /** The command when the entry gives none, which also makes it a harness that is found on PATH. */
  command?: string[];
  /** A shell command that installs it. */
  install?: string;
  /** The versions that the conformance suite passes on. */
  tested: string[];
  /** The APIs that it can use through the proxy, the preferred one first. Without any, the entry's `api` decides. */
  apis: Api[];
  /** The API whose subscription it can use. */
  subscription?: Api;
  /** The API that a model's name asks for, if it does. */
  getModelApi?(model: string): Api | undefined;
  /** For one that cannot use the proxy: added to the entry's `secrets` and `hosts`. */
  direct?: { secrets: string[]; hosts: string[] };
  abilities: Abilities;
  start(config: HarnessConfig, turn: DriverTurn): DriverRun;
}

export interface SignIn {
  /** For people, such as "the API key in `ANTHROPIC_API_KEY`". It holds no secret. */
  description: string;
  /** `own`: the harness signs in by itself, so its secret is in the sandbox and its use is not metered. */
  kind: "key" | "subscription" | "own";
  /** The same for all harnesses and workers with one secret, and no help in finding that. */
  id: string;
}

export interface Harness {
  driver: Driver;
  config: HarnessConfig;
  /** The sign-in that a run with this model would use, or a sentence that says why there is none and what to do. */
  signIn(model?: string): SignIn | { problem: string };
  start(turn: Turn): AgentRun;
}
