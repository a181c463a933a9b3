import { z } from "zod";
import { type Effect, type EffectRequest, effectSchema } from "../model/effects.ts";
import { buildWorkerNeeds } from "../model/worker-needs.ts";
import { listLandingOwners } from "./landings.ts";
import type { Searches } from "./searches.ts";
import { getGroupOwner, listOpenGroups, type MergeGroups } from "./merge-groups.ts";
import type { Landings } from "./queue/documents.ts";

/**
 * One run of the checks on a combined tree. What is large, such as a log, is in an attachment: every event rewrites this
 * document. The trials of one tree share one effect, so they run one at a time, the oldest first.
 */
const trial = z.object({
  /** The search or landing that it belongs to. */
  owner: z.string(),
  /** Its tree, a colon, and what tells it from the owner's other trials of that tree. */
  key: z.string(),
  /** How many trials its owner has at once. A search that starts again must split its work as it did before. */
  jobs: z.number().optional(),
  /** The attachment that says what to run. It is replaced by `result`. */
  request: z.string().optional(),
  result: z.string().optional(),
  /** Those of its worker. */
  tags: z.array(z.string()).optional(),
  /** A digest of all but the tree that decides whether it passes. Absent if only some tests run. */
  yardstick: z.string().optional(),
  /** No other run may answer for it. */
  isFresh: z.boolean().optional(),
  /** Its result is a pass that holds for any owner. */
  isCertain: z.boolean().optional(),
  /** The commit of its branch for CI, until that is deleted. Stored before the push, so that no crash leaves an unknown branch. */
  commit: z.string().optional(),
  pushedAt: z.number().optional(),
  /** Its owner's effect, which does not stay to wait for CI. */
  wake: effectSchema.optional(),
  /** Only its branch is left to delete. */
  isCancelled: z.boolean().optional(),
});

/** Those that have ended are in the order in which they did. */
export const trialsSchema = z.object({ trials: z.array(trial).default([]) });

export type StoredTrial = z.output<typeof trial>;
type Trials = z.output<typeof trialsSchema>;
type Owners = Searches & Pick<Landings, "queues"> & MergeGroups;

export type TrialEvent =
  /** The branch of a trial of format 1. It gets a job once its owner asks for that tree. */
  | { type: "trial-found"; trial: StoredTrial }
  /** For a trial that is stored, it only sets its tags and adds its effect again. `prefers` names a worker. */
  | { type: "trial-asked"; trial: StoredTrial; prefers?: string }
  | { type: "trial-pushed"; request: string }
  | { type: "trial-ended"; request: string; result: string; isCertain: boolean; leavesBranch?: boolean }
  /** With no `keys`, all of the owner's. */
  | { type: "trials-removed"; owners: string[]; keys?: string[] }
  | { type: "trial-branch-deleted"; commit: string };

export const getTrialTree = ({ key }: StoredTrial) => key.split(":")[0] ?? "";

export const isOpen = ({ result, isCancelled }: StoredTrial) => result === undefined && !isCancelled;

export const listTrials = (document: Trials | undefined, owner: string) =>
  (document?.trials ?? []).filter((one) => one.owner === owner && !one.isCancelled);

export const listAttachments = (document: Trials | undefined) =>
  (document?.trials ?? []).flatMap(({ request, result }) => request ?? result ?? []);

/** All that may have trials. */
export const listTrialOwners = (document: Owners) => [
  ...document.searches.flatMap(({ running }) => running?.id ?? []),
  ...listLandingOwners(document).map(({ owner }) => owner),
  ...listOpenGroups(document).map(getGroupOwner),
];

/** The trials whose search or landing has ended. */
export function findFinishedTrials(document: Trials & Owners): StoredTrial[] {
  const owners = listTrialOwners(document);
  return document.trials.filter(({ owner }) => !owners.includes(owner));
}

/** The trials of a tree that are still to be run, in their order. */
export function listWantedTrials(document: Trials & Owners, tree: string) {
  const owners = listTrialOwners(document);
  return document.trials.flatMap(({ request, ...one }) =>
    request && isOpen(one) && getTrialTree(one) === tree && owners.includes(one.owner)
      ? { ...one, request }
      : [],
  );
}

const toEffect = (one: StoredTrial, installation: number): Effect => ({
  type: "trial",
  installation,
  tree: getTrialTree(one),
});

/** The jobs that a result of CI on `commit` wakes. */
export const planTrialWakes = ({ trials }: Trials, commit: string, installation: number): Effect[] =>
  trials.filter((one) => one.commit === commit).map((one) => toEffect(one, installation));

const planRun = (one: StoredTrial, installation: number): EffectRequest => ({
  effect: toEffect(one, installation),
  needs: buildWorkerNeeds(one.tags ?? []),
});

function end(one: StoredTrial, { result, isCertain }: StoredTrial): StoredTrial {
  const { owner, key, jobs, yardstick } = one;
  return { owner, key, jobs, yardstick, result, isCertain };
}

const keepBranch = ({ owner, key, commit }: StoredTrial): StoredTrial[] =>
  commit ? [{ owner, key, commit, isCancelled: true }] : [];

const answers = (ended: StoredTrial, asked: StoredTrial) =>
  ended.isCertain === true &&
  isOpen(asked) &&
  !asked.isFresh &&
  asked.pushedAt === undefined &&
  asked.yardstick !== undefined &&
  asked.yardstick === ended.yardstick &&
  getTrialTree(asked) === getTrialTree(ended);

function ask(document: Trials, asked: StoredTrial): StoredTrial {
  const own = listTrials(document, asked.owner);
  const stored = own.find(({ key, request, result }) => key === asked.key && (request ?? result));
  if (stored) return isOpen(stored) ? Object.assign(stored, { tags: asked.tags }) : stored;
  const found = own.find((one) => isOpen(one) && !one.request && getTrialTree(one) === getTrialTree(asked));
  const one = found ? { ...asked, commit: found.commit, pushedAt: found.pushedAt } : asked;
  const passed = document.trials.find((other) => answers(other, one));
  const added = passed ? end(one, passed) : one;
  document.trials = [...document.trials.filter((other) => other !== found), added];
  return added;
}

export function applyToTrials(
  document: Trials,
  event: TrialEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const findOpen = (request: string) => document.trials.find((one) => one.request === request && isOpen(one));
  switch (event.type) {
    case "trial-found":
      if (!document.trials.some(({ commit }) => commit === event.trial.commit))
        document.trials.push(event.trial);
      return [];
    case "trial-asked": {
      const one = ask(document, event.trial);
      return isOpen(one) ? [{ ...planRun(one, installation), prefers: event.prefers }] : [];
    }
    case "trial-pushed": {
      const one = findOpen(event.request);
      if (one) one.pushedAt = now;
      return one && [];
    }
    case "trial-ended": {
      const one = findOpen(event.request);
      if (!one) return undefined;
      const ended = { ...one, result: event.result, isCertain: event.isCertain || undefined };
      const answered = document.trials.filter((other) => other === one || answers(ended, other));
      const others = document.trials.filter((other) => !answered.includes(other));
      document.trials = [...others, ...answered.map((other) => end(other, ended))];
      if (event.leavesBranch) document.trials.push(...keepBranch(one));
      const next = document.trials.find(
        (other) => !other.result && getTrialTree(other) === getTrialTree(one),
      );
      const wakes = answered.flatMap(({ wake }) => (wake ? { effect: wake } : []));
      return next ? [...wakes, planRun(next, installation)] : wakes;
    }
    case "trials-removed": {
      const { owners, keys } = event;
      const removed = document.trials.filter(
        ({ owner, key }) => owners.includes(owner) && (keys?.includes(key) ?? true),
      );
      const branches = removed.flatMap(keepBranch);
      document.trials = [...document.trials.filter((one) => !removed.includes(one)), ...branches];
      return branches.map((one) => planRun(one, installation));
    }
    case "trial-branch-deleted":
      document.trials = document.trials.filter((one) => !one.isCancelled || one.commit !== event.commit);
      return [];
  }
}
