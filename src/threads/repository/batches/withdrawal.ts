import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import { includesHead } from "../../model/batch-status.ts";
import { groupIntoBatches, type TrackedPull } from "../batch.ts";
import type { BatchProof } from "../proofs.ts";

/**
 * A check that is not required stays green this long. A new verdict within that time saves two writes for each PR, so
 * where a worker can give one, the time is enough for a usual suite.
 */
const GRACE_MS = { withWorker: 15 * 60_000, withoutWorker: 60_000 };

export type ProvedSet = Pick<BatchProof, "base" | "commit" | "pulls" | "tree" | "verifyMethod">;

/** The proofs that green checks rest on. */
export const listLiveProofs = (document: { proofs: BatchProof[] } | undefined) =>
  document?.proofs.filter(({ pulls, withdrawn }) => pulls.length > 0 && !withdrawn) ?? [];

/** The current state of a proof's PRs that are still in a batch. `green`: those that have the head that passed. */
export function findProvedPulls({ base, pulls }: ProvedSet, open: TrackedPull[], config: RepositoryConfig) {
  const batches = groupIntoBatches(open, config);
  const isProved = (pull: TrackedPull) => pulls.some(({ number }) => number === pull.number);
  const all = [...batches.values()].flat().filter(isProved);
  const green = all.filter((pull) => includesHead(pulls, pull));
  const isRetargeted = all.some((pull) => !batches.get(base)?.includes(pull));
  return { all, green, isRetargeted, isUntouched: green.length === pulls.length && !isRetargeted };
}

/** Whether the checks of an outdated proof may stay green for now. */
export function isInGrace(
  { outdatedAt }: BatchProof,
  { isRequired, isRetargeted, hasWorker }: Record<"isRequired" | "isRetargeted" | "hasWorker", boolean>,
  now: number,
): boolean {
  const grace = hasWorker ? GRACE_MS.withWorker : GRACE_MS.withoutWorker;
  return !isRequired && !isRetargeted && now < (outdatedAt ?? now) + grace;
}

/** While a proof may be in its grace, it is looked at again after this long. */
export const getGraceWait = (document: { proofs: BatchProof[] } | undefined, now: number) =>
  listLiveProofs(document).some(({ outdatedAt }) => outdatedAt && now < outdatedAt + GRACE_MS.withWorker)
    ? GRACE_MS.withoutWorker
    : undefined;
