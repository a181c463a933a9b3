import type { Thread } from "../model/documents.ts";
import type { Observation } from "../model/inputs.ts";
import { hasOpenIssue, isSettled } from "../model/state.ts";
import { issueGone } from "../wording/base-changes.ts";
import type { IssueDraft } from "./draft.ts";
import { releaseIfAnswered, resume, settle, settleAsMerged, startPublishing } from "./transitions.ts";

/** Webhooks come late, twice and out of order, so threads follow GitHub's present state. This never resumes one. */
export function applyObservation(draft: IssueDraft, { pulls, ...seen }: Observation): void {
  const { issue } = draft;
  const labels = seen.gone ? issue.seen.labels : seen.labels.map((name) => name.toLowerCase());
  if (seen.at >= issue.seen.at) issue.seen = { ...seen, labels };
  for (const thread of issue.threads) {
    const pull = pulls.find(({ number }) => number === thread.pull?.number);
    if (pull) applyPullObservation(draft, thread, pull, seen.at);
  }
  for (const thread of issue.threads) {
    if (isSettled(thread)) continue;
    if (!hasOpenIssue(issue, thread)) settle(draft, thread, "issue-closed");
    else if (thread.label && !issue.seen.labels.includes(thread.label)) settle(draft, thread, "unlabelled");
    else if (issue.seen.gone)
      draft.sayOnce(`gone ${thread.id}`, issueGone(issue.key.number), draft.replyTarget(thread));
  }
}

function applyPullObservation(draft: IssueDraft, thread: Thread, seen: Observation["pulls"][0], at: number) {
  const known = thread.pull;
  if (!known || known.state === "merged" || (at < known.at && seen.state !== "merged")) return;
  thread.pull = { ...known, state: seen.state, head: seen.head, base: seen.base, at };
  if (!thread.stack.needsRetarget && seen.base !== known.base) thread.base.branch = seen.base;

  if (seen.state === "merged") {
    settleAsMerged(draft, thread);
  } else if (seen.state === "closed") {
    if (known.state === "open" && !isSettled(thread)) settle(draft, thread, "pull-closed");
  } else if (![known.head, thread.pushed, thread.work?.head].includes(seen.head)) {
    startPublishing(draft, thread);
    releaseIfAnswered(thread);
  }
}

/** A writer reopened the issue, or one of its PRs. */
export function onReopened(draft: IssueDraft, by: string, pull: number | undefined): void {
  const { seen, threads } = draft.issue;
  for (const thread of threads) {
    if (thread.hold?.state !== "settled" || !hasOpenIssue(draft.issue, thread)) continue;
    const labelled = !thread.label || seen.labels.includes(thread.label);
    if (pull === undefined) {
      if (thread.hold.why === "issue-closed" && labelled) resume(draft, thread, by);
    } else if (thread.pull?.number === pull && thread.pull.state === "open") {
      if (!labelled) thread.label = undefined;
      resume(draft, thread, by);
    }
  }
}
