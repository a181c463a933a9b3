import type { BatchStatus } from "../../model/batch-status.ts";
import type { Turn } from "../../repository/repair-plan.ts";
import { pullList } from "./batch.ts";

/** A PR's turn in the plan of repairs, and the merge that would repair it. */
export interface RepairStep {
  turn: Turn;
  repair?: BatchStatus["repair"];
}

function explainTurn(turn: Turn, kind: BatchStatus["kind"]): string {
  if (turn.kind === "waits") {
    const others = pullList(turn.pulls);
    return turn.until === "repaired"
      ? `Its repair waits until ${others} has been repaired or has landed, so that one repair is enough.`
      : `It will be fixed after ${others} has landed, because it must fit with changes from several branches.`;
  }
  const command = turn.onto === undefined ? "/sync" : `/stack #${turn.onto}`;
  if (kind === "conflicts")
    return `\`${command}\` has an agent resolve the conflict. On a PR that Coppice opened, \`/resolve ours|theirs|both [path]\` does it with no agent.`;
  return turn.onto === undefined ? "" : `\`${command}\` puts it on top, and has the agent fix it.`;
}

/** Adds to a verdict how it is repaired, or what that waits for. */
export function withRepair(status: BatchStatus, step: RepairStep | undefined): BatchStatus {
  if (!step || (status.kind !== "conflicts" && status.kind !== "fails")) return status;
  const { turn, repair } = step;
  const place = turn.kind === "waits" ? `until ${turn.until} ${turn.pulls.join()}` : `onto ${turn.onto}`;
  return {
    ...status,
    repair,
    text: `${status.text} ${explainTurn(turn, status.kind)}`.trimEnd(),
    fingerprint: `${status.fingerprint} ${place}`,
  };
}
