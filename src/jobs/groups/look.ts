import { getVerdictKind } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { fetchMergeGroups } from "../../github/pulls/merge-groups.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import { needsAcceptance } from "../../threads/repository/batch.ts";
import type { MergeGroup } from "../../threads/repository/merge-groups.ts";
import type { VerifyMethod } from "../../threads/repository/searches.ts";
import {
  GROUP_ANSWERS,
  GROUP_REASONS,
  type GroupAnswer,
} from "../../threads/wording/repository/merge-groups.ts";
import { fetchCommits } from "../batches/combining.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { fetchVerifyMethod } from "../batches/trials.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import { type Job, NeedsHumanError } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

/** All that it takes to verify a merge group. */
export interface GroupFacts {
  /** The commit is the base's own. The group's parent may be an earlier group, whose faults would count as the base's. */
  base: { branch: string; commit: string };
  /** The PRs that the group adds to it, in the queue's order. */
  members: PullHead[];
  config: RepositoryConfig;
  method: Exclude<VerifyMethod, { kind: "none" }>;
}

/** No pass of the group outweighs what a PR's own checks have found. */
export async function judgeMembers(job: Job, members: PullHead[]): Promise<GroupAnswer | undefined> {
  for (const member of members) {
    const pull = await readTrackedPull(job, member);
    const verdict = (pull.thread?.checks ?? pull.issue)?.verdict;
    if (verdict?.commit === pull.head && getVerdictKind(verdict) === "fails")
      return GROUP_ANSWERS.ownFailure(pull.number);
    if (needsAcceptance(pull)) return GROUP_ANSWERS.unaccepted(pull.number);
  }
  return undefined;
}

/** Gives the answer if it needs no run, and else the facts for one. Undefined if GitHub does not show the group. */
export async function lookAtGroup(
  job: Job,
  repo: RepoMirror,
  { commit, base: branch }: MergeGroup,
): Promise<{ answer: GroupAnswer } | { facts: GroupFacts } | undefined> {
  const { repository, mirror } = repo;
  // The groups are read before the base, so that an earlier one that merges meanwhile is in one of the two.
  const groups = await fetchMergeGroups(repository);
  if (!groups.some((group) => group.commit === commit) || !(await repo.fetchCommit(commit))) return undefined;
  const settings = await repo.fetchSettings();
  const tip = await repo.fetchBaseTip(branch);
  const shared = tip && (await mirror.mergeBase(tip, commit));
  if (!shared) throw new NeedsHumanError(GROUP_REASONS.noBase(branch));
  if (shared === commit) return undefined;

  const base = { branch, commit: shared };
  const members = [];
  for (const { sha } of await mirror.log(shared, commit)) {
    const group = groups.find((one) => one.commit === sha);
    if (group) members.push({ number: group.number, head: (await fetchPull(repository, group.number)).head });
  }
  const refusal = await judgeMembers(job, members);
  if (refusal) return { answer: refusal };
  await fetchCommits(repo, shared, members);
  const [purged] = await fetchPurged(repo, base, members);
  if (purged) throw new NeedsHumanError(GROUP_REASONS.purged(...purged));

  const method = await fetchVerifyMethod(repository, settings, branch);
  if (method.kind === "none") throw new NeedsHumanError(method.why);
  const facts = { base, members, method, config: settings.config };
  // With that time, the cache gives neither a failure nor a pass that needed an acceptance.
  const known = await openOutcomeCache(job, method, branch, Infinity).get(await mirror.tree(commit));
  return known ? { answer: GROUP_ANSWERS.passes(facts, known, true) } : { facts };
}
