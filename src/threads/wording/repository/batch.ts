import { adviseOnProgram } from "../../../config/schema/missing-program.ts";
import { findMissingProgram, INSTALL_TOOLS } from "../../../checks/verdict.ts";
import { formatConfigPath, type RepositoryConfig } from "../../../config/schema/repository.ts";
import { code } from "../../../text/markdown/escape.ts";
import type { Settlement } from "../../../text/settled.ts";
import { formatCount, shortSha } from "../../../text/words.ts";
import type { BatchStatus, PullHead, TogetherCheck } from "../../model/batch-status.ts";
import { type AbsentResult, explainAbsentResults } from "../missing-checks.ts";
import { DETECTED_FAILS } from "../toolchains.ts";
import { excerpt, paragraphs, shortCode, withRest } from "../format.ts";
import { HOW_TO_ACCEPT } from "../notices.ts";
import { formatSettled } from "./settled.ts";

export const TOGETHER_CHECK_NAME = "coppice / together";
export const REPORT_CHECK_NAME = "coppice / batch report";

export function formatCappedList(items: string[], max = 30): string {
  const shown = withRest(items.slice(0, max), items.length, (rest) => `${rest} more`);
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** A PR by its number, or a branch by its name. */
export type Other = number | string;
export const formatOther = (other: Other) => (typeof other === "number" ? `#${other}` : code(other));
export const mergeCommand = (other: Other) => (typeof other === "number" ? `/stack #${other}` : "/sync");

export const pullList = (numbers: number[]) => formatCappedList(numbers.map((number) => `#${number}`));
export const fileList = (paths: string[]) =>
  formatCappedList(
    paths.map((path) => shortCode(path, 200)),
    10,
  );

const CHECKS: Record<
  TogetherCheck["kind"],
  { title: string; conclusion?: "success" | "failure" | "action_required" | "neutral" | "cancelled" }
> = {
  passes: { title: "Tests pass when merged", conclusion: "success" },
  fails: { title: "Tests fail when merged", conclusion: "failure" },
  conflicts: { title: "Conflicts", conclusion: "failure" },
  blocked: { title: "Blocked by what it is stacked on", conclusion: "action_required" },
  "base-fails": { title: "The base fails", conclusion: "action_required" },
  weakened: { title: "Weakens the checks", conclusion: "action_required" },
  unverified: { title: "Not verified", conclusion: "action_required" },
  joined: { title: "Waiting to be tested with the other PRs" },
  pending: { title: "Being verified again" },
  // It must not count as passing, since the PR may get this head again.
  ended: { title: "No verdict", conclusion: "cancelled" },
  // A PR outside the batch has no verdict, so its check must not block it.
  outside: { title: "Not tested with the other PRs", conclusion: "neutral" },
};

export function togetherCheck({ kind, text, detail }: TogetherCheck) {
  const { title, conclusion } = CHECKS[kind];
  return { conclusion, output: { title, summary: text, text: detail || undefined } };
}

export const togetherRow = ({ kind }: Pick<BatchStatus, "kind">) => CHECKS[kind].title;
export const togetherSection = (status: BatchStatus) =>
  paragraphs(`**${togetherRow(status)}.** ${status.text}`, status.detail);

export const EXCLUSION_REASONS = {
  draft:
    "It is a draft. It is tested with the other open PRs once it is ready for review, or after `/verify`.",
  person: (label: string) =>
    `To test it together with Coppice's open PRs, someone with write access can comment \`/verify\` or add the label ${code(label)}.`,
  weakened: `It drops tests, or changes what the checks run. ${HOW_TO_ACCEPT}`,
  unacceptedParent: (parent: number) =>
    `It is stacked on #${parent}, which drops tests or changes what the checks run. It is tested with the other open PRs once someone with write access accepts that one.`,
  ownChecks:
    "It brings its own checks, and open PRs are tested together with the base's checks. Once it is accepted, merge it on GitHub.",
  moved: "It has new commits from outside this repository. `/verify` approves them.",
  alternative: (other: number) =>
    `Its alternative #${other} is tested instead. \`/pick\` or \`/verify\` changes that.`,
  copied: (copy: number) => `#${copy} contains its commits, and is tested instead for as long as it is open.`,
  ci: "With `verify: ci`, its commits would run in this repository's CI. `together.outsiders: true` allows that.",
};

const plainCheck =
  (kind: TogetherCheck["kind"], text: string) =>
  ({ number, head }: PullHead): TogetherCheck => ({
    number,
    head,
    kind,
    fingerprint: kind,
    text,
    detail: "",
  });

export const joinedCheck = plainCheck(
  "joined",
  "Coppice tests it together with the other open pull requests. The result follows here.",
);
export const pendingCheck = plainCheck(
  "pending",
  "Its base or another open pull request has changed, so Coppice tests them together again. The result follows here.",
);
export const endedCheck = plainCheck(
  "ended",
  "Its pull request was merged, closed or pushed to before this commit had a result.",
);

export const HALT_REASONS = {
  off: (config: RepositoryConfig) =>
    `Testing PRs together is turned off here. Take \`together.enabled: false\` out of ${formatConfigPath(config)}.`,
  noWorker: (tags: string[]) =>
    `No worker has all the tags of \`runs-on\`: ${formatCappedList(tags.map(code))}. The operator can start one.`,
  fault: (reason: string) => paragraphs(reason, "`/verify` tries again."),
};

export const halted = (pulls: number[], why: string) =>
  paragraphs(
    `Coppice cannot verify the open pull requests together, so \`${TOGETHER_CHECK_NAME}\` needs action on ${pullList(pulls)}.`,
    why,
  );

/** It is not rewritten while the PR keeps passing, so all of it must stay true. */
export const passes = (base: { branch: string; commit: string }, tree: string) =>
  `They ran on top of ${code(base.branch)} at ${shortSha(base.commit)}, together with any other open pull request for which this check is green (tree \`${shortSha(tree)}\`). Coppice tests them again when one of them or the base changes. The check \`${REPORT_CHECK_NAME}\` on ${code(base.branch)} has the latest result.`;

export const willSettle = (settled: Settlement[]) =>
  `Its conflicts with the base or with older pull requests need no agent, and are settled when it lands: ${formatSettled(settled)}. GitHub's merge button shows a conflict once the base has the other side. \`/land\` or \`/sync\` settles it.`;

export const reportLink = (url: string) =>
  `The [batch report](${url}) lists the pull requests that were tested together.`;

export const leftToCi = (steps: string[]) =>
  `Left to CI, and so not checked together: ${formatCappedList(steps.map((step) => shortCode(step)))}.`;

export const failsAlone = (base: string, known: boolean) =>
  known
    ? "It fails its own checks, so it was not tested with the other PRs. On a PR that Coppice opened, `/retry` has the agent fix it."
    : `It fails on ${code(base)} as that is now, with no other PR. \`/sync\` merges that in and has the agent fix it.`;

export const failsWith = (others: number[]) =>
  `${others.length === 1 ? `It and #${others[0]} pass alone, and fail together.` : `It fails together with ${pullList(others)}, and no smaller set of them fails.`} It is the newest, so it is the one to fix.`;

export const conflictsWith = (other: Other, files: string[]) =>
  `It conflicts with ${formatOther(other)}${files.length > 0 ? ` in ${fileList(files)}` : ""}.`;

export const REST_IS_SEARCHED = "The other PRs are still being tested. How to fix it follows here.";

export const blockedBy = (parent: number) =>
  `It is stacked on #${parent}, which does not pass. Fix that one first.`;
/** `log` tells whether the repository's code is at fault, or the worker's tools. */
export function baseFails(base: string, commit: string, isDetected: boolean, log = ""): string {
  const program = findMissingProgram(log);
  const again = "The open PRs are then tested again.";
  if (program)
    return `The checks cannot run here, because the program ${code(program)} was not found. ${adviseOnProgram(program, "coppice.yml")} ${again}`;
  if (log.startsWith(`$ ${INSTALL_TOOLS}\n`))
    return `The checks cannot run here, because a tool or service is not available. The log says what to do. ${again}`;
  if (isDetected) return `${DETECTED_FAILS} ${again}`;
  return `${code(base)} fails by itself at ${shortSha(commit)}, so no PR can pass until it is fixed. ${again}`;
}
export const runLimitReached = (runs: number) =>
  `The search ended after ${formatCount(runs, "run")} with no result for this PR. \`/verify\` continues it. The limit is \`together.max-runs\`.`;

export const noCiNames = (config: RepositoryConfig) =>
  `With \`verify: ci\`, name the checks that decide under \`checks\` in ${formatConfigPath(config)}, or require some on the base.`;
const RUN_ON_TRIALS =
  'CI must run on pushes to `coppice/batch/**`: in a workflow, `on: { push: { branches: ["coppice/batch/**"] } }`.';
export const ciNotRun = (checks: AbsentResult[], reported: string[]) =>
  `CI gave no result for the combined commit, so it counts as not run. ${explainAbsentResults(checks, reported, RUN_ON_TRIALS)} \`/verify\` tries again.`;

export function formatHunks(files: { path: string; hunks: string }[]): string {
  return paragraphs(
    ...files.slice(0, 5).map(({ path, hunks }) => paragraphs(`${fileList([path])}:`, excerpt(hunks, 1500))),
    files.length > 5 && `And ${formatCount(files.length - 5, "more file")}.`,
  );
}

export const collisionNote = (other: string, files: string[]) =>
  `Another agent, at work on #${parseInt(other)}, is changing the same lines of: ${files.slice(0, 20).join(", ")}. Go on with your task, and keep your changes there as small as it allows.`;
