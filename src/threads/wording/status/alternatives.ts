import { formatHeadline } from "../../../checks/verdict.ts";
import { getResultOnOther } from "../../issue/alternatives.ts";
import type { Thread } from "../../model/documents.ts";
import { getState } from "../../model/state.ts";
import { formatAgent, formatDiffSize, formatDuration, paragraphs, table } from "../format.ts";
import { getTimeSoFar, getUsageSoFar, type Progress } from "./progress.ts";
import { formatCost } from "../spending.ts";

/** Stands for the number of a PR that is about to be opened. */
export const UNNUMBERED = 0;

function formatResultsOnOthers(thread: Thread, family: Thread[]): string {
  return family
    .flatMap((other) => {
      const result = getResultOnOther(thread, other);
      return result ? `${result.passed} of ${result.total} of \`${other.id}\`` : [];
    })
    .join(", ");
}

const formatPull = ({ pull }: Thread) =>
  pull ? (pull.number === UNNUMBERED ? "this one" : `#${pull.number}`) : "none yet";

/** Compares a thread with its forks, if it has any. */
export function formatComparison(family: Thread[], progress?: Progress): string | undefined {
  if (family.length < 2 || family[0]?.kind) return undefined;
  const isCompared = family.some((thread) => formatResultsOnOthers(thread, family));
  const ifCompared = (cell: string) => (isCompared ? [cell] : []);
  const rows = family.map((thread) => [
    `\`${thread.id}\``,
    formatPull(thread),
    formatAgent(thread.agent),
    getState(thread),
    thread.checks.verdict ? formatHeadline(thread.checks.verdict) : "not yet run",
    ...ifCompared(formatResultsOnOthers(thread, family)),
    thread.publishing.diff ? formatDiffSize(thread.publishing.diff) : "",
    formatDuration(getTimeSoFar(thread, progress)),
    formatCost(getUsageSoFar(thread, progress)),
  ]);
  const head = ["Thread", "Pull request", "Harness", "State", "Checks"];
  return paragraphs(
    "**Alternatives.** Merge one that passes, or comment `/pick` on one; the others are then closed.",
    table([...head, ...ifCompared("Others' tests passed"), "Diff", "Time", "Cost"], rows),
  );
}
