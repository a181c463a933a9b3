// The status in the description of a thread's PR. Each change costs an edit, so it shows states and no progress. It
// may end up in a commit message, so it is short and repeats nothing of the description.

import { isGreen } from "../../../checks/verdict.ts";
import { disableTriggers } from "../../../text/triggers.ts";
import type { Issue, Thread } from "../../model/documents.ts";
import { getFamily, getNextAction, getState, getUsage } from "../../model/state.ts";
import { getRequiredTags } from "../../model/worker-needs.ts";
import { withCommandForm } from "../comments.ts";
import { paragraphs } from "../format.ts";
import { explainReview } from "../next-step.ts";
import { togetherSection } from "../repository/batch.ts";
import { formatCost } from "../spending.ts";
import { explainState } from "../status.ts";
import { formatEvidenceSection } from "../verdict.ts";
import { formatComparison } from "./alternatives.ts";
import { formatState, getParentRows, getShownBatchStatus, HELP } from "./rows.ts";

const HEADING = "### Status";

export const NO_ROOM_FOR_STATUS = "_This description is too long to hold the status. The issue has it._";

/** It is shorter than a status, so it fits in the place of one. */
export const NO_ROOM_FOR_TEXT =
  "**This description is too long to update, and is about an earlier commit.** Shorten it before the next push.";

/** With these words a merge needs no edit. So they are used only where the rest of the status stays true too. */
const LASTING_ADVICE = "Merging this pull request finishes it. Until then, `/agent <text>` asks for changes.";

export const outlastsMerge = (status: string) =>
  [true, false].some((bare) => status.includes(withCommandForm(LASTING_ADVICE, bare)));

export const REPLACED_STATUS = paragraphs(
  HEADING,
  "A new pull request takes the place of this one. The last comment says why.",
);

function explain({ config, key }: Issue, thread: Thread, isPlain: boolean): string {
  if (getState(thread) === "working" && getNextAction(thread) !== "idle")
    return `New work is being done or checked, and is then pushed here. #${key.number} shows the progress.`;
  if (getNextAction(thread) !== "idle") return explainState(thread, getRequiredTags(config, thread));
  const { verdict } = thread.checks;
  return explainReview(thread, {
    hasHeadline: Boolean(verdict && isGreen(verdict) && formatEvidenceSection(verdict, config)),
    mergeAdvice: isPlain ? LASTING_ADVICE : undefined,
  });
}

export function formatPullStatus(issue: Issue, thread: Thread, { isBrief = false } = {}): string {
  const batchStatus = getShownBatchStatus(thread, isBrief);
  const usage = getState(thread) !== "working" && getUsage(thread);
  const parents = getParentRows(issue, thread);
  const comparison = formatComparison(getFamily(issue, thread));
  const isPlain =
    !comparison && !Object.values(parents).some(Boolean) && (batchStatus?.kind ?? "passes") === "passes";
  const text = paragraphs(
    HEADING,
    formatState(thread, explain(issue, thread, isPlain), {
      ...parents,
      Cost: usage && formatCost(usage),
    }),
    batchStatus && togetherSection(batchStatus),
    comparison,
    HELP,
  );
  return disableTriggers(withCommandForm(text, issue.config["bare-commands"]));
}
