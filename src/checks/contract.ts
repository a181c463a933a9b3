import { z } from "zod";
import type { LeftToCi, Substitute } from "../config/schema/environment.ts";
import type { Mount } from "../sandbox/contract.ts";
import type { Mirror } from "../worktrees/contract.ts";
import type { Step, Test } from "./verdict.ts";

/** One line of a report. See collect.ts. */
export const testResultSchema = z.object({
  /** Its path from the root of the repository. Empty if the runner does not tell. */
  file: z.string(),
  /** With the names of its suites. Empty for a failure of the file itself, such as one that cannot load. */
  name: z.string(),
  /** `skipped` is all that does not count: a to-do, an expected failure, or what `.only` leaves out. */
  status: z.enum(["passed", "failed", "skipped"]),
  /** Where it is declared. */
  line: z.int().positive().optional().catch(undefined),
  /** Why it failed. */
  message: z.string().optional().catch(undefined),
  /** Its file holds the code under test too, as with doc tests and Rust's unit tests. */
  inline: z.boolean().optional(),
});
export type TestResult = z.output<typeof testResultSchema>;

/** What the runners are asked to do differently. */
export interface RunOptions {
  /** Run at least these tests, and as few others as the runner allows. A test with no name stands for its whole file. */
  only?: Test[];
  /** Do not stop at a failed test, and do not let it set the exit code. So the rest of the command runs too. */
  keepGoing?: boolean;
}

export interface CommandResult {
  passed: boolean;
  /** How it ended, in words, such as "exit code 1". */
  ending: string;
  /** It timed out or was killed, which proves nothing about a tree. */
  cutShort: boolean;
  /** The end of what it printed. */
  log: string;
}

/** One run of one command. */
export interface TestRun extends CommandResult {
  /** The known runners that it started. */
  runners: string[];
  tests: TestResult[];
}

export interface CommandOptions {
  /** See `Launch.step`. Without it, the command gets neither the repository's tools nor its services. */
  step?: number;
  /** The path of each is in the variable of its name. */
  mounts?: Record<string, Mount>;
}

/** A clean checkout in which `setup` has run. */
export interface Checkout {
  /** Runs a shell command. Throws when the work is aborted. */
  run(command: string, options?: CommandOptions): Promise<CommandResult>;
  /** Takes the secrets that the checkout holds out of a text that came from it. */
  redact(this: void, text: string): string;
  remove(): Promise<void>;
}

/**
 * Gives the failed step if the checkout or its `setup` fails. `purpose` is a phrase for a log, such as "the base".
 * `signal` aborts what runs in this checkout alone.
 */
export type OpenCheckout = (
  commit: string,
  purpose: string,
  signal?: AbortSignal,
) => Promise<Checkout | Step>;

/** What is needed to run a repository's checks on any of its commits. */
export interface CheckSettings {
  mirror: Mirror;
  openCheckout: OpenCheckout;
  verify: string[];
  /** Globs of the JUnit XML files that the commands write. */
  reports?: string[];
  /** See `Commands`. */
  fromCi?: string[];
  leftToCi?: LeftToCi[];
  /** The commit that the commands were read from, if that may be another than the base. */
  source?: string;
  substitutes?: Substitute[];
  /** Results by tree, for these commands. */
  cache: {
    get(tree: string): Promise<StoredRuns | undefined>;
    set(tree: string, runs: StoredRuns): Promise<void>;
  };
  knownFlaky?: Test[];
  /** Where others share the cache: waits until none of them works on this tree, so that a base runs once. */
  exclusive?<Value>(this: void, tree: string, work: () => Promise<Value>): Promise<Value>;
}

/** What the cache keeps of a tree: a run of each command, none of which failed for a reason other than its tests. */
export const storedRunsSchema = z.array(
  z.object({
    runners: z.array(z.string()),
    tests: z.array(testResultSchema),
    /** Why it is left to CI for changes that build on this tree. An outage may be why, so such an entry must expire soon. */
    left: z.string().optional(),
  }),
);
export type StoredRuns = z.output<typeof storedRunsSchema>;
