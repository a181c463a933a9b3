import { z } from "zod";
import { includesHead, type PullHead, type TogetherCheck } from "../model/batch-status.ts";
import type { EffectRequest } from "../model/effects.ts";
import { endedCheck, joinedCheck, pendingCheck } from "../wording/repository/batch.ts";
import { getHeadState, headsSchema, listWaiting, showChecks } from "./batches/heads.ts";
import { applyToReports, type ReportEvent, reportsSchema } from "./batches/reports.ts";

/** A batch is verified again once nothing has changed for this long. */
export const BATCH_DEBOUNCE_MS = 3000;
/** Changes that keep coming put off a search for no longer than this. */
const MAX_DEBOUNCE_MS = 2 * BATCH_DEBOUNCE_MS;
/** A verdict that comes sooner than this needs no pending check before it. */
const PENDING_DELAY_MS = 10_000;

/** The passing result behind the green `coppice / together` checks of one base. */
const proof = z.object({
  base: z.string(),
  commit: z.string(),
  /** The PRs that passed, and the tree that they make with the base. */
  pulls: z.array(z.object({ number: z.number(), head: z.string() })),
  tree: z.string().optional(),
  /** A digest of the commands or CI checks that it passed. */
  verifyMethod: z.string(),
  /** When those PRs were first seen to make a different, unverified tree. */
  outdatedAt: z.number().optional(),
  /** Their checks are no longer green. */
  withdrawn: z.boolean().optional(),
});

export const proofsSchema = z.object({
  ...headsSchema.shape,
  ...reportsSchema.shape,
  proofs: z.array(proof).default([]),
  /** Nothing can be verified, and people have been told. */
  halted: z.boolean().optional(),
});

export type BatchProof = z.output<typeof proof>;
type Proofs = z.output<typeof proofsSchema>;

export type ProofEvent =
  | ReportEvent
  /** `members`: heads that are in a batch. `gone`: listed heads that no open PR has. */
  | { type: "heads-seen"; members: PullHead[]; gone: PullHead[] }
  /** The same from the job that is about to search, which therefore plans no search. */
  | { type: "members-seen"; members: PullHead[] }
  | { type: "pulls-excluded"; checks: TogetherCheck[] }
  | { type: "conflicts-found"; checks: TogetherCheck[] }
  /** `isCurrent`: no change during the search affects the tree that passed. */
  | { type: "batch-searched"; proof: BatchProof; isCurrent: boolean; checks: TogetherCheck[] }
  /** With `withdraw`, the green checks of those heads become pending. */
  | { type: "proof-outdated"; proof: BatchProof; withdraw?: PullHead[] }
  | { type: "batches-halted"; checks: TogetherCheck[]; tell?: { issue: number; pull: number; body: string } }
  /** A PR whose last verdict was a pass is open again. */
  | { type: "green-reopened"; pull: PullHead }
  | { type: "batches-verified"; bases: string[] };

/** The proofs that green checks rest on. */
export const listLiveProofs = (document: { proofs: BatchProof[] } | undefined) =>
  document?.proofs.filter(({ pulls, withdrawn }) => pulls.length > 0 && !withdrawn) ?? [];

const isProved = (proofs: BatchProof[], pull: PullHead) =>
  proofs.some(({ withdrawn, pulls }) => !withdrawn && includesHead(pulls, pull));

const orNothing = (effects: EffectRequest[]) => (effects.length > 0 ? effects : undefined);

/** Returns undefined if the event changes nothing. */
export function applyToProofs(
  document: Proofs,
  event: ProofEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const show = (checks: TogetherCheck[]) => showChecks(document, checks, { installation, now });

  switch (event.type) {
    case "report-written":
    case "report-put-off":
      applyToReports(document, event, now);
      return [];
    case "members-seen":
      return orNothing(showWaiting(document, event.members, installation, now));
    case "heads-seen": {
      const waiting = showWaiting(document, event.members, installation, now);
      const effects = [...waiting, ...show(event.gone.map(endedCheck))];
      const search = { type: "batches", installation } as const;
      if (isSearchOverdue(document, now)) effects.push({ effect: search });
      else if (waiting.length > 0) effects.push({ effect: search, at: now + BATCH_DEBOUNCE_MS });
      return orNothing(effects);
    }
    case "pulls-excluded": {
      // One that waits may have joined since the job read it.
      const again: EffectRequest[] = event.checks.some((check) => getHeadState(document, check) === "waiting")
        ? [{ effect: { type: "outdated", installation } }]
        : [];
      return [...showChecks(document, event.checks, { installation, now, state: "outside" }), ...again];
    }
    case "conflicts-found":
      return show(event.checks);
    case "batch-searched": {
      const effects = show(recordSearch(document, event));
      // The base may have moved since the job read it. `outdated` would only pass a live proof on to a worker.
      const type = listLiveProofs(document).length > 0 ? "outdated-on-worker" : "outdated";
      return [...effects, { effect: { type, installation } }];
    }
    case "proof-outdated": {
      const known = document.proofs.find(({ base }) => base === event.proof.base);
      if (!known || JSON.stringify(known) !== JSON.stringify(event.proof)) return undefined;
      known.outdatedAt ??= now;
      if (!event.withdraw) return [];
      known.withdrawn = true;
      const green = event.withdraw.filter((pull) => getHeadState(document, pull) === "green");
      return [...show(green.map(pendingCheck)), { effect: { type: "batches", installation } }];
    }
    case "batches-halted": {
      const effects = [...show(event.checks), ...show(listWaiting(document).map(endedCheck))];
      if (!event.tell) return orNothing(effects);
      const { issue, pull, body } = event.tell;
      const notice = {
        type: "notice",
        id: `halted-${now}`,
        replyTo: { number: pull },
        body,
        at: now,
      } as const;
      if (!document.halted) effects.push({ on: issue, effect: notice });
      document.halted = true;
      document.proofs = [];
      return effects;
    }
    case "green-reopened":
      return isProved(document.proofs, event.pull) ? undefined : show([pendingCheck(event.pull)]);
    case "batches-verified": {
      const proofs = document.proofs.filter(({ base }) => event.bases.includes(base));
      if (!document.halted && proofs.length === document.proofs.length) return undefined;
      document.halted = undefined;
      document.proofs = proofs;
      document.reportsDue = document.reportsDue.filter((base) => event.bases.includes(base));
      return [];
    }
  }
}

/** Every member without a verdict gets a pending check. */
function showWaiting(document: Proofs, members: PullHead[], installation: number, now: number) {
  const show = (check: TogetherCheck) => showChecks(document, [check], { installation, now });
  return members.flatMap((pull): EffectRequest[] => {
    const state = getHeadState(document, pull);
    if (!state) return show(joinedCheck(pull)).map((request) => ({ ...request, at: now + PENDING_DELAY_MS }));
    // GitHub counts a neutral check as passing, so it is replaced at once.
    if (state === "outside") return show(joinedCheck(pull));
    return state === "green" && !isProved(document.proofs, pull) ? show(pendingCheck(pull)) : [];
  });
}

function isSearchOverdue(document: Proofs, now: number): boolean {
  const times = [
    ...listWaiting(document).map(({ since }) => since),
    ...document.proofs.flatMap(({ outdatedAt }) => outdatedAt ?? []),
  ];
  return times.some((time) => now - time >= MAX_DEBOUNCE_MS);
}

/** Returns the checks to write. A pass that is already outdated turns nothing green. */
function recordSearch(
  document: Proofs,
  { proof: found, isCurrent, checks }: Extract<ProofEvent, { type: "batch-searched" }>,
): TogetherCheck[] {
  const old = document.proofs.filter(({ base }) => base === found.base);
  const others = document.proofs.filter(({ base }) => base !== found.base);
  const shown = checks.flatMap((check) => {
    if (check.kind !== "passes" || isCurrent) return check;
    const state = getHeadState(document, check);
    return state === "waiting" || (state === "green" && isProved(old, check)) ? [] : pendingCheck(check);
  });
  for (const other of others)
    other.pulls = other.pulls.filter(({ number }) => !shown.some((check) => check.number === number));
  if (isCurrent) document.proofs = [...others, found];
  return shown;
}
