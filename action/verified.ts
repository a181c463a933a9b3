import type { Cause } from "../src/checks/local-cause.ts";
import type { Verdict } from "../src/checks/verdict.ts";
import type { Proof } from "../src/merge/search/contract.ts";

/** What a job has found. It names no command, since those may hold a secret. */
export interface Verified {
  proof: Proof;
  /** Only for a single pull request that merges with its base. */
  verdict?: Verdict;
  /** The tests that held no one back in a search. */
  seen?: Verdict;
  /** A merge queue's commit drops tests or changes the checks. The proof has that as `baseFails`. */
  weakenedGroup?: boolean;
  /** Why the commands could not run, where the proof has `baseFails`. */
  cause?: Cause;
}

export const NO_PROOF: Proof = {
  passing: [],
  failing: [],
  held: [],
  unverified: [],
  conflicts: [],
  overlaps: [],
  baseFails: false,
  flaky: false,
  runs: 0,
};
