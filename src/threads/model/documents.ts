import { z } from "zod";
import { verdictSchema } from "../../checks/verdict.ts";
import { detectedCommandsSchema } from "../../config/schema/commands.ts";
import { storedConfigSchema } from "../../config/schema/repository.ts";
import { batchStatusSchema, settlementSchema } from "./batch-status.ts";
import { ciReadingSchema } from "./ci.ts";
import { directionsSchema, noDirections } from "./directions.ts";
import { recoverDirections } from "./format-1-directions.ts";
import { createDocumentParser, FORMAT } from "./format.ts";
import { ISSUE_MOVES, moveFields } from "./migration.ts";
import { subAgentSchema } from "./transcript.ts";
import { usageSchema } from "./usage.ts";

/** Repositories are identified by id, so that a rename is harmless. */
export const issueKeySchema = z.object({ repo: z.number(), number: z.number() });

/** Where a reply is posted: an issue, a PR, or a review thread on a PR. */
export const replyTargetSchema = z.object({
  number: z.number(),
  reviewComment: z.number().optional(),
  /** The reply is also shown on the page on which this press of a button was made. */
  press: z.string().optional(),
});

/** Why Coppice cannot work in a repository. GitHub does not distinguish a deleted one from an inaccessible one. */
export const accessLossSchema = z.enum(["archived", "suspended", "uninstalled", "removed"]);

/** Two commits: `head` is the branch's last one, and `files` adds the uncommitted changes, if there are any. */
const work = z.object({ head: z.string(), files: z.string() });
export const agent = z.object({ harness: z.string(), model: z.string().optional() });

/** Changes that an agent made but left off its branch. */
export const setAsideSchema = z.object({
  kind: z.enum(["stash", "branch", "reset"]),
  name: z.string(),
  commit: z.string(),
  paths: z.array(z.string()),
  /** The agent has been reminded of it. */
  told: z.boolean().optional(),
});

/** A PR by its number, or a branch by its name. */
const otherSide = z.union([z.number(), z.string()]);

const choice = z.object({ side: z.enum(["ours", "theirs", "both"]), path: z.string().optional() });

/** A request to merge another branch into the thread's, and make it the base: a PR's, the named one, or the present base. */
const merge = z.object({
  pull: z.number().optional(),
  branch: z.string().optional(),
  /** The last head of a parent that has been merged. */
  oldTip: z.string().optional(),
  /** Resolve conflicts by these choices, without an agent. */
  choices: z.array(choice).optional(),
  /** For a repair: the other side's commit with which the conflict or failure was found. */
  seenAt: z.string().optional(),
  /** Nobody asked for it: the batch failed, the parent has new commits, or the PR cannot land or be pushed without it. */
  automatic: z.enum(["repair", "follow", "restack", "workflows"]).optional(),
});

/** A review thread on a PR, by the id of its first comment. An optional one is only background to the request. */
const inlineComment = z.object({ pull: z.number(), id: z.number(), isOptional: z.boolean().optional() });
/** What the agent says to it. */
const inlineAnswer = z.object({ text: z.string(), changed: z.boolean() });

const message = z.object({
  id: z.number(),
  /**
   * `findings`: from `/mergeback`. `ownership`: undo changes outside the task's paths. `results`: of delegated threads.
   * `weakened`: restore or explain the tests and checks that the change weakens.
   */
  origin: z.enum([
    "task",
    "follow-up",
    "retry",
    "fork",
    "review",
    "fix",
    "findings",
    "merge",
    "ownership",
    "results",
    "weakened",
  ]),
  /** The person whom Coppice answers, and whose rights the run has. */
  by: z.string(),
  /** Who it is from, where `getSender` could not tell from the other fields. */
  from: z.string().optional(),
  text: z.string(),
  /** What came with the text: a review thread, a failing log. */
  supportingText: z.string().optional(),
  /** The review threads in the supporting text. Each gets an answer. */
  inlineComments: z.array(inlineComment).optional(),
  /** What happened while the run waited: its question and the answer, or the results of other threads. */
  updates: z.string().optional(),
  /** Commits that the supporting text names, which the agent must be able to read. */
  neededWork: work.optional(),
  /** Changes the thread's agent from this message on. */
  agent: agent.optional(),
  merge: merge.optional(),
  /** From `/retry --fresh`: start a new conversation, from the base's files. */
  fresh: z.boolean().optional(),
  /** Repeated by `/retry`, so it gets the same supporting text as a retry. */
  retried: z.boolean().optional(),
  /** The agent has been reminded of work that it set aside. That happens once per message. */
  reminded: z.boolean().optional(),
  replyTo: replyTargetSchema.optional(),
  /** How many workers died running it. If set, even to 0, the message is half done, and runs before any publishing. */
  crashes: z.number().optional(),
});

/** A harness's own record of a conversation, saved as a blob of the given thread and run. */
const conversation = z.object({
  harness: z.string(),
  id: z.string(),
  reportedCost: z.number(),
  thread: z.string(),
  run: z.number(),
});

/** A thread of any issue. `repository` is set if it is in another repository. */
const ref = z.object({ repo: z.number(), thread: z.string(), repository: z.string().optional() });

const plannedTask = z.object({
  id: z.string(),
  do: z.string(),
  done: z.string().optional(),
  owns: z.array(z.string()),
  after: z.array(z.string()),
  harness: z.string().optional(),
  role: z.string().optional(),
  "runs-on": z.array(z.string()).optional(),
  /** The sub-issue that it stands for. */
  issue: z.number().optional(),
  /** It depends on an issue outside the plan, whose work the plan's commit may lack. */
  late: z.boolean().optional(),
});
const plan = z.object({ tasks: z.array(plannedTask), shared: z.array(z.string()) });

/** A thread's task in a plan. Forks of the thread have the same. */
const planTask = plannedTask.omit({ role: true }).extend({
  plan: z.number(),
  shared: z.array(z.string()),
  /** The agent has been told to undo its changes outside `owns`. */
  warned: z.boolean().optional(),
  /** A person has let it start before the tasks that it comes after. */
  startsEarly: z.boolean().optional(),
  /** The unmerged threads whose commits it started on. */
  builtOn: z.array(z.string()).optional(),
  /** The files in which a task of format 1 started with the conflict markers of its prerequisites. */
  conflicts: z.array(z.string()).optional(),
});

/** Who delegated the thread's work, and the limits that it inherits. */
const delegation = z.object({
  /** The chain of delegating threads, from the one that a person started to the direct parent. */
  by: z.array(ref),
  tools: z.array(z.string()).optional(),
  owns: z.array(z.string()).optional(),
  asksPermission: z.boolean().optional(),
  /** The tags that its worker needs. */
  tags: z.array(z.string()).optional(),
  /** The lowest `delegation.depth` among the repositories in the chain. */
  depth: z.number().optional(),
  /** The commit that a child starts from. It may be a snapshot of files that its parent had not saved. */
  from: z.string().optional(),
  fromSnapshot: z.boolean().optional(),
});

/** What a thread waits for. A hold takes priority over the wait, but does not end it. */
const blocked = z.discriminatedUnion("on", [
  z.object({
    on: z.enum(["tasks", "issues"]),
    names: z.array(z.string()),
    /** The tasks are ready, but their PRs conflict. `state` is that of the PRs when this was found. */
    conflict: z
      .object({ pulls: z.array(z.number()), files: z.array(z.string()), state: z.string() })
      .optional(),
  }),
  z.object({ on: z.literal("answer") }),
  z.object({ on: z.literal("reviews"), limit: z.number() }),
  z.object({ on: z.literal("threads"), refs: z.array(ref) }),
]);

const run = z.object({
  number: z.number(),
  message,
  agent,
  startedAt: z.number(),
  /** The branch's head when the run began. */
  from: z.string(),
  where: z.object({ worker: z.string(), directory: z.string() }).optional(),
  /** Asks the run to end. After `pause` its message runs again; after `drop` it does not. */
  stop: z.enum(["pause", "drop"]).optional(),
  /** Messages not yet delivered to the running agent. */
  steering: z.array(message),
  /** Other threads whose agents are changing the same lines. */
  collisions: z.array(z.object({ other: z.string(), files: z.array(z.string()) })).optional(),
  endedAt: z.number().optional(),
  /** The agent's question to a person, posted when the run ends. */
  question: z.string().optional(),
  /** The threads that it waits for once the run ends. */
  waits: z.array(ref).optional(),
  /** `empty`: it finished, and there is nothing to put in a PR. `waiting`: it ended its turn to wait, or with work set aside. */
  outcome: z
    .enum(["done", "empty", "waiting", "failed", "limited", "overloaded", "over-budget", "interrupted"])
    .optional(),
  /** Written by the agent, about this run. */
  title: z.string().optional(),
  summary: z.string().optional(),
  /** Written by the agent, about the whole PR as this run left it. */
  description: z.object({ title: z.string().optional(), text: z.string() }).optional(),
  work: work.optional(),
  conversation: conversation.optional(),
  usage: usageSchema.optional(),
  /** The model on which it spent most. `agent` names one only if a person or the config did. */
  model: z.string().optional(),
  /** The harness's own sub-agents, not child threads. */
  children: z.array(subAgentSchema).optional(),
});

export const unitSchema = z.enum(["dollars", "tokens"]);
const limit = z.object({
  scope: z.enum(["run", "issue", "day"]),
  unit: unitSchema,
  amount: z.number(),
  /** The delegating issue, if the budget is that issue's. */
  of: z.string().optional(),
});
const amounts = z.partialRecord(unitSchema, z.number());

/** The notice that asks people for approval, and when it was posted. */
const shown = z.object({ notice: z.number(), at: z.number().optional() });

/** A harness's request for permission. `digest` tells whether a later request is the same one. */
const permissionRequestSchema = z.object({
  digest: z.string(),
  tool: z.string(),
  detail: z.string(),
  shown: shown.optional(),
  answer: z.object({ allowed: z.boolean(), by: z.string(), text: z.string() }).optional(),
});

/** Why a thread is not progressing. Without a hold, its state follows from the work that is left. */
const hold = z.discriminatedUnion("state", [
  z.object({
    state: z.enum(["needs-you", "failed"]),
    since: z.number(),
    reason: z.string(),
    /** By `/stop`, which only a command undoes. */
    stopped: z.boolean().optional(),
    byAgent: z.boolean().optional(),
    /** A request for permission got no answer in time. */
    wants: z.literal("approval").optional(),
    /** The hold ends when the App can access the repository again. */
    accessLost: z.boolean().optional(),
    /** The budget that is used up. */
    limit: limit.optional(),
  }),
  z.object({
    state: z.enum(["limited", "snoozed"]),
    since: z.number(),
    until: z.number(),
    /** The provider's error, if it is overloaded and not at a usage limit. */
    overloaded: z.string().optional(),
    /** The provider's message about a usage limit. */
    said: z.string().optional(),
  }),
  z.object({
    state: z.literal("settled"),
    since: z.number(),
    /**
     * `planned`: a planner whose plan has started. `replaced`: a plan took its place. `returned`: a child that gave
     * its result to its parent. `orphaned`: a child whose parent has ended. `not-needed`: `/init` found that the checks
     * already pass. `up-to-date`: `/sync` on a person's PR had nothing to merge.
     */
    why: z.enum([
      "merged",
      "issue-closed",
      "pull-closed",
      "unlabelled",
      "by-hand",
      "not-picked",
      "by-agent",
      "planned",
      "replaced",
      "sub-issue-closed",
      "returned",
      "orphaned",
      "not-needed",
      "up-to-date",
    ]),
  }),
]);

const pull = z.object({
  number: z.number(),
  state: z.enum(["open", "closed", "merged"]),
  head: z.string(),
  /** Its base as last seen. The thread follows only a change of this, so stale data cannot move the base back. */
  base: z.string().optional(),
  /** Whether Coppice made it a draft. A draft that a person made stays one. */
  isDraftByCoppice: z.boolean(),
  draft: z.boolean().optional(),
  /** Its assignee, labels and reviewers are not set yet. */
  untriaged: z.boolean().optional(),
  /** The last two texts that Coppice gave it, without people's edits. The later may not have reached GitHub. */
  written: z.array(z.object({ title: z.string(), body: z.string(), at: z.number() })).optional(),
  /** Its head when the thread adopted it after a restore. The description is kept for that head. */
  adopted: z.string().optional(),
  /** When this was observed. Anything read from GitHub earlier is stale. */
  at: z.number(),
});

/** The thread's position in a stack of PRs. */
const stack = z.object({
  /** The PR that it is stacked on. */
  parent: z.number().optional(),
  /** The PRs that it was stacked on before, and whose commits it still holds. */
  formerParents: z.array(z.number()).optional(),
  /** The integration PR in which it reached the base. */
  landedIn: z.number().optional(),
  /** `base` has changed, and the PR does not point at it yet. */
  needsRetarget: z.boolean().optional(),
  /** The last change of its parent or base for which a merge was queued. */
  lastMergeCause: z.string().optional(),
  /** `to` is each head in `from` plus merges without conflicts. So a landing that recorded such a head also accepts `to`. */
  cleanMerges: z.object({ from: z.array(z.string()), to: z.string() }).optional(),
  /** The conflicts that the landing queue has settled on its branch. */
  settled: z.array(settlementSchema).optional(),
});

/** Merges of other branches into the thread's branch. */
const merges = z.object({
  /** A merge whose conflicts are in the files, for the agent to resolve. */
  unresolved: z
    .object({
      ours: z.string(),
      theirs: z.string(),
      oldTip: z.string().optional(),
      files: z.array(z.string()),
    })
    .optional(),
  /** The latest merges that were left to the agent. Each brought in what `theirs` adds to `from`. */
  repairs: z.array(z.object({ other: otherSide, from: z.string(), theirs: z.string() })).optional(),
  /** The lines that those merges brought in and the verified commit removes. A binary file has no `count`. */
  removedLines: z
    .array(
      z.object({
        other: otherSide,
        path: z.string(),
        count: z.number().optional(),
        lines: z.array(z.string()),
      }),
    )
    .optional(),
  /** The conflicts that the merge `commit` settled with no agent. */
  settled: z
    .object({
      commit: z.string(),
      files: z.array(settlementSchema),
    })
    .optional(),
  /** The sides chosen so far with `/resolve`. */
  choices: z.array(choice).optional(),
});

const waits = z.object({
  blocked: blocked.optional(),
  /** The threads whose results its agent has not been given yet. Results from its own issue are read when needed. */
  results: z.array(ref.extend({ result: z.string().optional() })).optional(),
  /** It no longer waits for the issues that block its own. */
  ignoresBlockers: z.boolean().optional(),
  /** A person has let it start although `max-open-prs` is reached. */
  ignoresPullLimit: z.boolean().optional(),
  /** A person wants the next run tried, although its account was at its usage limit. */
  ignoresUsageLimit: z.boolean().optional(),
});

const worktree = z.object({
  /** An id, and no secret. It names the one worktree, on any worker, that holds `work`. */
  token: z.string().optional(),
  /** That worktree holds files that could not be saved, so it must not be deleted. */
  unsaved: z.boolean().optional(),
  aside: z.array(setAsideSchema).optional(),
});

/** The `/ask` questions that wait for an answer, and what all answers have used. */
const questions = z.object({ queue: z.array(message), usage: usageSchema.optional() });

const permissions = z.object({
  request: permissionRequestSchema.optional(),
  /** Who has allowed all requests until the present message is done. */
  allAllowedBy: z.string().optional(),
});

const checks = z.object({
  verdict: verdictSchema.optional(),
  ci: ciReadingSchema.optional(),
  /** How many of the tests that an alternative wrote in the commit `theirs` pass with the code of `commit`. */
  onOthers: z
    .array(z.object({ commit: z.string(), theirs: z.string(), passed: z.number(), total: z.number() }))
    .optional(),
  /** The commit of the default branch whose settings gave the verdict. */
  settingsCommit: z.string().optional(),
  /** The setup and verify commands that were detected from the repository's files. */
  detected: detectedCommandsSchema.optional(),
  /** Why its work was not pushed. Its next run is told. */
  pushRefusal: z.string().optional(),
});

const publishing = z.object({
  /** Work on its way to the PR. With `again`, no earlier result is reused. */
  pending: z
    .object({ stage: z.enum(["verify", "publish"]), id: z.number(), again: z.boolean().optional() })
    .optional(),
  /** When Coppice last pushed. */
  pushedAt: z.number().optional(),
  /** How often the base was merged in for its workflows, since work was last published. */
  workflowMerges: z.number().optional(),
  /** The run whose result is posted once the work is published. */
  runToAnswer: z.number().optional(),
  /** The size of the published change. */
  diff: z.object({ files: z.number(), added: z.number(), removed: z.number() }).optional(),
});

/** `isInline`: it is posted as a comment on its line. */
const finding = z.object({
  path: z.string(),
  line: z.number(),
  text: z.string(),
  isInline: z.boolean().optional(),
});
const reviewAnswer = z.object({ summary: z.string(), findings: z.array(finding) });

/** A second agent's review of one commit, from when it is asked for until it is posted. */
const review = z.object({
  id: z.number(),
  at: z.number(),
  pull: z.number(),
  commit: z.string(),
  agent,
  /** Who typed `/review`, and what they want looked at. Nobody did for the review that the config asks for. */
  by: z.string().optional(),
  text: z.string(),
  /** A person's PR, as that writer saw it. */
  description: z.object({ title: z.string(), body: z.string() }).optional(),
  answer: reviewAnswer.optional(),
  usage: usageSchema.optional(),
});

/** A PR's reviews by agents. They are on its thread, or on the issue if the PR is a person's. */
const reviews = {
  review: review.optional(),
  /** Those of the last review, until an agent is given them. */
  findings: message.pick({ supportingText: true, inlineComments: true }).optional(),
  /** What side turns other than `/ask` have used. */
  sideUsage: usageSchema.optional(),
};

const thread = z.object({
  id: z.string(),
  /** These open no PR. A planner and a home thread change no code, and a child's commits are for its parent. */
  kind: z.enum(["planner", "home", "child"]).optional(),
  /**
   * It works on the repository's config, for `/init`, and not on the issue. `failure` is the issue's last one, and `onBase`
   * says how the checks fared on the default branch.
   */
  init: z.object({ failure: z.string().optional(), onBase: z.string().optional() }).optional(),
  /** In place of the issue's title. */
  name: z.string().optional(),
  /** An agent chose `name`, so it has priority over any title. */
  namedByAgent: z.boolean().optional(),
  /** Threads of one family are alternatives. */
  family: z.string(),
  /** The thread settles when this label comes off. Threads that a command started have none. */
  label: z.string().optional(),
  askedBy: z.string(),
  /** The issue's text at the time when a writer asked for the work. */
  task: z.object({ title: z.string(), body: z.string() }),
  /** What its agent has been told, and the agents of the threads that it came from. Every prompt has them. */
  directions: directionsSchema.default(noDirections),

  agent,
  /** The harness whose usage limit moved the work to `agent`. */
  fallbackFrom: z.string().optional(),
  /** The provider's message about that limit. */
  fallbackReason: z.string().optional(),
  role: z.string().optional(),
  conversation: conversation.optional(),
  queue: z.array(message),
  /** The message of a run that failed or was stopped, for `/resume` and `/retry`. */
  unfinished: message.optional(),
  runs: z.array(run),
  /** Those that its agent has been given, until their answers are sent. `from` is the branch's head at that time. */
  inlineComments: z
    .array(inlineComment.extend({ from: z.string().optional(), answer: inlineAnswer.optional() }))
    .optional(),
  hold: hold.optional(),

  planTask: planTask.optional(),
  /** A planner's plan, which waits for `/plan go`. */
  proposal: plan.extend({ shown }).optional(),
  delegation: delegation.optional(),
  /** The threads of other issues that it has started. */
  delegated: z.array(ref).optional(),

  /** `branch` is absent until the default branch is looked up; `commit` until the first run. */
  base: z.object({ branch: z.string().optional(), commit: z.string().optional() }),
  source: z
    .union([
      z.object({ thread: z.string(), run: z.number() }),
      z.object({ pull: z.number(), commit: z.string() }),
    ])
    .optional(),
  branch: z.string(),
  work: work.optional(),
  /** The branch's tip on GitHub, as last merged into `work`. Absent until the first push. */
  pushed: z.string().optional(),
  /** Whether the branch holds commits that Coppice did not make. */
  hasPersonsWork: z.boolean().optional(),
  pull: pull.optional(),
  /** The last PR that was replaced because its base was rewritten. */
  replacedPull: z.number().optional(),
  /** Related PRs. */
  links: z.array(z.number()).optional(),
  batchStatus: batchStatusSchema.optional(),
  /** The head at which its PR has left the landing queue, or waits there for a person. Only the inbox reads it. */
  stuckHead: z.string().optional(),
  ...reviews,
  /** People are not asked to review its PR yet: an agent's review is `due`, or the author is `answering` that. */
  firstReview: z.enum(["due", "answering"]).optional(),

  stack,
  merges,
  waits,
  worktree,
  questions,
  permissions,
  checks,
  publishing,
  /** Automatic fixes. Each head gets at most one of each kind. */
  fixes: z.object({
    rounds: z.number(),
    /** The last head that got a fix for its failed checks. */
    head: z.string().optional(),
    /** The same for its batch. */
    repaired: z.string().optional(),
    /** The dropped tests and changed checks that the agent has been asked about. */
    weakened: z.array(z.string()).optional(),
    /** The last head that got a fix for the findings of review bots. */
    reviewed: z.string().optional(),
    /** People have been told that no round is left for bots' findings. */
    botsSpent: z.boolean().optional(),
  }),
  touchedAt: z.number(),
});

export const reactableSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["comment", "review-comment"]), id: z.number() }),
  z.object({ kind: z.literal("review"), node: z.string() }),
]);

/** One `/learn`, and the comment or review that holds it. Its `id` is unique in the repository. */
export const learnRequestSchema = z.object({
  id: z.string(),
  by: z.string(),
  replyTo: replyTargetSchema,
  comment: reactableSchema.optional(),
});

const lessonSchema = learnRequestSchema.extend({
  text: z.string(),
  supportingText: z.string().optional(),
  agent,
});

export type Lesson = z.output<typeof lessonSchema>;

const issueSchema = z.object({
  format: z.literal(FORMAT),
  key: issueKeySchema,
  installation: z.number(),
  /** A person's PR counts as an issue, but is never closed by Coppice. */
  isPull: z.boolean(),
  /** The issue as it was last read from GitHub. */
  observed: z.object({
    at: z.number(),
    open: z.boolean(),
    gone: z.boolean().optional(),
    labels: z.array(z.string()),
  }),
  config: storedConfigSchema,
  /** The schedule that opened it. */
  schedule: z.string().optional(),
  /** What `/budget` has set, in place of the config's. */
  limits: z.object({ run: amounts.optional(), issue: amounts.optional() }).optional(),
  /** The latest plan. Its first tasks all start from `commit`. If it is `partial`, a person must close the issue. */
  plan: z
    .object({ id: z.number(), commit: z.string().optional(), partial: z.boolean().optional() })
    .optional(),
  /** The issue whose agent opened this one. This work also counts against its budget. */
  payer: issueKeySchema.extend({ name: z.string() }).optional(),
  threads: z.array(thread),
  /** What `/learn` has asked an agent to word as rules, in order. */
  lessons: z.array(lessonSchema).optional(),
  /** The PRs that a writer added to their batch. For a PR from another repository, only `commit` is approved. */
  addedToBatch: z
    .array(
      z.object({
        pull: z.number(),
        commit: z.string().optional(),
        byLabel: z.boolean().optional(),
        at: z.number(),
      }),
    )
    .optional(),
  /** When a writer last pressed "Re-run" on a batch's check. */
  rerunRequestedAt: z.number().optional(),
  /** When a writer last wrote a command that stops work, by GitHub's clock. */
  stopRequestedAt: z.number().optional(),
  /** The latest commits whose dropped tests and changed checks a writer has accepted. */
  accepted: z
    .array(
      z.object({ pull: z.number(), commit: z.string(), by: z.string(), byReview: z.boolean().optional() }),
    )
    .optional(),
  /** These two are for a person's PR. */
  batchStatus: batchStatusSchema.optional(),
  verdict: verdictSchema.optional(),
  ...reviews,
  /** The last id given to a message, a notice or an attempt to publish. */
  counter: z.number(),
  lastNotice: z.number().optional(),
  /** The topics of notices that are posted only once. */
  postedTopics: z.array(z.string()),
});

export type IssueKey = z.output<typeof issueKeySchema>;
export type ReplyTarget = z.output<typeof replyTargetSchema>;
export type AccessLoss = z.output<typeof accessLossSchema>;
export type Work = z.output<typeof work>;
export type Agent = z.output<typeof agent>;
export type SetAsideWork = z.output<typeof setAsideSchema>;
export type Merge = z.output<typeof merge>;
export type InlineComment = z.output<typeof inlineComment>;
export type InlineAnswer = z.output<typeof inlineAnswer>;
export type Message = z.output<typeof message>;
export type Conversation = z.output<typeof conversation>;
export type Run = z.output<typeof run>;
export type ApprovalNotice = z.output<typeof shown>;
export type ThreadRef = z.output<typeof ref>;
export type PlannedTask = z.output<typeof plannedTask>;
export type Plan = z.output<typeof plan>;
export type Delegation = z.output<typeof delegation>;
export type Unit = z.output<typeof unitSchema>;
export type BudgetLimit = z.output<typeof limit>;
export type PermissionRequest = z.output<typeof permissionRequestSchema>;
export type Hold = z.output<typeof hold>;
/** A hold that waits for a person. */
export type HumanHold = Extract<Hold, { reason: string }>;
export type SettleReason = Extract<Hold, { state: "settled" }>["why"];
export type Pull = z.output<typeof pull>;
export type Finding = z.output<typeof finding>;
export type ReviewAnswer = z.output<typeof reviewAnswer>;
export type Review = z.output<typeof review>;
export type Thread = z.output<typeof thread>;
export type Issue = z.output<typeof issueSchema>;

export const parseIssue = createDocumentParser(issueSchema, (stored) => {
  moveFields(stored, ISSUE_MOVES);
  recoverDirections(stored);
});
