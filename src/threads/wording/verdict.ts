import { formatEvidence, MAX_NAMES } from "../../checks/summary.ts";
import {
  CHECK_OUT,
  failsOnBase,
  lacksProgram,
  listMissingPrograms,
  formatHeadline,
  getCheckConclusion,
  getVerdictKind,
  SKIPPED_IN_CI,
  type Step,
  type Verdict,
  weakensChecks,
} from "../../checks/verdict.ts";
import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { code, escapeInline } from "../../text/markdown/escape.ts";
import { printable } from "../../text/printable.ts";
import { formatCount, shortSha, truncate } from "../../text/words.ts";
import { withCommandForm } from "./comments.ts";
import { formatDuration, paragraphs, shortCode, table } from "./format.ts";
import { formatLog, HOW_TO_ACCEPT } from "./notices.ts";
import { formatOutOfScopeFiles } from "./plans.ts";
import { DETECTED_FAILS, programMissing } from "./toolchains.ts";

export const CHECK_NAME = "coppice / agent";

const HOW_TO_ACCEPT_CONFIG =
  "An agent chose these commands, and they will judge every later change. If they check what they should, someone with write access can `/accept` this commit, or approve it in a review.";

const RESULTS: Record<Step["result"], string> = {
  passed: "passed",
  failed: "**failed**",
  "base-fails": "fails on the base too",
};

/** What the tests show, in a few lines. Empty if nothing was compared. */
export function formatEvidenceSection(verdict: Verdict, config: RepositoryConfig): string {
  const statements = formatEvidence(verdict);
  if (!statements) return "";
  const { acceptedBy, replayed } = verdict;
  const howToAccept = replayed ? HOW_TO_ACCEPT_CONFIG : HOW_TO_ACCEPT;
  const accepted = replayed ? "the new checks" : "that it weakens the checks";
  return paragraphs(
    `**${formatHeadline({ ...verdict, failedInCi: undefined })}** at ${shortSha(verdict.commit)}.`,
    statements,
    getVerdictKind(verdict) === "weakened" && withCommandForm(howToAccept, config["bare-commands"]),
    acceptedBy && weakensChecks(verdict) && `${code(acceptedBy)} has accepted ${accepted}.`,
  );
}

export const formatChecks = (verdict: Verdict, config: RepositoryConfig) =>
  paragraphs(
    verdict.outOfScope && withCommandForm(formatOutOfScopeFiles(verdict.outOfScope), config["bare-commands"]),
    formatSteps(verdict, config),
  );

function formatSteps(verdict: Verdict, config: RepositoryConfig): string {
  const { unverified, stuckInCi, byCi, onTopOf, steps } = verdict;
  const left = formatLeftToCi(verdict);
  if (stuckInCi)
    return `Not verified: CI has given no result. ${stuckInCi} The verdict follows by itself once the checks have run.`;
  if (unverified) return paragraphs(`Not verified. ${whyUnverified(unverified, config)}`, left);
  const rows = steps.map(({ command, result, ending, seconds, tests }) => {
    const detail =
      result === "passed" && ending !== SKIPPED_IN_CI
        ? tests !== undefined && formatCount(tests, "test")
        : ending;
    return [
      shortCode(command),
      RESULTS[result] + (detail ? ` (${detail})` : ""),
      byCi ? "" : formatDuration(seconds * 1000),
    ];
  });
  const unchecked = steps.filter(({ result }) => result === "base-fails");
  const known = [config.setup, config.verify, CHECK_OUT].flat();
  const cause =
    !byCi && unchecked.some(({ command }) => !known.includes(command))
      ? DETECTED_FAILS
      : `What fails on the base (${shortSha(onTopOf ?? verdict.base)}) too is the base's failure, and proves nothing about this change.`;
  const onTop = onTopOf ? `, on top of ${shortSha(onTopOf)}` : "";
  const waits = byCi
    ? " When a new commit of the base passes, Coppice merges it in, so that CI runs again. It leaves an approved PR alone; `/sync` merges now."
    : " It is checked again when the base passes. Coppice tries the base at each new commit, and for 16 hours in case of an outage; **Re-run** tries now.";
  return paragraphs(
    `${byCi ? "Run by CI on" : "Run in a clean checkout of"} ${shortSha(verdict.commit)}${onTop} (tree \`${shortSha(verdict.tree)}\`).`,
    table(["Command", "Result", "Time"], rows.slice(0, 30)),
    ...listMissingPrograms(verdict).map((program) => programMissing(program, config)),
    failsOnBase(verdict) &&
      !steps.some(lacksProgram) &&
      withCommandForm(cause + waits, config["bare-commands"]),
    left,
  );
}

/** For a list that the evidence does not show in full. */
function formatLeftToCi({ leftToCi = [], evidence }: Verdict): string | undefined {
  const rows = leftToCi.slice(0, 30).map(({ step, reason }) => [shortCode(step), escapeInline(reason)]);
  return rows.length > (evidence ? MAX_NAMES : 0) ? table(["Left to CI", "Why"], rows) : undefined;
}

export function formatLogs({ steps }: Verdict, room: number): string {
  const failed = steps.filter(({ result, log }) => result !== "passed" && log.trim()).slice(0, 5);
  return paragraphs(
    ...failed.map(({ command, log }) =>
      paragraphs(`${shortCode(command)}:`, formatLog(log, room / failed.length)),
    ),
  );
}

/** GitHub takes 50 in one request, which is as many failing tests as a verdict keeps. */
function buildAnnotations({ evidence }: Verdict) {
  const annotations = evidence?.failing
    .filter(({ file }) => file)
    .map(({ file, name, line = 1, message }) => ({
      path: file,
      start_line: line,
      end_line: line,
      annotation_level: "failure" as const,
      title: truncate(printable(name), 255),
      message: printable(message ?? "").trim() || "This test fails with the change.",
    }));
  return annotations?.length ? annotations : undefined;
}

export function buildAgentCheck(verdict: Verdict, config: RepositoryConfig) {
  return {
    conclusion: getCheckConclusion(verdict),
    output: {
      title: formatHeadline(verdict),
      summary: paragraphs(
        formatEvidenceSection(verdict, config),
        formatChecks(verdict, config),
        verdict.leftToCi &&
          verdict.evidence &&
          `To have Coppice run a step that is left to CI, list all the checks under \`verify\` in ${formatConfigPath(config)}. \`coppice init\` writes those that it runs now.`,
      ),
      text: formatLogs(verdict, 40_000) || undefined,
      annotations: buildAnnotations(verdict),
    },
  };
}

export function whyUnverified(why: NonNullable<Verdict["unverified"]>, config: RepositoryConfig): string {
  const file = formatConfigPath(config);
  return {
    none: `${file} has \`verify: none\`, so Coppice ran no checks.`,
    ci: `${file} has \`verify: ci\`, so the verdict comes when the checks named under \`checks\` there, or else the base's required checks, have ended.`,
    undetected: `Coppice found no test command. Name one under \`verify\` in ${file}, or comment ${withCommandForm("`/init`", config["bare-commands"])} on an issue to have an agent work it out.`,
  }[why];
}
