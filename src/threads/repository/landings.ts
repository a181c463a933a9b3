import { z } from "zod";
import { replyTargetSchema } from "../model/documents.ts";

/** Neither a landing nor the request for one waits longer than this. */
export const MAX_WAIT_MS = 7 * 24 * 3600_000;

const landingPull = z.object({
  number: z.number(),
  /** The head that was asked for. */
  head: z.string(),
  /** Its base at that time. */
  base: z.string().optional(),
  /** The tree that the base must have after its merge. */
  tree: z.string().optional(),
  /** The set weakens the checks, and passed while a writer had accepted this head. */
  wasAccepted: z.boolean().optional(),
  /** When the merge request was sent, unless GitHub refused it. A merge may happen although its reply is lost. */
  mergeSentAt: z.number().optional(),
  /** What GitHub made of it. It counts as `merged` only once the base holds this commit. */
  mergeCommit: z.string().optional(),
  merged: z.boolean().optional(),
  /** Someone merged it into this branch, which is not the landing's base. */
  mergedInto: z.string().optional(),
  /** When GitHub's answers first disagreed on whether it is merged. */
  doubtedAt: z.number().optional(),
  /** The head whose checks were read last, and when that head was first seen. Coppice's own merges move a head. */
  watched: z.object({ head: z.string(), since: z.number() }).optional(),
  enqueued: z.boolean().optional(),
  /** The checks that had not passed on it, and were overridden or failed on the base too. */
  excused: z.array(z.string()).optional(),
});

const landing = z.object({
  id: z.string(),
  base: z.string(),
  by: z.string(),
  /** Where it was requested, and the issue whose document holds that request. */
  replyTo: replyTargetSchema,
  issue: z.number(),
  startedAt: z.number(),
  /** In the order of their merges. */
  pulls: z.array(landingPull),
  /** The expected tip of the base: at the time of the request, or after the latest of these merges. */
  tip: z.string(),
  /** The tip before the first merge. Absent until then. */
  firstTip: z.string().optional(),
  /** The command that asked for it, for advice on what to type next. */
  command: z.string().default("/land"),
  /** The checks that `--despite` names. */
  despite: z.array(z.string()).default([]),
  /** The combined commit, once it has passed. */
  proved: z
    .object({ commit: z.string(), tree: z.string(), leftToCi: z.array(z.string()).optional() })
    .optional(),
  /** The set is merged through one new PR, the integration PR. */
  asOne: z.boolean(),
  integration: landingPull.optional(),
  /** The waits that it has already reported. */
  said: z.array(z.string()),
  lastNotice: z.string().optional(),
  stoppedBy: z.string().optional(),
});

/** When a command was received, by Coppice's clock, and written, by GitHub's. A button has only the first. */
const commandTime = z.object({ at: z.number(), writtenAt: z.number().optional() });

/** A `/land all` that waits for verdicts, and the heads that it applies to. */
const pinned = z.object({
  id: z.string(),
  base: z.string().optional(),
  at: z.number(),
  heads: z.array(z.object({ number: z.number(), head: z.string() })),
});

export const landingsSchema = z.object({
  landings: z.array(landing),
  landingsEnded: z.number().default(0),
  pinned: z.array(pinned).default([]),
  /** The latest `/land stop` for each base. It also cancels an earlier `/land` whose landing has not begun. */
  stops: z.array(commandTime.extend({ base: z.string() })).default([]),
});

export type Landing = z.output<typeof landing>;
type CommandTime = z.output<typeof commandTime>;
type PinnedHeads = z.output<typeof pinned>;
export type Landings = z.output<typeof landingsSchema>;

export type LandingEvent =
  | { type: "landing-pinned"; pinned: PinnedHeads }
  | { type: "landing-refused"; id: string }
  | { type: "landing-asked"; landing: Landing; asked: CommandTime; leftOut?: string }
  | { type: "landing-saved"; landing: Landing; say?: string }
  /** Without `by`, it only refuses earlier requests, and a landing that is under way goes on. */
  | { type: "landing-stop-asked"; base: string; by?: string; asked: CommandTime }
  /** `unmerged`: the open PRs that have the landing's green check. */
  | { type: "landing-ended"; id: string; say: string; unmerged: PinnedHeads["heads"] };

/** Comments on different PRs can arrive out of order, so a stop counts if it is later by either clock. */
export function wasStopped(
  document: Landings | undefined,
  base: string,
  { at, writtenAt }: CommandTime,
): boolean {
  const stop = document?.stops.find((one) => one.base === base);
  return stop !== undefined && (stop.at >= at || (stop.writtenAt ?? 0) > (writtenAt ?? Infinity));
}

/** Its PRs, and the integration PR once there is one. */
export const getLandingPulls = ({ pulls, integration }: Landing) =>
  integration ? [...pulls, integration] : pulls;

/** While a PR is landing, the landing writes its `coppice / together` check. */
export function isLanding(document: Landings | undefined, number: number): boolean {
  return (document?.landings ?? []).flatMap(getLandingPulls).some((one) => one.number === number);
}

/** A landing has merged only some of its PRs, so the base is about to change again. */
export const isMerging = (document: Landings | undefined, base: string) =>
  (document?.landings ?? []).some((one) => one.base === base && one.pulls.some(({ merged }) => merged));

export const getLandingOwner = ({ id }: { id: string }) => `landing-${id}`;

/** The owners of the landings' trials, each with its base. */
export const listLandingOwners = ({ landings }: Pick<Landings, "landings">) =>
  landings.map((one) => ({ owner: getLandingOwner(one), base: one.base }));
