import { getVerdictKind, type Verdict, weakensChecks } from "../../checks/verdict.ts";
import type { Issue, Thread } from "../model/documents.ts";
import { getThreadByPull, isSettled } from "../model/state.ts";
import type { IssueDraft } from "./draft.ts";
import { releaseIfAnswered, startPublishing } from "./transitions.ts";

const MAX_ACCEPTED = 50;

type Acceptance = NonNullable<Issue["accepted"]>[number];

const isSame = (one: Acceptance, other: Acceptance) =>
  one.pull === other.pull &&
  one.commit === other.commit &&
  one.by === other.by &&
  one.byReview === other.byReview;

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
export function accept(draft: IssueDraft, entry: Acceptance): boolean {
  const { issue, now } = draft;
  const { pull, commit } = entry;
  const thread = getThreadByPull(issue, pull);
  const others = (issue.accepted ?? []).filter((one) => !isSame(one, entry));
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

/** Takes acceptances back, and shows the verdict anew if no other one is left for it. */
function withdraw(draft: IssueDraft, pull: number | undefined, isWithdrawn: (entry: Acceptance) => boolean) {
  const { issue } = draft;
  issue.accepted &&= issue.accepted.filter((entry) => !isWithdrawn(entry));
  const thread = pull === undefined ? undefined : getThreadByPull(issue, pull);
  const checks = thread?.checks ?? issue;
  const before = checks.verdict;
  if (before?.acceptedBy === undefined) return;
  checks.verdict = withAcceptor(issue, pull, before);
  if (!weakensChecks(before) || checks.verdict.acceptedBy === before.acceptedBy) return;
  if (!thread) draft.addEffect({ type: "show-evidence", id: draft.nextId() });
  else if (!isSettled(thread)) startPublishing(draft, thread);
}

/** A review that asks for changes takes every acceptance back. */
export function withdrawAcceptance(draft: IssueDraft, thread: Thread): void {
  const number = thread.pull?.number;
  withdraw(draft, number, ({ pull }) => pull === number);
}

/** A dismissed approval accepts nothing. An `/accept`, or another writer's approval, still does. */
export function onApprovalDismissed(draft: IssueDraft, approval: Omit<Acceptance, "byReview">): void {
  const { issue, now } = draft;
  const { pull, commit } = approval;
  const isDismissed = (entry: Acceptance) => isSame(entry, { ...approval, byReview: true });
  if (!issue.accepted?.some(isDismissed)) return;
  withdraw(draft, pull, isDismissed);
  // With no verdict of its own, only its batch can tell whether the PR needed the approval.
  const isUnweighed = !getThreadByPull(issue, pull) && issue.verdict?.commit !== commit;
  if (isUnweighed && issue.batchStatus?.head === commit) issue.rerunRequestedAt = now;
}
