import { getVerdictKind, type Verdict, weakensChecks } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { releaseIfAnswered, startPublishing } from "./transitions.ts";

const MAX_ACCEPTED = 50;

/** The writer who has accepted a PR's commit, or one that it follows from by Coppice's own clean merges. */
export function getAcceptor(issue: Issue | undefined, pull: number | undefined, commit: string) {
  const { from = [], to } =
    (pull === undefined ? undefined : getThreadByPull(issue, pull))?.stack.cleanMerges ?? {};
  const chain = [...from, to];
  const commits = [commit, ...chain.slice(0, Math.max(0, chain.indexOf(commit)))];
  return issue?.accepted?.findLast((entry) => entry.pull === pull && commits.includes(entry.commit))?.by;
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
  const others = (issue.accepted ?? []).filter((one) => one.pull !== pull || one.commit !== commit);
  issue.accepted = [...others, entry].slice(-MAX_ACCEPTED);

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
