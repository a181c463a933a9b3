import { failsOnBase, getVerdictKind, isGreen, weakensChecks } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { canRepair } from "../issue/repairs.ts";
import type { Issue, Thread } from "../model/documents.ts";
import type { OpenPull } from "../model/open-pulls.ts";
import { getSettleReason } from "../model/state.ts";
import { EXCLUSION_REASONS } from "../wording/repository/batch.ts";
import type { Member } from "./searches.ts";
import { getStack, selectParents } from "./stacks.ts";

/** An open PR, with what Coppice has stored about it. */
export interface TrackedPull extends OpenPull {
  issue?: Issue;
  thread?: Thread;
}

type Head = Pick<TrackedPull, "head" | "issue" | "thread">;

export const getBatchStatus = ({ thread, issue, head }: TrackedPull) => {
  const { batchStatus } = thread ?? issue ?? {};
  return batchStatus?.head === head ? batchStatus : undefined;
};

/** Whether a search has given its current head a verdict. */
export const hasBatchVerdict = (pull: TrackedPull) => (getBatchStatus(pull)?.kind ?? "outside") !== "outside";

/** The verdict of the PR's own checks, if it is for the current head. */
const getOwnVerdict = ({ thread, head }: Head) =>
  thread?.checks.verdict?.commit === head ? thread.checks.verdict : undefined;

/** The same, or the verdict that `/verify` gave a person's PR. */
const getAnyVerdict = (pull: Head) =>
  pull.thread
    ? getOwnVerdict(pull)
    : pull.issue?.verdict?.commit === pull.head
      ? pull.issue.verdict
      : undefined;

/** Its head drops tests or changes the checks, and no writer has accepted that. */
export function needsAcceptance(pull: Head): boolean {
  const verdict = getAnyVerdict(pull);
  return verdict !== undefined && weakensChecks(verdict) && verdict.acceptedBy === undefined;
}

/** It has no verdict, because the checks fail on its base. */
export function waitsForBase(pull: TrackedPull): boolean {
  const verdict = getAnyVerdict(pull);
  if (pull.thread?.hold) return false;
  return (verdict !== undefined && failsOnBase(verdict)) || getBatchStatus(pull)?.kind === "base-fails";
}

/** Whether a thread is stacked or is based on another PR's branch, or a PR waits for its base to pass. */
export function dependsOnBases(pulls: TrackedPull[]): boolean {
  const branches = new Set(pulls.map(({ branch }) => branch));
  const isStacked = ({ thread, base }: TrackedPull) =>
    thread && (thread.stack.parent !== undefined || branches.has(base));
  return pulls.some((pull) => isStacked(pull) || waitsForBase(pull));
}

/** A writer's request to add the PR to the batch. A request by label lasts while the PR has the label. */
function getBatchRequest({ issue, number, labels }: TrackedPull, { together }: RepositoryConfig) {
  const entry = issue?.addedToBatch?.find(({ pull }) => pull === number);
  return entry?.byLabel && !labels.includes(together.label.toLowerCase()) ? undefined : entry;
}

/** The PR below this one in its stack that a writer has yet to accept. As a base, it would set the checks for this one. */
export const findUnacceptedParent = (pull: TrackedPull, all: TrackedPull[]) =>
  getStack(all, pull).find((other) => other !== pull && !other.thread?.init && needsAcceptance(other));

/** Why the PR is not in its batch, or undefined if it is. */
export function explainExclusion(pull: TrackedPull, all: TrackedPull[], config: RepositoryConfig) {
  const request = getBatchRequest(pull, config);
  const { thread, branch, head } = pull;
  if (!thread && !request) return EXCLUSION_REASONS.person(config.together.label);
  if (thread?.init) return EXCLUSION_REASONS.ownChecks;
  if (needsAcceptance(pull)) return EXCLUSION_REASONS.weakened;
  const parent = findUnacceptedParent(pull, all);
  if (parent) return EXCLUSION_REASONS.unacceptedParent(parent.number);
  if (!thread) {
    // A copy made by `/fork` or `/stack` contains this PR's commits, and takes its place.
    const copy = all.find(
      (other) =>
        other.issue?.key.number === pull.number && other.thread && !other.draft && other.base !== branch,
    );
    if (copy) return EXCLUSION_REASONS.copied(copy.number);
    if (branch !== undefined) return undefined;
    if (request?.commit !== head) return EXCLUSION_REASONS.moved;
    return config.verify === "ci" && !config.together.outsiders ? EXCLUSION_REASONS.ci : undefined;
  }
  if (pull.draft && !request) return EXCLUSION_REASONS.draft;

  const alternatives = all.filter(
    (other) =>
      other.thread?.family === thread.family &&
      !needsAcceptance(other) &&
      (!other.draft || getBatchRequest(other, config)),
  );
  const rank = (other: TrackedPull) => {
    if (other.thread && getSettleReason(other.thread) === "not-picked") return -1;
    const verdict = getOwnVerdict(other);
    return getBatchRequest(other, config)?.at ?? Number(verdict !== undefined && isGreen(verdict));
  };
  const getId = (other: TrackedPull) => other.thread?.id ?? "";
  const [chosen = pull] = alternatives.toSorted(
    (one, other) => rank(other) - rank(one) || getId(one).localeCompare(getId(other)),
  );
  return chosen === pull ? undefined : EXCLUSION_REASONS.alternative(chosen.number);
}

/** For each PR, the only ones that `explainExclusion` needs: parents of stacks, its alternatives and its copies. */
function indexRelated(pulls: TrackedPull[]): (pull: TrackedPull) => TrackedPull[] {
  const parents = selectParents(pulls);
  const byOrigin = new Map<string | number | undefined, TrackedPull[]>();
  for (const pull of pulls)
    for (const origin of pull.thread ? [pull.thread.family, pull.issue?.key.number] : [])
      byOrigin.set(origin, [...(byOrigin.get(origin) ?? []), pull]);
  return ({ thread, number }) => [...parents, ...(byOrigin.get(thread ? thread.family : number) ?? [])];
}

/** The PRs of each batch, by base branch. A stacked PR has the base of the lowest PR in its stack. */
export function groupIntoBatches(pulls: TrackedPull[], config: RepositoryConfig): Map<string, TrackedPull[]> {
  const getRelated = indexRelated(pulls);
  const members = pulls.filter((pull) => explainExclusion(pull, getRelated(pull), config) === undefined);
  const parents = selectParents(members);
  const batches = new Map<string, TrackedPull[]>();
  for (const member of members) {
    const [{ base }] = getStack(parents, member);
    const batch = batches.get(base) ?? [];
    batch.push(member);
    batches.set(base, batch);
  }
  return batches;
}

/** With `config`, it also says which PRs no automatic repair can change. */
export function toMembers(pulls: TrackedPull[], config?: RepositoryConfig): Member[] {
  return pulls.map((pull) => {
    const verdict = getOwnVerdict(pull);
    const logs = verdict?.steps.filter(({ result }) => result === "failed").map(({ log }) => log);
    const fails = verdict && getVerdictKind(verdict) === "fails" ? logs?.join("\n").slice(-6000) : undefined;
    const on = pulls.find(({ branch }) => branch === pull.base)?.number;
    const stays = (config && !(pull.thread && canRepair(pull.thread, config))) || undefined;
    return { number: pull.number, head: pull.head, on, fails, stays };
  });
}

/** When a writer last added one of the PRs to the batch, or pressed "Re-run" on its check. */
export function getLastRequestTime(pulls: TrackedPull[], config: RepositoryConfig): number {
  const times = pulls.flatMap((pull) => [getBatchRequest(pull, config)?.at, pull.issue?.rerunRequestedAt]);
  return Math.max(0, ...times.map((time) => time ?? 0));
}
