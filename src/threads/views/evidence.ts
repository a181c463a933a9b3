// What is known of a PR's head, in one line. A result for any other commit counts for nothing.

import { describeEvidence } from "../../checks/summary.ts";
import { formatHeadline, getVerdictKind, type Verdict, type VerdictKind } from "../../checks/verdict.ts";
import { formatCount, truncate } from "../../text/words.ts";
import type { CiReading, CiState } from "../model/ci.ts";
import type { Thread } from "../model/documents.ts";
import type { Label } from "./tones.ts";

const MAX_DETAIL_LENGTH = 200;

export interface EvidenceSummary {
  verdict: Label;
  /** The most important thing that the tests show, in plain text. */
  detail?: string;
  /** Absent if the repository's CI has reported nothing on the head. */
  ci?: Label;
}

interface Results {
  verdict?: Verdict;
  ci?: CiReading;
}

const VERDICT_TONES: Record<VerdictKind, Label["tone"]> = {
  proved: "good",
  passes: "good",
  fails: "bad",
  weakened: "warn",
  unverified: "warn",
};

export const CI_LABELS: Record<CiState, Label> = {
  failed: { text: "CI fails", tone: "bad" },
  stopped: { text: "CI gave no result", tone: "warn" },
  running: { text: "CI is running", tone: "busy" },
  missing: { text: "CI lacks a required check", tone: "warn" },
  passed: { text: "CI passes", tone: "good" },
  skipped: { text: "CI was skipped", tone: "calm" },
};

/** The commit that GitHub shows for the thread. Undefined until its first push. */
export const getShownHead = ({ pull, pushed }: Thread) => (pull?.state === "open" ? pull.head : pushed);

/** The CI checks of `head`, the worst first. A document from before CI was stored knows only the failures. */
export function listCiChecks({ verdict, ci }: Results, head: string): CiReading["checks"] {
  if (ci?.commit === head) return ci.checks;
  const failed = verdict?.commit === head ? verdict.failedInCi : undefined;
  return failed?.map((name) => ({ name, state: "failed" })) ?? [];
}

export function getCiProgress(results: Results, head: string) {
  const checks = listCiChecks(results, head);
  return {
    failed: checks.flatMap(({ name, state }) => (state === "failed" ? name : [])),
    isPending: checks.some(({ state }) => state !== "passed" && state !== "skipped"),
  };
}

function describeFirstStatement(verdict: Verdict): string | undefined {
  const [first] = describeEvidence(verdict);
  if (!first) return undefined;
  const [name] = first.names;
  const others = first.names.length - 1 + first.more;
  return name === undefined
    ? first.text
    : `${first.text}: “${name}”${others > 0 ? ` and ${others} more` : ""}`;
}

/** `results` is a thread's `checks`, or the issue of a person's PR. */
export function summarizeEvidence(results: Results, head: string): EvidenceSummary {
  const checks = listCiChecks(results, head);
  const ci = checks[0] && CI_LABELS[checks[0].state];
  if (results.verdict?.commit !== head) return { verdict: { text: "Not checked yet", tone: "calm" }, ci };

  const { failed } = getCiProgress(results, head);
  const verdict = { ...results.verdict, failedInCi: failed.length > 0 ? failed : undefined };
  const tone = VERDICT_TONES[getVerdictKind(verdict)];
  if (tone === "good" && failed.length > 0) {
    const detail = `${formatCount(failed.length, "check")} failed in CI: ${failed.join(", ")}`;
    // The headline already says that CI fails.
    return {
      verdict: { text: formatHeadline(verdict), tone: "bad" },
      detail: truncate(detail, MAX_DETAIL_LENGTH),
    };
  }
  const detail = describeFirstStatement(verdict);
  return {
    verdict: { text: formatHeadline(verdict), tone },
    detail: detail && truncate(detail, MAX_DETAIL_LENGTH),
    ci,
  };
}

/** Undefined if the thread has pushed nothing. */
export function summarizeThreadEvidence(thread: Thread): EvidenceSummary | undefined {
  const head = getShownHead(thread);
  return head === undefined ? undefined : summarizeEvidence(thread.checks, head);
}
