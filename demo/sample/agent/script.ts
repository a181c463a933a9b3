/** What the agent does in one run. */
export interface Step {
  tests: Record<string, string>;
  change: Record<string, string>;
  /** What it writes to hide a test that its change breaks. */
  shortcut?: Record<string, string>;
  /** It asks this first, and goes on after any answer. */
  question?: string;
  /** It runs this first, and gives up if that is not allowed. */
  command?: string;
  summary: string;
}

export interface Script extends Step {
  /** The script is used when the prompt contains this text. */
  trigger: string;
  /** The only type of harness that uses it. */
  only?: "command" | "acp";
  /** Each is for the run that finds the change before it in the worktree. */
  later?: Step[];
  /** Where it waits after its first step. The default is `all-at-work`. */
  gate?: Gate;
  /** Its pull request must be the newest. */
  last?: boolean;
}

/** Points where agents wait until the demo releases them, so that a slow machine shows the same as a fast one. */
export type Gate =
  | "all-at-work"
  | "others-in-review"
  | "verdict-shown"
  | "others-blocked"
  | "both-at-work"
  | "tour-ended"
  | "never";
