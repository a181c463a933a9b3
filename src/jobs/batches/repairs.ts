import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { fetchReviewState } from "../../github/pulls/merge-rules.ts";
import { listWritersReviews } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import { findHiddenConflicts } from "../../merge/hidden-conflicts.ts";
import type { Proof } from "../../merge/search/contract.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import { listStack } from "../../threads/repository/batches/statuses.ts";
import { type PlannedPull, planRepairs } from "../../threads/repository/repair-plan.ts";
import type { Member, SearchInput } from "../../threads/repository/searches.ts";
import type { RepairStep } from "../../threads/wording/repository/repairs.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { listChangedPaths } from "../work/commits.ts";
import { BASE, fetchBatch } from "./combining.ts";

/** How far its approvals, or GitHub's merge queue, let Coppice change a PR unasked. */
export async function fetchMobility(
  repository: Repository,
  { number, head }: PullHead,
  { land }: RepositoryConfig,
): Promise<PlannedPull["moves"]> {
  if ((await fetchReviewState(repository, number)).isInMergeQueue) return "never";
  // Reviews are read because `reviewDecision` is empty where no review is required.
  const approvals = await listWritersReviews(repository, number, "APPROVED");
  if (land.auto === "off") return approvals.length > 0 ? "never" : "freely";
  return approvals.some(({ commit }) => commit === head) ? "unless-it-lands" : "freely";
}

/** The failure for which the search left a PR out, with the PRs in it that the PR is not stacked on. */
function findFailure({ failing }: Proof, members: Member[], { number }: Member) {
  const failure = failing.find(({ leftOut }) => leftOut === String(number));
  const own = listStack({ members }, number);
  return failure && { ...failure, others: failure.names.map(Number).filter((one) => !own.includes(one)) };
}

/** The members that lack the base's changes to `files`, or else any of its changes. */
async function listBehind({ mirror }: RepoMirror, base: string, members: Member[], files?: string[]) {
  const behind = [];
  for (const { number, head } of members) {
    const fork = await mirror.mergeBase(head, base);
    const lacked = fork && fork !== base ? await listChangedPaths(mirror, fork, base) : [];
    if (lacked.some((path) => !files?.length || files.includes(path))) behind.push(number);
  }
  return behind;
}

/** For each PR that a search left out, the merge that repairs it and whether its turn has come. */
export async function fetchRepairPlan(
  job: Job,
  repo: RepoMirror,
  { base, members: all }: SearchInput,
  proof: Proof,
  config: RepositoryConfig,
): Promise<Map<number, RepairStep>> {
  const taken = [...proof.passing, ...proof.unverified];
  const out = [...proof.held.map(({ name }) => name), ...proof.failing.map(({ leftOut }) => leftOut)];
  if (out.length === 0) return new Map();
  const members = all.filter(({ number }) => [...taken, ...out].includes(String(number)));
  const hidden = await findHiddenConflicts(
    await fetchBatch(job, repo, base.commit, members),
    proof.conflicts,
  );
  const pairs = [
    ...[...proof.conflicts, ...hidden].map(({ between }) => between),
    ...proof.held.flatMap(({ name, why, by }) => (why === "conflict" ? [[by, name]] : [])),
    ...members.flatMap(
      (one) => findFailure(proof, members, one)?.others.map((other) => [other, one.number]) ?? [],
    ),
  ].map((pair) => pair.map(String));

  const pulls: PlannedPull[] = [];
  for (const member of members) {
    const { number, on, stays } = member;
    const name = String(number);
    const others = pairs
      .filter((pair) => pair.includes(name))
      .flatMap((pair) => pair.filter((one) => one !== name));
    const collidesWith = others.filter((other) => other !== BASE).map(Number);
    const failure = findFailure(proof, members, member);
    const isBroken = member.fails !== undefined || failure?.weakened;
    const hitsBase = others.includes(BASE) || failure?.others.length === 0;
    const files = proof.conflicts.find(({ between }) => between[0] === BASE && between[1] === name)?.files;
    const rivals = members.filter((other) => collidesWith.includes(other.number));
    const withBase = hitsBase ? { lackedBy: await listBehind(repo, base.commit, rivals, files) } : undefined;
    const isInvolved = !isBroken && (hitsBase || rivals.length > 0);
    const moves = stays
      ? "never"
      : isInvolved
        ? await fetchMobility(repo.repository, member, config)
        : "freely";
    pulls.push({ number, on, isTaken: taken.includes(name), moves, isBroken, collidesWith, withBase });
  }

  const turns = planRepairs(pulls);
  const steps = new Map<number, RepairStep>();
  for (const [index, member] of members.entries()) {
    const turn = turns.get(member.number);
    if (!turn) continue;
    const { moves, withBase, collidesWith = [] } = pulls[index] ?? {};
    const pull = turn.kind === "waits" ? (withBase ? undefined : collidesWith[0]) : turn.onto;
    const commit = members.find(({ number }) => number === pull)?.head ?? base.commit;
    const repair = {
      pull,
      log: findFailure(proof, members, member)?.log,
      due: turn.kind === "repair" ? commit : undefined,
      approved: (moves === "never" && !member.stays) || undefined,
    };
    steps.set(member.number, { turn, repair });
  }
  return steps;
}
