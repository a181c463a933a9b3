import { z } from "zod";
import { settlementSchema } from "../../model/batch-status.ts";
import { replyTargetSchema } from "../../model/documents.ts";

/** Neither a PR in the queue nor a request to join it waits longer than this. */
export const MAX_WAIT_MS = 7 * 24 * 3600_000;

const pullHead = z.object({ number: z.number(), head: z.string() });

const wait = z.object({
  /**
   * A round that has begun to merge keeps a PR that waits on `ci` or on `coppice` itself. A wait on the `base` ends
   * when that moves.
   */
  on: z.enum(["people", "ci", "coppice", "base"]),
  text: z.string(),
  /** Identifies a wait whose text can change, so that it is reported once. */
  topic: z.string().optional(),
  /** When to look again at the latest. */
  until: z.number().optional(),
});

const state = z.discriminatedUnion("is", [
  z.object({ is: z.literal("ready") }),
  z.object({ is: z.literal("waiting"), waits: z.array(wait), since: z.number() }),
  /** GitHub may have merged it. It is `merged` only once the base holds its merge commit. */
  z.object({
    is: z.literal("merging"),
    since: z.number(),
    /** The id of GitHub's asynchronous merge. */
    id: z.string().optional(),
    commit: z.string().optional(),
    /** It has vanished from GitHub's merge queue, which a merge also causes. */
    wasEnqueued: z.boolean().optional(),
  }),
  /** In GitHub's merge queue, since the base was at `tip`. */
  z.object({ is: z.literal("enqueued"), tip: z.string() }),
  z.object({ is: z.literal("merged") }),
  /** `why` is absent if it left only because another PR of its stack did. */
  z.object({ is: z.literal("left"), why: z.string().optional() }),
]);

/** What the last look at an open PR found. */
const seen = z.object({
  head: z.string(),
  /** When that head was first seen. */
  since: z.number(),
  base: z.string(),
  /** The tip of the queue's base at that time. */
  tip: z.string(),
  /** Who may push to its branch: Coppice, for a thread, or only people here or in another repository. */
  owner: z.enum(["thread", "person", "outsider"]),
  nativeStack: z.number().optional(),
  /** A push to it may void an approval. */
  pushVoidsApproval: z.boolean().optional(),
  isBehind: z.boolean().optional(),
  /** GitHub calls it blocked, for a rule that the App cannot read and may be free to bypass. */
  isBlocked: z.boolean().optional(),
  /** A check did not pass, so the same check on the base matters. */
  hasFailures: z.boolean().optional(),
  /** The checks that had not passed, and were overridden or failed on the base too. */
  excused: z.array(z.string()).optional(),
});

const entry = pullHead.extend({
  /** Its base when it joined. `head` is the head that was asked for. */
  base: z.string().optional(),
  title: z.string().optional(),
  joinedAt: z.number(),
  /** The PRs that must merge before it, and have not. */
  needs: z.array(z.number()),
  /** It is in the queue only because another PR needs it, and lands with that one or not at all. */
  isOnlyNeeded: z.boolean().optional(),
  /** The command that asked for it, for advice on what to type next. Absent if an approval did. */
  command: z.string().optional(),
  /** The checks that `--despite` names. */
  despite: z.array(z.string()),
  /** `land.as` wants it merged through an integration PR. */
  asOne: z.boolean().optional(),
  state,
  seen: seen.optional(),
  /** When the last look began, and when a webhook last said that something has changed. */
  lookedAt: z.number(),
  changedAt: z.number().optional(),
  /** How often GitHub has refused its merge. */
  refusals: z.number().optional(),
  /** The base's tip on which its merge would have given another tree than the verified one. */
  differedOn: z.string().optional(),
  /** Its round weakens the checks, and passed while a writer had accepted this head. */
  wasAccepted: z.boolean().optional(),
  /** The queue has turned its `coppice / together` green. */
  isGreen: z.boolean().optional(),
  /** The merge of the base that the queue has pushed to it, which its thread has not verified. */
  update: z.object({ commit: z.string(), issue: z.number(), thread: z.string() }).optional(),
  settled: z.array(settlementSchema).optional(),
  /** Why it must leave, unless GitHub has merged it. */
  stop: z.string().optional(),
});

/** A command or an approval. It is answered when each of its PRs has merged or left. */
const request = z.object({
  id: z.string(),
  /** Empty if the operator asked, and no thread names a person. */
  by: z.string(),
  /** Where it was made, and the issue whose document holds it. */
  replyTo: replyTargetSchema,
  issue: z.number(),
  pulls: z.array(z.number()),
  isApproval: z.boolean().optional(),
  /** The waits and the reasons that it has already reported. */
  said: z.array(z.string()),
  lastNotice: z.string().optional(),
});

/** A set of PRs that is verified on one tip of the base, and then merged in order. */
const round = z.object({
  id: z.string(),
  firstTip: z.string(),
  /** `tree` is what the base must have after that PR's merge. */
  pulls: z.array(pullHead.extend({ tree: z.string().optional() })),
  pass: z
    .object({
      at: z.number(),
      tree: z.string(),
      leftToCi: z.array(z.string()).optional(),
      /** The set is merged through the integration PR. */
      asOne: z.boolean(),
    })
    .optional(),
  /** When it last merged or pushed. From then on it should not be given up for a short wait. */
  actedAt: z.number().optional(),
});

/** One PR that holds several, for where they cannot be merged one by one. */
const integration = z.object({
  branch: z.string(),
  members: z.array(pullHead),
  /** Absent until it is opened. */
  pull: entry.optional(),
  /** It does not fit the base or its members any more. They stay in the queue. */
  isOutdated: z.boolean().optional(),
});

const queue = z.object({
  base: z.string(),
  /** The base's tip, as last seen or made. */
  tip: z.string(),
  requests: z.array(request),
  /** In the order in which they joined. */
  entries: z.array(entry),
  round: round.optional(),
  /** How many rounds a push to the base has ended since the last merge. */
  restarts: z.number().optional(),
  /** Until when GitHub's quota last held up its merges. */
  pausedUntil: z.number().optional(),
  integration: integration.optional(),
  /** The merges since the base last had a verified tree. */
  unverified: z.object({ from: z.string(), to: z.string(), pulls: z.array(pullHead) }).optional(),
  /** How the base fared after the latest merge. `passed` is absent if its checks could not run. */
  result: z
    .object({
      tip: z.string(),
      passed: z.boolean().optional(),
      log: z.string(),
      leftToCi: z.array(z.string()).optional(),
    })
    .optional(),
});

/** When a command was received, by Coppice's clock, and written, by GitHub's. A button has only the first. */
const commandTime = z.object({ at: z.number(), writtenAt: z.number().optional() });

/** A `/land all` that waits for verdicts, and the heads that it applies to. */
const pinned = z.object({
  id: z.string(),
  base: z.string().optional(),
  at: z.number(),
  heads: z.array(pullHead),
});

/** A PR that has left a queue for the reason `why`, or else has merged. */
const departure = pullHead.extend({
  title: z.string().optional(),
  joinedAt: z.number(),
  at: z.number(),
  why: z.string().optional(),
});

export const landingsSchema = z.object({
  /** At most one for each base. */
  queues: z.array(queue).default([]),
  /** Counts the rounds that have ended, since the batch writes no check on a PR that is in one. */
  landingsEnded: z.number().default(0),
  pinned: z.array(pinned).default([]),
  departures: z.array(departure).default([]),
  /** The latest `/land stop` for each base. It also cancels an earlier request that has not joined yet. */
  stops: z.array(commandTime.extend({ base: z.string() })).default([]),
});

export type Wait = z.output<typeof wait>;
export type State = z.output<typeof state>;
export type Seen = z.output<typeof seen>;
export type Entry = z.output<typeof entry>;
export type Request = z.output<typeof request>;
export type Round = z.output<typeof round>;
export type Integration = z.output<typeof integration>;
export type Queue = z.output<typeof queue>;
export type CommandTime = z.output<typeof commandTime>;
export type PinnedHeads = z.output<typeof pinned>;
export type Landings = z.output<typeof landingsSchema>;
