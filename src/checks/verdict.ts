import { z } from "zod";
import { leftToCiSchema, substituteSchema } from "../config/schema/environment.ts";

/** `file` is its path from the root of the repository. A whole command has none, and a whole file has its path as name. */
export const testSchema = z.object({ name: z.string(), file: z.string() });

export const MAX_LOG_LENGTH = 12_000;

/** Stands as the command of a step that failed because a tool cannot be had. */
export const INSTALL_TOOLS = "install the tools";
/** The same for a checkout that lacks files. */
export const CHECK_OUT = "git checkout";

/** The `ending` of a check that passes because CI skipped it. */
export const SKIPPED_IN_CI = "skipped in CI";

const step = z.object({
  command: z.string(),
  /** `base-fails`: it fails here and on the base, and its tests cannot tell the two apart. */
  result: z.enum(["passed", "failed", "base-fails"]),
  /** How it ended, in words, such as "exit code 1". */
  ending: z.string(),
  cutShort: z.boolean().optional(),
  seconds: z.number(),
  /** The end of what it printed. Empty when it passed. */
  log: z.string(),
  /** How many tests it ran. Absent when it started no known runner. */
  tests: z.number().optional(),
});

export const TEST_LISTS = ["proving", "changed", "dropped", "failing", "alreadyFailing", "flaky"] as const;

/** What the tests show about a change, compared with its base. docs/use/evidence.md defines the lists. */
const evidence = z.object({
  /** How many tests ran with the change. */
  total: z.number(),
  proving: z.array(testSchema),
  changed: z.array(testSchema),
  dropped: z.array(testSchema),
  failing: z.array(testSchema.extend({ line: z.number().optional(), message: z.string().optional() })),
  alreadyFailing: z.array(testSchema),
  flaky: z.array(testSchema),
  checksChanged: z.array(z.string()),
  /** The full length of each list that was cut for storage. */
  lengths: z.partialRecord(z.enum([...TEST_LISTS, "checksChanged"]), z.number()).optional(),
  /** No known runner ran, so each test file stands for its tests. */
  byFile: z.boolean().optional(),
  /** Commands whose tests did not run on the base, so that a dropped test would not show. */
  notOnBase: z.array(z.string()).optional(),
  /** The change's tests could not be run on the base's code: `setup` failed there, or they timed out. */
  notWithoutChange: z.boolean().optional(),
  /** Commands that ended at a test which already fails. */
  endedEarly: z.array(z.string()).optional(),
  /** New or edited test files of which no test was reported. */
  notRun: z.array(z.string()).optional(),
  /** New tests that do not count. */
  skipped: z.array(testSchema).optional(),
  /** Tests that failed on the base, and no longer run. */
  removedFailing: z.array(testSchema).optional(),
});

/** What is known of one tree. */
export const verdictSchema = z.object({
  commit: z.string(),
  tree: z.string(),
  /** The commit of the base branch that the change builds on. */
  base: z.string(),
  /** The checks failed on `base`, so the change was tried on top of this newer commit of that branch. */
  onTopOf: z.string().optional(),
  steps: z.array(step),
  /** Absent where no tests were compared: with no checks, after a failed `setup`, and in verdicts of format 1. */
  evidence: evidence.optional(),
  /** The writer who has accepted what the commit drops, and its changes to the checks. */
  acceptedBy: z.string().optional(),
  /** The steps are checks of the repository's own CI. */
  byCi: z.boolean().optional(),
  /** Files that are changed outside the paths that the thread's task owns. */
  outOfScope: z.array(z.string()).optional(),
  /** The checks of the repository's CI that fail on the commit, as last seen. */
  failedInCi: z.array(z.string()).optional(),
  /** It ran the config that the commit itself proposes, as `/init` does, and was compared with no base. */
  replayed: z.boolean().optional(),
  /** What the repository's CI checks, and this did not. */
  leftToCi: z.array(leftToCiSchema).optional(),
  /** The tools and services that were not as the repository asks. */
  substitutes: z.array(substituteSchema).optional(),
  /** Why no step ran: `verify: none`, CI has no result, or no tests were found. */
  unverified: z.enum(["none", "ci", "undetected"]).optional(),
  /** Why CI is not going to give a result, in Markdown. */
  stuckInCi: z.string().optional(),
});

export type Test = z.output<typeof testSchema>;
export type Step = z.output<typeof step>;
export type Evidence = z.output<typeof evidence>;
export type Verdict = z.output<typeof verdictSchema>;
export type VerdictKind = "fails" | "weakened" | "unverified" | "proved" | "passes";

/** A test that can be run by itself, with the index of its `verify` command. An empty name stands for its whole file. */
export const failedTestSchema = testSchema.extend({ step: z.int() });
export type FailedTest = z.output<typeof failedTestSchema>;

/** What the checks give on one tree of a batch or a landing. */
export const trialResultSchema = z.object({
  passed: z.boolean(),
  log: z.string(),
  /**
   * Some of the tests that failed, if they can be run singly. A run of only some tests always has it: if it is empty
   * and the run has not passed, then not all of them ran.
   */
  failing: z.array(failedTestSchema).optional(),
  /** The commands that failed with no result of any test. A repeat runs them without the hooks, which may be the cause. */
  unexplained: z.array(z.object({ step: z.int(), runners: z.array(z.string()) })).optional(),
  /** It timed out or was killed. That counts as a failure, and is never cached. */
  cutShort: z.boolean().optional(),
  /** How many times in a row it failed within this one run, whose failed tests were run again. Absent means once. */
  failures: z.int().optional(),
  /** It drops tests or changes the checks, and no writer has accepted that. It counts as a certain failure, and is never cached. */
  weakened: z.boolean().optional(),
  /** The pass may not last: it needed an acceptance, or its failed tests fail on the base too, perhaps from an outage. */
  excused: z.boolean().optional(),
  /** For a pass, the steps of the repository's CI that did not run. */
  leftToCi: z.array(z.string()).optional(),
});
export type TrialResult = z.output<typeof trialResultSchema>;

export const NO_EVIDENCE: Evidence = {
  total: 0,
  proving: [],
  changed: [],
  dropped: [],
  failing: [],
  alreadyFailing: [],
  flaky: [],
  checksChanged: [],
};

export const isSameTest = (one: Test, other: Test) => one.name === other.name && one.file === other.file;

export const withoutRepeats = (tests: Test[]) => [
  ...new Map(tests.map((test) => [`${test.file}\0${test.name}`, test])).values(),
];

export const formatTest = ({ name, file }: Test) => (file && file !== name ? `${file}: ${name}` : name);

/** Whether it drops tests or changes the checks, accepted or not. */
export const weakensChecks = ({ evidence: { dropped, checksChanged } = NO_EVIDENCE }: Verdict) =>
  dropped.length + checksChanged.length > 0;

export const failsOnBase = ({ steps }: Verdict) => steps.some(({ result }) => result === "base-fails");

/** How a shell, make, and `env` in a script's first line say that they cannot find a program. */
const NOT_FOUND = [
  /(?:sh|exec|\d): ([\w.+-]{1,40}): (?:command )?not found$/m,
  /(?:env|make(?:\[\d+\])?): ['‘]?([\w.+-]{1,40})['’]?: No such file or directory$/m,
];

/** Only the end of a log counts, since a script may have gone on without a program. */
export const findMissingProgram = (log: string): string | undefined =>
  NOT_FOUND.map((pattern) => pattern.exec(log.slice(-1000))?.[1]).find(Boolean);

/** The missing programs that make a step fail on the base too. */
export const listMissingPrograms = ({ steps }: Verdict) => [
  ...new Set(steps.flatMap(({ result, log }) => (result === "base-fails" && findMissingProgram(log)) || [])),
];

/** Whether the environment is at fault, and not the repository's code. */
export const lacksProgram = ({ command, log }: Step) =>
  command === INSTALL_TOOLS || findMissingProgram(log) !== undefined;

export const ranNoTest = ({ steps }: Verdict) =>
  steps.some(({ tests }) => tests === 0) && !steps.some(({ tests }) => tests);

export function getVerdictKind(verdict: Verdict): VerdictKind {
  const { steps, outOfScope, evidence, acceptedBy } = verdict;
  if (outOfScope || steps.some(({ result }) => result === "failed")) return "fails";
  if (weakensChecks(verdict) && acceptedBy === undefined) return "weakened";
  if (steps.length === 0 || failsOnBase(verdict) || ranNoTest(verdict)) return "unverified";
  return evidence?.proving.length ? "proved" : "passes";
}

export const isGreen = (verdict: Verdict) => ["proved", "passes"].includes(getVerdictKind(verdict));

/** GitHub counts `neutral` and `skipped` as passing, so what is unproved asks for action instead. */
export function getCheckConclusion(verdict: Verdict): "success" | "failure" | "action_required" {
  if (isGreen(verdict)) return "success";
  return getVerdictKind(verdict) === "fails" ? "failure" : "action_required";
}

export function shouldBeDraft(verdict: Verdict): boolean {
  return verdict.outOfScope !== undefined || verdict.steps.some(({ result }) => result !== "passed");
}

/** A pass names what passed, since the repository's CI may still fail on the same commit. */
const HEADLINES: Record<VerdictKind, string> = {
  proved: "Proved by tests",
  passes: "Checks pass",
  fails: "Checks failed",
  weakened: "Weakens the checks",
  unverified: "Not verified",
};

export function formatHeadline(verdict: Verdict): string {
  if (verdict.outOfScope) return "Changes files that its task does not own";
  const kind = getVerdictKind(verdict);
  if (verdict.replayed && kind === "weakened")
    return "The new config passes, and waits for a maintainer to accept it";
  if (kind === "unverified" && failsOnBase(verdict))
    return verdict.steps.some(lacksProgram) ? "The checks cannot run here" : "Checks fail on the base too";
  return isGreen(verdict) && verdict.failedInCi ? "Checks pass here, but CI fails" : HEADLINES[kind];
}

const MAX_STORED = 50;
const MAX_STORED_MESSAGE_LENGTH = 500;

/** Cuts the lists to a size that a document may hold. */
export function limitEvidence(whole: Evidence): Evidence {
  const cut = <Item>(items: Item[]) => items.slice(0, MAX_STORED);
  const long = [...TEST_LISTS, "checksChanged" as const].filter((list) => whole[list].length > MAX_STORED);
  return {
    ...whole,
    ...Object.fromEntries(long.map((list) => [list, whole[list].slice(0, MAX_STORED)])),
    failing: cut(whole.failing).map((test) => ({
      ...test,
      message: test.message?.slice(0, MAX_STORED_MESSAGE_LENGTH),
    })),
    lengths: long.length > 0 ? Object.fromEntries(long.map((list) => [list, whole[list].length])) : undefined,
    notRun: whole.notRun && cut(whole.notRun),
    skipped: whole.skipped && cut(whole.skipped),
    removedFailing: whole.removedFailing && cut(whole.removedFailing),
  };
}
