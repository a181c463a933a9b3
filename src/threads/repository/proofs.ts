import { z } from "zod";
import { includesHead, type PullHead, type TogetherCheck } from "../model/batch-status.ts";
import type { EffectRequest } from "../model/effects.ts";
import { pendingCheck } from "../wording/repository/batch.ts";

/** The passing result behind the green `coppice / together` checks of one base. */
const proof = z.object({
  base: z.string(),
  commit: z.string(),
  /** The base commit that the checks mention. They are not rewritten when a new base gives the same tree. */
  named: z.string(),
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
  proofs: z.array(proof).default([]),
  /** Nothing can be verified, and people have been told. */
  halted: z.boolean().optional(),
});

export type BatchProof = z.output<typeof proof>;
type Proofs = z.output<typeof proofsSchema>;

export type ProofEvent =
  /** `isCurrent`: no change during the search affects the tree that passed. */
  | { type: "batch-searched"; proof: Omit<BatchProof, "named">; isCurrent: boolean; checks: TogetherCheck[] }
  /** With `withdraw`, the checks of those PRs become pending. */
  | { type: "proof-outdated"; proof: BatchProof; withdraw?: TogetherCheck[] }
  | { type: "batches-halted"; checks: TogetherCheck[]; tell: { issue: number; pull: number; body: string } }
  /** A PR whose last verdict was a pass is open again. */
  | { type: "green-reopened"; pull: PullHead }
  | { type: "batches-verified"; bases: string[] };

/** One effect writes a PR's check, and the latest wins, so checks reach GitHub in order. */
export const planTogetherCheck = (installation: number, check: TogetherCheck): EffectRequest => ({
  effect: { type: "together-check", installation, number: check.number, check },
});

const isGreen = ({ withdrawn, pulls }: BatchProof, pull: PullHead) => !withdrawn && includesHead(pulls, pull);

/** Returns undefined if the event changes nothing. */
export function applyToProofs(
  document: Proofs,
  event: ProofEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const show = (checks: TogetherCheck[]) => checks.map((check) => planTogetherCheck(installation, check));

  switch (event.type) {
    case "batch-searched":
      // The base may have moved since the job read it.
      return [...show(recordSearch(document, event)), { effect: { type: "outdated", installation } }];
    case "proof-outdated": {
      const known = document.proofs.find(({ base }) => base === event.proof.base);
      if (!known || JSON.stringify(known) !== JSON.stringify(event.proof)) return undefined;
      known.outdatedAt ??= now;
      if (!event.withdraw) return [];
      known.withdrawn = true;
      return [...show(event.withdraw), { effect: { type: "batches", installation } }];
    }
    case "batches-halted": {
      const { issue, pull, body } = event.tell;
      const notice = {
        type: "notice",
        id: `halted-${now}`,
        replyTo: { number: pull },
        body,
        at: now,
      } as const;
      const told = document.halted ? [] : [{ on: issue, effect: notice }];
      document.halted = true;
      document.proofs = [];
      return [...show(event.checks), ...told];
    }
    case "green-reopened":
      if (document.proofs.some((one) => isGreen(one, event.pull))) return undefined;
      return show([pendingCheck(event.pull)]);
    case "batches-verified": {
      const proofs = document.proofs.filter(({ base }) => event.bases.includes(base));
      if (!document.halted && proofs.length === document.proofs.length) return undefined;
      document.halted = undefined;
      document.proofs = proofs;
      return [];
    }
  }
}

/** Returns the checks to write. A pass that is already outdated turns nothing green. */
function recordSearch(
  document: Proofs,
  { proof: found, isCurrent, checks }: Extract<ProofEvent, { type: "batch-searched" }>,
): TogetherCheck[] {
  const old = document.proofs.find(({ base }) => base === found.base);
  const isSame = old && (old.commit === found.commit || old.tree === found.tree);
  const named = isSame ? old.named : found.commit;
  const shown = checks.flatMap((check) => {
    if (check.kind !== "passes") return check;
    if (isCurrent) return { ...check, fingerprint: `${check.fingerprint} on ${named}` };
    return old && isGreen(old, check) ? [] : pendingCheck(check);
  });
  for (const other of document.proofs)
    other.pulls = other.pulls.filter(({ number }) => !shown.some((check) => check.number === number));
  if (isCurrent) document.proofs = [...document.proofs.filter((other) => other !== old), { ...found, named }];
  return shown;
}
