// Which PRs a request puts in the queue.

import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import { includesHead, type PullHead } from "../../model/batch-status.ts";
import type { EffectOf } from "../../model/effects.ts";
import { getPrerequisites } from "../../plans/tasks.ts";
import { formatLandCommand } from "../../wording/repository/landing.ts";
import { REFUSALS } from "../../wording/repository/landing-reasons.ts";
import { getBatchStatus, type TrackedPull } from "../batch.ts";
import { withNeeds } from "../landings.ts";
import { getStack, selectParents } from "../stacks.ts";
import type { Entry, Landings, Queue } from "./documents.ts";
import { isSameCheck } from "./head-checks.ts";

type Request = EffectOf<"landing-request">;
type Tracked = Pick<TrackedPull, "issue" | "thread">;

/** Whether the PR's head is `commit`, or follows from it by Coppice's own merges that needed no agent. */
export function followsFrom({ head, thread }: Pick<TrackedPull, "head" | "thread">, commit: string): boolean {
  const { from = [], to } = thread?.stack.cleanMerges ?? {};
  return (
    commit === head || (from.includes(commit) && [...from, to].slice(from.indexOf(commit)).includes(head))
  );
}

const getPrerequisitePulls = ({ issue, thread }: Tracked) =>
  (issue && thread ? getPrerequisites(issue, thread, "all") : []).flatMap(({ pull }) => pull ?? []);

export const findClosedPrerequisite = (pull: Tracked) =>
  getPrerequisitePulls(pull).find(({ state }) => state === "closed");

/** A task is stacked on one of its prerequisites, but contains the commits of all. */
const listOpenPrerequisites = (open: TrackedPull[], pull: TrackedPull) =>
  getPrerequisitePulls(pull).flatMap(({ number }) => open.filter((other) => other.number === number));

/** Adds the PRs of each task's prerequisites before it. */
export function withPrerequisites(open: TrackedPull[], pulls: TrackedPull[]): TrackedPull[] {
  const count = (pull: TrackedPull) => listOpenPrerequisites(open, pull).length;
  const withOwn = (pull: TrackedPull) => [
    ...listOpenPrerequisites(open, pull).toSorted((one, other) => count(one) - count(other)),
    pull,
  ];
  return [...new Set(pulls.flatMap(withOwn))];
}

/** The PRs of a batch that `/land all` takes: those that pass at a pinned head, as does all that they are stacked on. */
export function selectPassing(open: TrackedPull[], members: TrackedPull[], heads: PullHead[]): TrackedPull[] {
  const passes = (pull: TrackedPull) => includesHead(heads, pull) && getBatchStatus(pull)?.kind === "passes";
  const parents = selectParents(members);
  const stacks = members.map((member) => withPrerequisites(open, getStack(parents, member)));
  return [...new Set(stacks.filter((stack) => stack.every(passes)).flat())];
}

/** `pulls` are the PRs that were asked for, with all that they need. An approval speaks for its own PR alone. */
export function toEntries(
  request: Request,
  { open, pulls }: { open: TrackedPull[]; pulls: TrackedPull[] },
  config: RepositoryConfig,
  now: number,
): Entry[] {
  const { what, despite, pull: asked } = request;
  const toEntry = (pull: TrackedPull): Entry => {
    const parents = pulls.filter(({ branch }) => branch === pull.base);
    const needs = [...listOpenPrerequisites(open, pull), ...parents].map(({ number }) => number);
    return {
      number: pull.number,
      head: (what === "approval" && asked?.commit) || pull.head,
      base: pull.base,
      title: pull.title,
      joinedAt: now,
      needs: [...new Set(needs)],
      isOnlyNeeded: what === "stack" && pull.number !== asked?.number,
      command: what === "approval" ? undefined : formatLandCommand(request),
      despite,
      asOne: what === "all" && config.land.as === "integration" && pulls.length > 1,
      state: { is: "ready" },
      lookedAt: now,
    };
  };
  return pulls.filter(({ number }) => what !== "approval" || number === asked?.number).map(toEntry);
}

/**
 * Takes each PR unless it changes a file that one taken before it changes too. Returns the PRs that are left, and for
 * each such file the PRs that change it.
 */
export function findOverlapping(queue: Queue, overlaps: { between: string[]; files: string[] }[]) {
  const taken = new Set<number>();
  const left = new Set<number>();
  const byFile = new Map<string, Set<number>>();
  for (const entry of queue.entries) {
    const stack = withNeeds(queue, entry);
    if (stack.some(({ state, number }) => state.is === "left" || left.has(number))) continue;
    const isRival = (other: number) => taken.has(other) && !stack.some(({ number }) => number === other);
    const found = overlaps
      .map(({ between, files }) => ({ files, numbers: between.map(Number) }))
      .filter(({ numbers }) => numbers.includes(entry.number) && numbers.some(isRival));
    (found.length > 0 ? left : taken).add(entry.number);
    for (const { files, numbers } of found)
      for (const file of files) byFile.set(file, new Set([...(byFile.get(file) ?? []), ...numbers]));
  }
  return { left, files: [...byFile].map(([path, numbers]) => ({ path, pulls: [...numbers] })) };
}

/** Whether an approval is of an open PR's present head, or of one from which Coppice's own merges have made that. */
export function isPresentApproval(
  document: Landings | undefined,
  pull: TrackedPull | undefined,
  request: Request,
) {
  const commit = request.pull?.commit;
  if (!pull || !commit) return false;
  const isIntegration = document?.queues.some(
    ({ integration }) => integration?.branch === (pull.branch ?? ""),
  );
  return !isIntegration && followsFrom(pull, commit);
}

/** Why `--despite` cannot be obeyed. `names` are those of the checks on the PRs that were read that far. */
export function explainBadOverride(
  { base, entries }: Queue,
  despite: string[],
  { required, names }: { required: { name: string }[]; names: string[] },
): string | undefined {
  for (const name of despite) {
    if (required.some((check) => isSameCheck(name, check.name))) return REFUSALS.required(name, base);
    if (entries.some(({ seen }) => seen) && !names.some((other) => isSameCheck(name, other)))
      return REFUSALS.noSuchCheck(name, names);
  }
  return undefined;
}
