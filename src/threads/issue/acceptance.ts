import { getVerdictKind, type Verdict, weakensChecks } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { releaseIfAnswered, startPublishing } from "./transitions.ts";

/** The writer who has accepted a PR's commit, or one that it follows from by Coppice's own clean merges. */
export function getAcceptor(issue: Issue | undefined, pull: number | undefined, commit: string) {
  const entry = issue?.accepted?.find((one) => one.pull === pull);
  if (!entry) return undefined;
  const { from = [], to } = getThreadByPull(issue, entry.pull)?.stack.cleanMerges ?? {};
  const follows =
    from.includes(entry.commit) && [...from, to].slice(from.indexOf(entry.commit)).includes(commit);
  return entry.commit === commit || follows ? entry.by : undefined;
}

export const withAcceptor = (issue: Issue, pull: number | undefined, verdict: Verdict): Verdict => ({
  ...verdict,
  acceptedBy: getAcceptor(issue, pull, verdict.commit),
});

/** Records that a writer accepts what a commit drops or changes in the checks. False if nothing waited for that. */
export function accept(draft: IssueDraft, entry: { pull: number; commit: string; by: string }): boolean {
  const { issue, now } = draft;
  const { pull, commit } = entry;
  const thread = getThreadByPull(issue, pull);
  // A late approval of an older commit must not replace that of the head.
  if (thread && commit !== thread.pushed && commit !== thread.pull?.head) return false;
  issue.accepted = [...(issue.accepted ?? []).filter((one) => one.pull !== pull), entry];

  const holder = thread ?? issue;
  const isLeftOut = holder.batchStatus?.kind === "weakened" && holder.batchStatus.head === commit;
  if (isLeftOut) {
    holder.batchStatus = undefined;
    issue.rerunRequestedAt = now;
  }
  const checks = thread?.checks ?? issue;
  if (checks.verdict?.commit !== commit || getVerdictKind(checks.verdict) !== "weakened") return isLeftOut;
  checks.verdict = withAcceptor(issue, pull, checks.verdict);
  if (thread) {
    thread.queue = thread.queue.filter(({ origin }) => origin !== "weakened");
    releaseIfAnswered(thread);
    startPublishing(draft, thread);
  } else {
    draft.addEffect({ type: "show-evidence", id: draft.nextId() });
  }
  return true;
}

/** A review that asks for changes takes an acceptance back. */
export function withdrawAcceptance(draft: IssueDraft, thread: Thread): void {
  const { issue } = draft;
  const { verdict } = thread.checks;
  issue.accepted &&= issue.accepted.filter(({ pull }) => pull !== thread.pull?.number);
  if (verdict?.acceptedBy === undefined) return;
  verdict.acceptedBy = undefined;
  if (weakensChecks(verdict) && !isSettled(thread)) startPublishing(draft, thread);
}
