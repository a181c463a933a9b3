import { z } from "zod";
import { learningSchema } from "../learning/documents.ts";
import { applyToLearning, type LearningEvent } from "../learning/proposals.ts";
import { buildAuditEntry } from "../model/audit.ts";
import type { EffectRequest } from "../model/effects.ts";
import { createDocumentParser, FORMAT } from "../model/format.ts";
import { moveFields, REPOSITORY_MOVES } from "../model/migration.ts";
import type { Outcome } from "../model/outcomes.ts";
import { onlyOnPage } from "../model/presses.ts";
import { applyToKnownTests, type KnownTestsEvent, knownTestsSchema } from "./known-tests.ts";
import { applyToMergeGroups, type MergeGroupEvent, mergeGroupsSchema } from "./merge-groups.ts";
import { applyToPosted, type PostedEvent, postedSchema } from "./posted.ts";
import { applyToProofs, BATCH_DEBOUNCE_MS, type ProofEvent, proofsSchema } from "./proofs.ts";
import { landingsSchema } from "./queue/documents.ts";
import { applyToLandings, type LandingEvent } from "./queue/events.ts";
import { landingsToQueues } from "./queue/format-1.ts";
import { findSchedule, schedulingSchema } from "./schedules/documents.ts";
import type { ScheduleAsked, ScheduleEvent } from "./schedules/inputs.ts";
import { applyToSchedules } from "./schedules/rules.ts";
import { applyToSearches, searchesSchema, type SearchEvent } from "./searches.ts";
import { applyToTrials, type TrialEvent, trialsSchema } from "./trials.ts";

/** The key number of a repository's own document and effects. No issue has it. */
export const REPOSITORY = 0;
const STACKS_DEBOUNCE_MS = 300;

/** The branch of a merged PR. It is kept until the PRs based on it are retargeted. */
const branchToDelete = z.object({ pull: z.number(), branch: z.string(), head: z.string(), base: z.string() });

/** The files of a worktree in which an agent is running. */
const snapshot = z.object({ thread: z.string(), files: z.string() });

const repositorySchema = z.object({
  format: z.literal(FORMAT),
  ...landingsSchema.shape,
  ...proofsSchema.shape,
  ...searchesSchema.shape,
  ...trialsSchema.shape,
  ...mergeGroupsSchema.shape,
  ...postedSchema.shape,
  ...knownTestsSchema.shape,
  ...learningSchema.shape,
  branchesToDelete: z.array(branchToDelete),
  snapshots: z.array(snapshot),
  scheduling: schedulingSchema.optional(),
});

export type BranchToDelete = z.output<typeof branchToDelete>;
export type RepositoryDocument = z.output<typeof repositorySchema>;

export const parseRepository = createDocumentParser(repositorySchema, (stored) => {
  moveFields(stored, REPOSITORY_MOVES);
  stored.queues = landingsToQueues(stored.landings);
});

export type RepositoryEvent = { installation: number } & (
  | ScheduleEvent
  | LandingEvent
  | ProofEvent
  | SearchEvent
  | TrialEvent
  | MergeGroupEvent
  | PostedEvent
  | KnownTestsEvent
  | LearningEvent
  | { type: "branch-merged"; branch: BranchToDelete }
  | { type: "branch-deleted"; pull: number }
  | { type: "snapshot"; thread: string; files?: string }
);

export function planStacks(installation: number, now: number): EffectRequest {
  return { on: REPOSITORY, effect: { type: "stacks", installation }, at: now + STACKS_DEBOUNCE_MS };
}

/** A change during a search starts one more search. */
export function planSearch(installation: number, now: number): EffectRequest {
  return { on: REPOSITORY, effect: { type: "batches", installation }, at: now + BATCH_DEBOUNCE_MS };
}

/** Plans a look at the open PRs now, and a search later. Each of the two plans `stacks` if it finds work for that. */
export function planBatchRefresh(installation: number, now: number): EffectRequest[] {
  return [{ on: REPOSITORY, effect: { type: "outdated", installation } }, planSearch(installation, now)];
}

export function decideRepository(
  stored: RepositoryDocument | undefined,
  event: RepositoryEvent,
  now: number,
) {
  const document =
    structuredClone(stored) ??
    repositorySchema.parse({ format: FORMAT, branchesToDelete: [], snapshots: [] });
  const effects = apply(document, event, now);
  return effects && { document, effects };
}

/** `/schedule` from a dashboard button. The reply is shown on the page, not posted. The id of the request is its press. */
export function decideScheduleButton(
  stored: RepositoryDocument | undefined,
  asked: Omit<ScheduleAsked, "type" | "request"> & {
    installation: number;
    request: Omit<ScheduleAsked["request"], "issue" | "replyTo">;
  },
  now: number,
) {
  const request = { ...asked.request, issue: REPOSITORY, replyTo: onlyOnPage(asked.request.id) };
  const decision = decideRepository(stored, { ...asked, type: "schedule-asked", request }, now);
  const [reply] =
    decision?.effects.flatMap(({ effect }) => (effect.type === "notice" ? effect.body : [])) ?? [];
  const effects = decision?.effects.filter(({ effect }) => effect.type !== "notice") ?? [];
  const auditEntry = buildAuditEntry(
    { login: request.by },
    { via: "dashboard", what: `/schedule ${request.verb}`, text: request.name },
  );
  const schedule = findSchedule(decision?.document.scheduling, request.name);
  const isDone = schedule && request.verb === (schedule.paused ? "pause" : "resume");
  const outcome: Outcome =
    reply === undefined
      ? { result: "waiting", text: `Opening an issue for schedule \`${request.name}\`.` }
      : { result: isDone ? "done" : "refused", text: reply };
  return { outcome, decision: decision && { ...decision, effects, auditEntry } };
}

/** Returns undefined if the event changes nothing. */
function apply(
  document: RepositoryDocument,
  event: RepositoryEvent,
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  switch (event.type) {
    case "landing-pinned":
    case "landing-refused":
    case "landing-asked":
    case "landing-stop-asked":
    case "landing-news":
    case "queue-changed":
    case "queue-paused":
    case "queue-abandoned": {
      const { landingsEnded } = document;
      const effects = applyToLandings(document, event, now);
      const hasEnded = document.landingsEnded > landingsEnded;
      return effects && [...effects, ...(hasEnded ? planBatchRefresh(installation, now) : [])];
    }
    case "heads-seen":
    case "members-seen":
    case "pulls-excluded":
    case "conflicts-found":
    case "report-written":
    case "report-put-off":
    case "batch-searched":
    case "proof-outdated":
    case "batches-halted":
    case "green-reopened":
    case "batches-verified":
      return applyToProofs(document, event, now);
    case "search-saved":
      applyToSearches(document, event);
      return [];
    case "trial-found":
    case "trial-asked":
    case "trial-pushed":
    case "trial-ended":
    case "trials-removed":
    case "trial-branch-deleted":
      return applyToTrials(document, event, now);
    case "groups-seen":
    case "group-pending":
    case "group-answered":
    case "group-ended":
      return applyToMergeGroups(document, event, now);
    case "check-posting":
    case "warning-posted":
      applyToPosted(document, event, now);
      return [];
    case "tests-seen":
      applyToKnownTests(document, event, now);
      return [];
    case "rule-proposed":
    case "rule-answered":
    case "rules-pull-seen":
      return applyToLearning(document, event, now);
    case "branch-merged":
      document.branchesToDelete = [
        ...document.branchesToDelete.filter(({ pull }) => pull !== event.branch.pull),
        event.branch,
      ];
      return planBatchRefresh(installation, now);
    case "branch-deleted":
      document.branchesToDelete = document.branchesToDelete.filter(({ pull }) => pull !== event.pull);
      return [];
    case "snapshot": {
      const { thread, files } = event;
      document.snapshots = document.snapshots.filter((other) => other.thread !== thread);
      if (files) document.snapshots.push({ thread, files });
      return [];
    }
    default:
      return applyToSchedules(document, event, now);
  }
}
