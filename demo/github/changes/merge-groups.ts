import { getTip, ZERO_SHA } from "../git/refs.ts";
import { readCommit } from "../git/commits.ts";
import type { Pull, Repo } from "../state/state.ts";
import { getTargetBranch, type MergeGroup, type QueueEntry } from "../state/merges.ts";
import { findQueueRule } from "../rules/protection.ts";
import { pushedCommitView } from "../views/repos.ts";
import { emitWebhook } from "../webhooks/emit.ts";
import { unlessRefused, writeMerge } from "./merge-commits.ts";
import { moveRef } from "./refs.ts";

type Group = MergeGroup<Pull>;

export const findGroup = (repo: Repo, entry: QueueEntry<Pull>) =>
  repo.mergeGroups.find((group) => group.entry === entry);

function emitGroupEvent(repo: Repo, group: Group, details: { action: string; reason?: string }) {
  const { id, tree_id, message, timestamp, author, committer } = pushedCommitView(
    repo,
    readCommit(repo, group.head),
  );
  const merge_group = {
    head_sha: group.head,
    head_ref: `refs/heads/${group.branch}`,
    base_sha: group.parent,
    base_ref: `refs/heads/${group.base}`,
    head_commit: { id, tree_id, message, timestamp, author, committer },
  };
  emitWebhook(repo, group.entry.by, "merge_group", { ...details, merge_group });
}

function destroy(repo: Repo, group: Group, reason: "merged" | "dequeued" | "invalidated") {
  repo.mergeGroups = repo.mergeGroups.filter((other) => other !== group);
  moveRef(repo, group.entry.by, `refs/heads/${group.branch}`, ZERO_SHA);
  emitGroupEvent(repo, group, { action: "destroyed", reason });
}

/** Undefined if the pull request conflicts with `parent`. */
function build(repo: Repo, entry: QueueEntry<Pull>, base: string, parent: string) {
  const { pull, by } = entry;
  const merge_method = findQueueRule(repo, base)?.method;
  const head = merge_method && unlessRefused(() => writeMerge(repo, by, pull, { merge_method }, parent));
  if (!head) return undefined;
  const group = {
    entry,
    base,
    parent,
    head,
    branch: `gh-readonly-queue/${base}/pr-${pull.number}-${parent}`,
  };
  repo.mergeGroups.push(group);
  moveRef(repo, by, `refs/heads/${group.branch}`, head);
  emitGroupEvent(repo, group, { action: "checks_requested" });
  return group;
}

/** Gives each entry a group on top of the group before it, and destroys all other groups. */
export function updateGroups(repo: Repo) {
  for (const group of repo.mergeGroups.filter(({ entry }) => !repo.queue.includes(entry)))
    destroy(repo, group, group.entry.pull.merged ? "merged" : "dequeued");
  const tips = new Map<string, string>();
  for (const entry of repo.queue) {
    const base = getTargetBranch(repo, entry.pull);
    const parent = tips.get(base) ?? getTip(repo, base) ?? ZERO_SHA;
    const old = findGroup(repo, entry);
    if (old && old.parent !== parent) destroy(repo, old, "invalidated");
    const group = findGroup(repo, entry) ?? build(repo, entry, base, parent);
    if (group) tips.set(base, group.head);
  }
}
