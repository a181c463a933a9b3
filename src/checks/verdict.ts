import { z } from "zod";

/** `file` is its path from the root of the repository. */
const test = z.object({ name: z.string(), file: z.string() });

const step = z.object({
  command: z.string(),
  /** `base-fails`: it fails here, and on the base too. */
  result: z.enum(["passed", "failed", "base-fails"]),
  /** How it ended, in words, such as "exit code 1". */
  ending: z.string(),
  seconds: z.number(),
  /** The end of what it printed. Empty when it passed. */
  log: z.string(),
});

/** What is known of one tree. */
export const verdictSchema = z.object({
  commit: z.string(),
  tree: z.string(),
  /** The commit of the base branch that failures were compared with. */
  base: z.string(),
  steps: z.array(step),
  /** The steps are checks of the repository's own CI. */
  byCi: z.boolean().optional(),
  /** Files that are changed outside the paths that the thread's task owns. */
  outOfScope: z.array(z.string()).optional(),
  /** The checks of the repository's CI that fail on the commit, as last seen. */
  failedInCi: z.array(z.string()).optional(),
  /** Why no step ran: `verify: none`, CI has no result, or no tests were found. */
  unverified: z.enum(["none", "ci", "undetected"]).optional(),
});

export type Test = z.output<typeof test>;
export type Step = z.output<typeof step>;
export type Verdict = z.output<typeof verdictSchema>;
type Finding = Step["result"] | "unverified";

export function getVerdictKind({ steps, outOfScope }: Verdict): Finding {
  if (outOfScope) return "failed";
  if (steps.length === 0) return "unverified";
  if (steps.some(({ result }) => result === "failed")) return "failed";
  return steps.some(({ result }) => result === "base-fails") ? "base-fails" : "passed";
}

/** GitHub counts `neutral` and `skipped` as passing, so what is unproved asks for action instead. */
export function getCheckConclusion(verdict: Verdict): "success" | "failure" | "action_required" {
  const finding = getVerdictKind(verdict);
  if (finding === "passed") return "success";
  return finding === "failed" ? "failure" : "action_required";
}

export function shouldBeDraft(verdict: Verdict): boolean {
  return verdict.outOfScope !== undefined || verdict.steps.some(({ result }) => result !== "passed");
}

/** A pass names what passed, since the repository's CI may still fail on the same commit. */
const HEADLINES: Record<Finding, string> = {
  passed: "Passes verify",
  failed: "Checks failed",
  "base-fails": "Checks fail on the base too",
  unverified: "Not verified",
};

export function formatHeadline(verdict: Verdict): string {
  if (verdict.outOfScope) return "Files outside its paths are changed";
  const finding = getVerdictKind(verdict);
  return finding === "passed" && verdict.failedInCi ? "Passes verify, but fails in CI" : HEADLINES[finding];
}
