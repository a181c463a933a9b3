import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import { includesHead } from "../../model/batch-status.ts";
import { groupIntoBatches, type TrackedPull } from "../batch.ts";
import type { BatchProof } from "../proofs.ts";

/** A check that is not required stays green this long, since a quick new verdict saves the writes that would withdraw it. */
const GRACE_MS = 60_000;

export type ProvedSet = Pick<BatchProof, "base" | "commit" | "pulls" | "tree" | "verifyMethod">;

/** A proof whose PRs have all ended has no check to withdraw. */
export const hasOpenPull = ({ pulls }: ProvedSet, open: TrackedPull[]) =>
  pulls.some((pull) => open.some(({ number }) => number === pull.number));

/** The current state of a proof's PRs that are still in a batch. `green`: those that have the head that passed. */
export function findProvedPulls({ base, pulls }: ProvedSet, open: TrackedPull[], config: RepositoryConfig) {
  const batches = groupIntoBatches(open, config);
  const isProved = (pull: TrackedPull) => pulls.some(({ number }) => number === pull.number);
  const all = [...batches.values()].flat().filter(isProved);
  const green = all.filter((pull) => includesHead(pulls, pull));
  const isRetargeted = all.some((pull) => !batches.get(base)?.includes(pull));
  return { all, green, isRetargeted, isUntouched: green.length === pulls.length && !isRetargeted };
}

/** The milliseconds for which the checks of an outdated proof may stay green. */
export const getGraceLeft = (
  { outdatedAt }: BatchProof,
  { isRequired, isRetargeted }: { isRequired: boolean; isRetargeted: boolean },
  now: number,
) => (isRequired || isRetargeted ? 0 : Math.max(0, (outdatedAt ?? now) + GRACE_MS - now));
