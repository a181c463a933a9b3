import { hasBatchVerdict, type TrackedPull } from "../batch.ts";
import type { RepositoryDocument } from "../decide.ts";
import { isLanding, isMerging } from "../landings.ts";
import type { Search } from "../searches.ts";
import { getHeadState } from "./heads.ts";
import { getReportWait } from "./reports.ts";

export type BatchStep =
  | { type: "start" }
  /** A search finishes on the input that it began with. */
  | { type: "resume"; running: NonNullable<Search["running"]> }
  /** The verdicts are shown. The report on them may be written after `wait` milliseconds. */
  | { type: "report"; wait: number }
  | { type: "rest" };

interface Batch {
  base: string;
  pulls: TrackedPull[];
  /** A digest of all that a search would depend on now. */
  inputDigest: string;
}

/** What to do next for one base's batch. */
export function nextBatchStep(
  document: RepositoryDocument | undefined,
  { base, pulls, inputDigest }: Batch,
  now: number,
): BatchStep {
  // The base is about to change again.
  if (isMerging(document, base)) return { type: "rest" };
  const { running, published } = document?.searches.find((search) => search.base === base) ?? {};
  if (running) return { type: "resume", running };
  const showsVerdict = (pull: TrackedPull) => {
    const state = getHeadState(document, pull);
    return (state === "green" || state === "red") && hasBatchVerdict(pull);
  };
  const isShown =
    published === inputDigest &&
    document?.proofs.some((proof) => proof.base === base && proof.outdatedAt === undefined) &&
    pulls.every((pull) => isLanding(document, pull.number) || showsVerdict(pull));
  if (!isShown) return { type: "start" };
  return document?.reportsDue.includes(base)
    ? { type: "report", wait: getReportWait(document, now) }
    : { type: "rest" };
}
