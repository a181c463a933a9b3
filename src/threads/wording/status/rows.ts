// What the status comment and the status in a description have in common.

import { listOtherParents } from "../../issue/summary.ts";
import type { Issue, Thread } from "../../model/documents.ts";
import { getHeadStatus, getState } from "../../model/state.ts";
import { paragraphs, table } from "../format.ts";
import { pullList } from "../repository/batch.ts";

export const HELP = "`/help` lists the commands.";

/** Rows with no value are left out. */
export function formatState(
  thread: Thread,
  reason: string,
  rows: Record<string, string | false | undefined>,
) {
  const filled = Object.entries(rows).flatMap(([label, value]) => (value ? [[label, value]] : []));
  return paragraphs(
    `**Thread \`${thread.id}\`: ${getState(thread)}.** ${reason}`,
    filled.length > 0 && table(["", ""], filled),
  );
}

export const getParentRows = (issue: Issue, thread: Thread) => ({
  "Stacked on": thread.stack.parent !== undefined && `#${thread.stack.parent}`,
  "Also builds on": pullList(listOtherParents(issue, thread)),
});

/** A brief status has only a verdict that this PR must answer. `coppice / together` shows them all. */
export function getShownBatchStatus(thread: Thread, isBrief = false) {
  const status = thread.pull?.state === "open" ? getHeadStatus(thread) : undefined;
  if (!status || status.alone) return undefined;
  return !isBrief || ["fails", "conflicts", "weakened"].includes(status.kind) ? status : undefined;
}
