// Where each open PR of one base stands. The digest's rule judges the members, so that the two agree.

import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import type { BatchStatus } from "../../model/batch-status.ts";
import {
  explainExclusion,
  getBatchStatus,
  needsAcceptance,
  type TrackedPull,
} from "../../repository/batch.ts";
import type { RepositoryDocument } from "../../repository/decide.ts";
import { getEntry } from "../../repository/landings.ts";
import { followsFrom, selectPassing, withPrerequisites } from "../../repository/queue/selection.ts";
import { getStack, selectParents } from "../../repository/stacks.ts";
import { UNDER_WAY } from "../../wording/digest/problems.ts";
import { paragraphs } from "../../wording/format.ts";
import { quoted } from "../../wording/notices.ts";
import { EXCLUSION_REASONS } from "../../wording/repository/batch.ts";
import type { NeedKind } from "../digest/contract.ts";
import { judgePull } from "../digest/judge.ts";
import { findThreadProblem } from "../digest/needs.ts";
import { getCiProgress } from "../evidence.ts";
import type { Label } from "../tones.ts";

/** In the order of the list. */
export const GROUPS = ["trouble", "ready", "under-way", "outside"] as const;

export interface Standing {
  pull: TrackedPull;
  group: (typeof GROUPS)[number];
  label: Label;
  why?: string;
}

export interface BatchFacts {
  document: RepositoryDocument | undefined;
  config: RepositoryConfig;
  open: TrackedPull[];
  /** The open PRs that others are stacked on. */
  parents: TrackedPull[];
  /** The PRs of the base's batch. */
  members: TrackedPull[];
  /** Nothing can be verified, so no earlier result counts. */
  isHalted: boolean;
}

const MAX_QUOTE_BYTES = 300;
const NOT_VERIFIED: Label = { text: "not verified", tone: "warn" };
const NEEDS_YOU: Label = { text: "needs you", tone: "warn" };
const FAILS: Label = { text: "fails", tone: "bad" };
const WEAKENS: Label = { text: "to accept", tone: "warn" };
const PROBLEM_LABELS: Partial<Record<NeedKind, Label>> = {
  failure: FAILS,
  conflict: { text: "conflicts", tone: "bad" },
  weakened: WEAKENS,
  unverified: NOT_VERIFIED,
};
/** A failure stays one while its repair waits. */
const WAITING_LABELS: Partial<Record<BatchStatus["kind"], Label>> = {
  fails: FAILS,
  conflicts: PROBLEM_LABELS.conflict,
  blocked: { text: "blocked", tone: "warn" },
};

function findFailure(pull: TrackedPull): string | undefined {
  if (!pull.thread) return undefined;
  const judged = judgePull({ ...pull, after: [] }, undefined);
  const problem = findThreadProblem(pull.thread) ?? ("problem" in judged ? judged.problem : undefined);
  return problem?.kind === "failure" ? problem.why : undefined;
}

function judgeOutsider(pull: TrackedPull, { open, config }: BatchFacts): Standing {
  if (needsAcceptance(pull) && !pull.thread?.init)
    return { pull, group: "trouble", label: WEAKENS, why: EXCLUSION_REASONS.weakened };
  // Coppice makes a failing PR a draft, so "it is a draft" would hide the cause.
  const failure = pull.draft && findFailure(pull);
  if (failure)
    return {
      pull,
      group: "trouble",
      label: FAILS,
      why: paragraphs(failure, "It is outside the batch until it passes."),
    };
  const outside = { pull, group: "outside", label: { text: "outside", tone: "calm" } } as const;
  // Advice on how to join a batch would not work where there is none.
  if (!config.together.enabled && !pull.thread) return outside;
  const why = explainExclusion(pull, open, config);
  const isNotAdded = why === EXCLUSION_REASONS.person(config.together.label);
  return { ...outside, why: isNotAdded ? `Coppice did not open it. ${why}` : why };
}

function judgeMember(pull: TrackedPull, { document, config, isHalted }: BatchFacts): Standing {
  if (isHalted) return { pull, group: "trouble", label: NOT_VERIFIED };
  const need = pull.thread && findThreadProblem(pull.thread);
  if (need)
    return {
      pull,
      group: "trouble",
      label: NEEDS_YOU,
      why: paragraphs(need.why, need.quote && quoted(need.quote, MAX_QUOTE_BYTES)),
    };
  const status = getBatchStatus(pull);
  const beingTested = { pull, group: "under-way", label: { text: "being tested", tone: "busy" } } as const;
  // It still has the reason for a halt that is over.
  if (document?.halted && status?.kind === "unverified" && config.together.enabled) return beingTested;
  // Having left the queue is no reason not to try again, so it is only told.
  const ci = pull.thread && getCiProgress(pull.thread.checks, pull.head);
  const judged = judgePull({ ...pull, after: [] }, document && { ...document, departures: [] }, ci);
  if ("problem" in judged) {
    const { kind, why } = judged.problem;
    return { pull, group: "trouble", label: PROBLEM_LABELS[kind] ?? NEEDS_YOU, why };
  }
  if ("ready" in judged && (judged.ready === "batch") === config.together.enabled) {
    const left = document?.departures.find(
      (one) => one.number === pull.number && followsFrom(pull, one.head),
    );
    if (left?.why)
      return { pull, group: "ready", label: { text: "left the queue", tone: "warn" }, why: left.why };
    const text = judged.ready === "batch" ? "passes together" : "passes alone";
    return { pull, group: "ready", label: { text, tone: "good" } };
  }
  const why = "underWay" in judged ? judged.underWay : UNDER_WAY.batch;
  if (why === UNDER_WAY.batch) return beingTested;
  const label = status?.text === why ? WAITING_LABELS[status.kind] : undefined;
  return {
    pull,
    why,
    group: label ? "trouble" : "under-way",
    label: label ?? { text: "not ready", tone: "calm" },
  };
}

const explainStacked = (below: number, document: RepositoryDocument | undefined) =>
  document?.queues.some((queue) => getEntry(queue, below))
    ? `It is built on #${below}, which is in the landing queue.`
    : UNDER_WAY.stacked(below);

/** `pulls` are the base's PRs that are not in its queue. One that passes is ready only if all that it is built on is. */
export function judgeStandings(pulls: TrackedPull[], facts: BatchFacts): Standing[] {
  const { open, parents, members, config } = facts;
  const parentsInBatch = selectParents(members);
  const isMember = new Set(members);
  const own = pulls.map((pull) => (isMember.has(pull) ? judgeMember : judgeOutsider)(pull, facts));
  const passing = new Set(own.flatMap(({ pull, group }) => (group === "ready" ? pull : [])));
  const landable = new Set(config.together.enabled ? selectPassing(open, members, [...passing]) : passing);
  return own.map((standing) => {
    const { pull, group } = standing;
    if (group !== "ready") return standing;
    const stack = getStack(parentsInBatch, pull);
    // A landing would take that PR along, although it is outside the batch.
    const outsider = parents.find(({ branch, thread }) => thread && branch === stack[0].base);
    if (landable.has(pull) && !outsider) return standing;
    const below = outsider ?? withPrerequisites(open, stack).find((other) => !passing.has(other));
    const why = below && explainStacked(below.number, facts.document);
    return { pull, group: "under-way", label: { text: "not ready", tone: "calm" }, why };
  });
}
