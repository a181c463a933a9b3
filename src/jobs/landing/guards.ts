import { mayChangeWorkflows } from "../../github/pulls/merges.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { STOP_REASONS } from "../../threads/wording/repository/landing-reasons.ts";
import { fetchCommits } from "../batches/combining.ts";
import { NeedsHumanError } from "../job.ts";
import { isInHistory } from "../work/commits.ts";
import { isWorkflowPath } from "../work/own-changes.ts";
import type { LandingAttempt, LandingEntry, LandingPull } from "./landing-attempt.ts";

/** GitHub calls a PR merged whichever branch took it, so only git can say that it has landed. */
export async function requireOnBase(attempt: LandingAttempt, entry: LandingEntry, mergeCommit: string) {
  const { repo, landing } = attempt;
  const tip = await repo.fetchTip(landing.base);
  if (tip && (await isInHistory(repo.mirror, mergeCommit, tip))) return;
  const { number, base } = await fetchPull(repo.repository, entry.number);
  if (base !== landing.base)
    throw new NeedsHumanError(STOP_REASONS.mergedElsewhere(number, base, landing.base));
  await attempt.allowForLag(entry);
  throw new NeedsHumanError(STOP_REASONS.notOnBase(number, base));
}

/** Stops the landing at a PR that Coppice can never bring to the base. */
export async function requireLandable(attempt: LandingAttempt, pull: LandingPull) {
  const { number, entry, mergeCommit, base } = pull;
  if (!mergeCommit && pull.inNativeStack) throw new NeedsHumanError(STOP_REASONS.nativeStack(number));
  if (mergeCommit && base !== attempt.landing.base) await requireOnBase(attempt, entry, mergeCommit);
}

/**
 * Without `workflows: write`, GitHub may refuse to merge a change to a workflow. That must not leave half a set on the
 * base. The first PR is simply tried, since its refusal comes before any merge.
 */
export async function requireWorkflowsPermission({ repo, landing }: LandingAttempt, entries: LandingEntry[]) {
  for (const [index, { number, head }] of entries.entries()) {
    const before = entries[index - 1];
    if (!before) continue;
    await fetchCommits(repo, landing.tip, [before, { number, head }]);
    // A stacked PR is not to blame for what its parent changes.
    const isStacked = await repo.mirror.isAncestor(before.head, head);
    const from = isStacked ? before.head : await repo.mirror.mergeBase(landing.tip, head);
    const changes = await repo.mirror.changes(from ?? landing.tip, head);
    if (!changes.some(({ path }) => isWorkflowPath(path))) continue;
    if (await mayChangeWorkflows(repo.repository)) return;
    throw new NeedsHumanError(STOP_REASONS.workflows(number));
  }
}
