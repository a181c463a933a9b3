import type { Change } from "../../worktrees/contract.ts";
import type { Base } from "../base.ts";
import type { CheckSettings } from "../contract.ts";
import type { Run } from "../results.ts";

/** A change and its base, after the checks have run on both. */
export interface Comparison {
  settings: CheckSettings;
  base: Base;
  commit: string;
  changes: Change[];
  /** A run of each command on the change, and on the base. */
  runs: Run[];
  onBase: Run[];
}
