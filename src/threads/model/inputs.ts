import type { Verdict } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Role } from "../../config/schema/roles.ts";
import type { Settlement } from "../../text/settled.ts";
import type { BatchStatus } from "./batch-status.ts";
import type { CiReading } from "./ci.ts";
import type {
  AccessLoss,
  Agent,
  BudgetLimit,
  Conversation,
  Delegation,
  InlineComment,
  Issue,
  IssueKey,
  Merge,
  Message,
  PermissionRequest,
  Pull,
  ReplyTarget,
  ReviewAnswer,
  Run,
  SetAsideWork,
  Thread,
  ThreadRef,
  Work,
} from "./documents.ts";
import type { Result } from "./outcomes.ts";
import type { Reactable } from "./effects.ts";
import type { SubAgent } from "./transcript.ts";
import type { Spending, Usage } from "./usage.ts";

/** The state of an issue and its PRs on GitHub. `at` is taken before the request. */
export interface Observation {
  at: number;
  open: boolean;
  /** It was transferred to another repository, or deleted. */
  gone?: boolean;
  labels: string[];
  pulls: (Pick<Pull, "number" | "state" | "head" | "draft"> & { base: string })[];
}

/** What is needed to create an issue's document, or to update it. */
export interface IssueContext {
  key: IssueKey;
  installation: number;
  isPull: boolean;
  /** The issue holds the digest, so no work starts on it. */
  isDigest?: boolean;
  /** Absent when the repository's config has mistakes. */
  config?: RepositoryConfig;
  observed: Observation;
}

export interface Actor {
  login: string;
  writer: boolean;
  /** The thread whose agent acts, with the rights of `login`. */
  agent?: string;
  /** The operator acts from the dashboard, as `login`. */
  operator?: true;
}

/** The harnesses that workers offer. The first is the default. */
export type HarnessNames = string[];

/** `harness` is at its usage limit. `until` is when it, or a fallback, is free again; `fallback` is free now. */
export interface UsageLimited {
  harness: string;
  until: number;
  fallback?: Agent;
  /** The provider's message. */
  said?: string;
}

export type RunResult =
  | { kind: "done" | "empty"; summary: string; refusedHosts?: string[] }
  | { kind: "failed"; reason: string }
  | ({ kind: "limited" } & UsageLimited)
  | { kind: "overloaded"; cause: string; retryAt?: number }
  | { kind: "over-budget"; limit: BudgetLimit }
  | { kind: "interrupted"; crashed: boolean; updates?: string };

/** What the tools of a running agent need from its worker. */
export interface RunWorkspace {
  thread: string;
  kind: Thread["kind"];
  mayDelegate: boolean;
  /** Limits of the run, which its children inherit. */
  tools?: string[];
  asksPermission: boolean;
  /** Commits the present files, so that any worker can read them. */
  snapshot(): Promise<string>;
  /** Makes commits readable in the agent's worktree. */
  restore(work: Work): Promise<void>;
  roles(): Promise<Role[]>;
}

export interface SubIssue {
  number: number;
  title: string;
  body: string;
  blockers: number[];
}

export interface Labelled {
  type: "labelled";
  issueContext: IssueContext;
  label: string;
  actor: Actor;
  task: Thread["task"];
  harnessNames: HarnessNames;
  /** When the webhook came. Absent for a label that the issue was opened with. */
  at?: number;
  /** The open sub-issues that can be tasks, and the names of the others. */
  subIssues?: SubIssue[];
  leftOut?: string[];
}

export interface RunEnded {
  type: "run-ended";
  thread: string;
  run: number;
  result: RunResult;
  saved?: { work: Work; token?: string; conversation?: Conversation };
  /** What the saved work leaves out. Absent if the worktree was not inspected. */
  aside?: SetAsideWork[];
  /** The worktree holds files that could not be saved. */
  unsaved?: boolean;
  usage?: Usage;
  model?: string;
  children?: SubAgent[];
  /** For a planner: what its tasks may name. */
  options?: { harnessNames: HarnessNames; roles: string[] };
}

/** The thread's work with what people pushed to its branch merged in. */
export interface CaughtUp {
  work: Work;
  pushed?: string;
  hasPersonsWork: boolean;
  /** Set if the merge that made `work` settled conflicts. */
  settled?: Thread["merges"]["settled"];
}

/** A PR with a thread's marker that is missing from the restored backup. */
export interface AdoptedPull {
  number: number;
  branch: string;
  head: string;
  base: string;
  isDraftByCoppice: boolean;
  /** People have pushed to it. */
  hasPersonsWork: boolean;
  /** It was opened before this thread began, by a thread with the same id that the backup lacks. */
  isOlder: boolean;
}

export interface MergeForAgent {
  parent?: number;
  unresolved: Thread["merges"]["unresolved"];
  repair?: NonNullable<Thread["merges"]["repairs"]>[number];
  supportingText: string;
  problem: string;
}

type IssueEvent =
  | Labelled
  | { type: "observed"; observed: Observation }
  | { type: "reopened"; observed: Observation; by: string; pull?: number }
  | { type: "misconfigured"; issueContext: IssueContext; problems: string[] }
  | { type: "reworded"; issueContext: IssueContext; by: string }
  | { type: "command-edited"; issueContext: IssueContext; by: string; replyTo: ReplyTarget }
  | { type: "is-a-task"; issueContext: IssueContext; of: number }
  | {
      type: "changes-requested";
      issueContext: IssueContext;
      pull: number;
      by: string;
      /** Absent if a command in the review gives it to the agent. */
      review?: Pick<Message, "text" | "supportingText" | "inlineComments">;
    }
  /** A writer's review asks for fixes, but starts nothing. `app` is the App's login. */
  | { type: "review-commented"; pull: number; by: string; app: string }
  | {
      type: "work-requested";
      issueContext: IssueContext;
      by: string;
      task: Thread["task"];
      agent: Agent;
      text: string;
      schedule?: string;
      delegated?: { role?: string; delegation: Delegation; payer: Issue["payer"] };
    }
  | { type: "added-to-batch"; issueContext: IssueContext; by: string; pull: number; commit?: string }
  | { type: "access"; installation: number; lost?: AccessLoss }
  /** `number` is the issue or the PR on which it was asked for. */
  | {
      type: "lesson-ended";
      id: string;
      number: number;
      usage?: Usage;
      result: { rule: string } | { reply: string };
    }
  | { type: "configured"; config: RepositoryConfig }
  | { type: "batch-rerun-requested" }
  /** A writer's approving review. */
  | { type: "approved" | "approval-dismissed"; pull: number; commit: string; by: string }
  /** The same, where `land.auto` is on. `writtenAt` is by GitHub's clock. */
  | {
      type: "approved-for-landing";
      issueContext: IssueContext;
      pull: number;
      commit: string;
      by: string;
      writtenAt: number;
    }
  /** The checks have run on a person's PR. */
  | { type: "pull-weighed"; verdict: Verdict }
  /** The base that a PR has waited for passes its checks now. */
  | { type: "base-mended"; pull: number; tip: string }
  /** Without `head`, its landing no longer needs a person. */
  | { type: "landing-stuck"; pull: number; head?: string }
  | { type: "batch-status-set"; pull: number; batchStatus: BatchStatus; config: RepositoryConfig }
  | { type: "review-answered"; id: number; pull: number; answer: ReviewAnswer; usage?: Usage }
  | { type: "review-failed"; id: number; pull: number; reason: string; usage?: Usage }
  /** `findings` is absent if it has none. With `comment`, GitHub took no review, and that is to be posted in its place. */
  | { type: "review-posted"; id: number; findings?: Thread["findings"]; comment?: string }
  | { type: "day-budget-raised"; unit: BudgetLimit["unit"]; by: string }
  | { type: "posted"; notice: number | string; at: number }
  | { type: "notice-requested"; replyTo: ReplyTarget; body: string; isUrgent?: boolean; result?: Result };

export type ThreadEvent = { thread: string } & (
  | RunEnded
  | { type: "rerun"; issueContext: IssueContext }
  | { type: "ci-failed"; head: string; supportingText: string }
  | {
      type: "bots-found";
      bots: string[];
      head: string;
      supportingText: string;
      inlineComments?: InlineComment[];
    }
  | { type: "blocked"; names: string[] }
  | { type: "result-received"; ref: ThreadRef; result: string }
  | { type: "sub-issue-closed" | "merged-into-dead-end" }
  | { type: "out-of-scope"; publishingId: number; files: string[] }
  | {
      type: "run-started";
      /** The message, agent and work as the job read them. If one has changed since, the run does not start. */
      message: Message;
      agent: Agent;
      before?: Work;
      start: CaughtUp;
      base: Required<Thread["base"]>;
      config: RepositoryConfig;
      detected?: Thread["checks"]["detected"];
      /** For a task that starts on top of others: the PR that it is stacked on, and what its agent is told of the merge. */
      stacked?: { parent: number; builtOn: string[]; supportingText?: string };
      /** What is left of the message's merge for the agent to do. */
      mergeLeft?: MergeForAgent;
      /** Those that the prompt has beyond the message's. */
      inlineComments?: InlineComment[];
    }
  | ({
      type: "merged-in";
      message: number;
      base: Thread["base"];
      parent?: number;
      from: string;
      say: string;
    } & CaughtUp)
  /** `isPutOff`: the same change may queue the merge again. */
  | { type: "merge-declined"; message: number; say?: string; isPutOff?: boolean }
  | { type: "prerequisites-conflict"; pulls: number[]; files: string[]; state: string }
  /** `cause` identifies the change, such as the parent's new head, so that its merge is queued once. */
  | { type: "base-moved"; parent?: number; merge?: Merge; cause: string }
  | { type: "collided"; other: string; files: string[] }
  | { type: "update-kept" }
  | { type: "landed"; integration: number }
  | { type: "updated-for-landing"; from: string; to: string; settled: Settlement[] }
  | { type: "checkpoint-adopted"; run: number; saved: NonNullable<RunEnded["saved"]>; aside?: SetAsideWork[] }
  | { type: "worktree-opened"; token: string; where?: Run["where"] }
  | { type: "steered"; message: number }
  | { type: "answered"; question: number; answer: string; failed: boolean; usage?: Usage }
  | ({ type: "limited"; message: number } & UsageLimited)
  | { type: "over-budget"; limit: BudgetLimit }
  | { type: "asked"; question: string }
  | { type: "permission-asked"; request: Omit<PermissionRequest, "shown" | "answer"> }
  | { type: "permission-overdue" | "permission-used" | "permission-withdrawn" }
  | { type: "diverged"; ours: Work; theirs: string; conflicts: string[] }
  | ({
      type: "verified";
      publishingId: number;
      verdict: Verdict;
      config: RepositoryConfig;
      detected?: Thread["checks"]["detected"];
      settingsCommit: string;
      removed?: Thread["merges"]["removedLines"];
    } & CaughtUp)
  | { type: "base-replayed"; publishingId: number; verdict: Verdict; config: RepositoryConfig }
  | { type: "replay-failed"; publishingId: number; verdict: Verdict }
  | { type: "ci-judged"; verdict: Verdict }
  | { type: "compared"; result: NonNullable<Thread["checks"]["onOthers"]>[number] }
  | { type: "checks-ended"; head: string; harnessNames: HarnessNames }
  | { type: "ci-seen"; head: string; failed: string[]; reading?: CiReading }
  | { type: "base-renamed"; from: string; to: string; say?: string }
  /** Without `work`, the thread starts afresh from `commit`, the base's tip. */
  | { type: "moved-to-base"; before: Work; work?: Work; commit: string; purged: string }
  | { type: "adopted"; pull: AdoptedPull }
  | { type: "branch-moved"; publishingId: number }
  | { type: "pushed"; branch: string; commit: string }
  | {
      type: "pull-opened";
      number: number;
      head: string;
      isDraftByCoppice: boolean;
      draft?: boolean;
      /** What this attempt opened it with. */
      written?: { title: string; body: string };
    }
  /** Sent before the text is written. */
  | { type: "describing"; written: { title: string; body: string } }
  | { type: "former-parent-merged"; number: number }
  | { type: "triaged"; say?: string; isMarkedReady?: boolean }
  | { type: "waits-for-reviews"; limit?: number }
  | { type: "published"; publishingId: number; isDraftByCoppice: boolean; diff: Thread["publishing"]["diff"] }
  | {
      type: "needs-human";
      state: "failed" | "needs-you";
      reason: string;
      cancelPublishing?: boolean;
      /** The work may not be pushed. */
      isPushBlocked?: boolean;
      /** The next message waits for `/resume`, and is then no longer automatic. */
      skipsMerge?: boolean;
    }
  | { type: "schedule-wanted"; by: string; name: string }
  | { type: "hold-expired" }
);

export type Event = IssueEvent | ThreadEvent;

/** A slash command, from a comment or a button. */
export interface Commented {
  type: "commented";
  issueContext: IssueContext;
  actor: Actor;
  name: string;
  text: string;
  replyTo: ReplyTarget;
  reactTo?: Reactable;
  /** The text above the command, and the review or review thread that it is part of. */
  supportingText?: string;
  inlineComments?: InlineComment[];
  task: Thread["task"];
  /** For a person's PR. `branch` is absent when its head is in another repository. */
  pull?: { commit: string; base: string; branch?: string; movedSince: boolean };
  harnessNames: HarnessNames;
  spending: Spending;
  /** By GitHub's clock. Absent for a button. */
  writtenAt?: number;
}

export type Input = Event | Commented;

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;
