import type { Thread } from "../model/documents.ts";
import type { Observation } from "../model/inputs.ts";
import { hasOpenIssue, isSettled } from "../model/state.ts";
import { issueGone } from "../wording/base-changes.ts";
import type { IssueDraft } from "./draft.ts";
import { releaseIfAnswered, resume, settle, settleAsMerged, startPublishing } from "./transitions.ts";

/** Webhooks come late, twice and out of order, so threads follow GitHub's present state. This never resumes one. */
export function applyObservation(draft: IssueDraft, { pulls, ...observed }: Observation): void {
  const { issue } = draft;
  const labels = observed.gone ? issue.observed.labels : observed.labels.map((name) => name.toLowerCase());
  if (observed.at >= issue.observed.at) issue.observed = { ...observed, labels };
  for (const thread of issue.threads) {
    const pull = pulls.find(({ number }) => number === thread.pull?.number);
    if (pull) applyPullObservation(draft, thread, pull, observed.at);
  }
  for (const thread of issue.threads) {
    if (isSettled(thread)) continue;
    if (!hasOpenIssue(issue, thread)) settle(draft, thread, "issue-closed");
    else if (thread.label && !issue.observed.labels.includes(thread.label))
      settle(draft, thread, "unlabelled");
    else if (issue.observed.gone)
      draft.sayOnce(`gone ${thread.id}`, issueGone(issue.key.number), draft.replyTarget(thread));
  }
}

function applyPullObservation(
  draft: IssueDraft,
  thread: Thread,
  observed: Observation["pulls"][0],
  at: number,
) {
  const known = thread.pull;
  if (!known || known.state === "merged" || (at < known.at && observed.state !== "merged")) return;
  thread.pull = { ...known, ...observed, at };
  if (!thread.stack.needsRetarget && observed.base !== known.base) thread.base.branch = observed.base;

  if (observed.state === "merged") {
    settleAsMerged(draft, thread);
  } else if (observed.state === "closed") {
    if (known.state === "open" && !isSettled(thread)) settle(draft, thread, "pull-closed");
  } else if (
    ![known.head, thread.pushed, thread.work?.head, thread.stack.cleanMerges?.to].includes(observed.head)
  ) {
    startPublishing(draft, thread);
    releaseIfAnswered(thread);
  }
}

/** A writer reopened the issue, or one of its PRs. */
export function onReopened(draft: IssueDraft, by: string, pull: number | undefined): void {
  const { observed, threads } = draft.issue;
  for (const thread of threads) {
    if (thread.hold?.state !== "settled" || !hasOpenIssue(draft.issue, thread)) continue;
    const labelled = !thread.label || observed.labels.includes(thread.label);
    if (pull === undefined) {
      if (thread.hold.why === "issue-closed" && labelled) resume(draft, thread, by);
    } else if (thread.pull?.number === pull && thread.pull.state === "open") {
      if (!labelled) thread.label = undefined;
      resume(draft, thread, by);
    }
  }
}
