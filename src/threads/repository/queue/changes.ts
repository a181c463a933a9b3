// The changes that a queue's job makes to it.

import type { Settlement } from "../../../text/settled.ts";
import type { PullHead } from "../../model/batch-status.ts";
import { getEntry, getHead, hasEnded, hasNews, isReady, listEntries, listRoundEntries } from "../landings.ts";
import type { Entry, Queue, Round } from "./documents.ts";

/** New values for a PR's entry. They are ignored if it has left, or joined anew, since the job read it. */
export type EntryChange = Pick<Entry, "number" | "joinedAt"> & Partial<Entry>;

export interface RoundPass {
  tree: string;
  leftToCi?: string[];
  accepted?: string[];
  asOne: boolean;
  steps: { number: number; tree: string; settled: Settlement[] }[];
}

export type QueueChange =
  /** With `keepsRound`, GitHub's merge queue will test the PRs on the new tip. */
  | { kind: "base-seen"; tip: string; keepsRound?: boolean }
  /** `acted`: the round has changed something on GitHub. */
  | { kind: "entries"; changes: EntryChange[]; acted?: boolean }
  | { kind: "round-started"; pulls: number[] }
  | ({ kind: "round-passed"; id: string } & RoundPass)
  /** The next merge would not give the tree that has passed. */
  | { kind: "round-outdated"; changes: EntryChange[] }
  /** Marks a PR as `merging`, unless its round has ended, or there is news of a PR that seemed ready. */
  | { kind: "sending"; round: string; number: number; since: number }
  /** The base holds `commit`, which has `tree`, and is now at `tip`. */
  | { kind: "merged"; pulls: number[]; commit: string; tree: string; tip: string }
  | { kind: "integration-opened"; pull: PullHead }
  | { kind: "integration-closed" }
  | { kind: "base-checked"; result: NonNullable<Queue["result"]> };

function markChanged(entries: Entry[], now: number) {
  for (const entry of entries) entry.changedAt = now;
}

const waitsOnBase = ({ state }: Entry) =>
  state.is === "waiting" && state.waits.some(({ on }) => on === "base");

function moveTip(queue: Queue, tip: string, now: number) {
  queue.tip = tip;
  markChanged(queue.entries.filter(waitsOnBase), now);
}

function changeEntries(queue: Queue, changes: EntryChange[]) {
  for (const change of changes) {
    const entry = getEntry(queue, change.number);
    if (entry?.joinedAt === change.joinedAt && !hasEnded(entry)) Object.assign(entry, change);
  }
}

function onPassed(queue: Queue, round: Round, { steps, accepted = [], ...pass }: RoundPass, now: number) {
  const { tree, leftToCi, asOne } = pass;
  round.pass = { at: now, tree, leftToCi, asOne };
  round.pulls = steps.flatMap(({ number, tree: predicted, settled }) => {
    const entry = getEntry(queue, number);
    if (!entry) return [];
    entry.wasAccepted = accepted.includes(getHead(entry)) || undefined;
    if (asOne) entry.settled = settled;
    return { number, head: getHead(entry), tree: predicted };
  });
  const members = round.pulls.map(({ number, head }) => ({ number, head }));
  if (asOne) queue.integration ??= { branch: `coppice/landing/${round.id}`, members };
}

function onMerged(queue: Queue, change: Extract<QueueChange, { kind: "merged" }>, now: number) {
  const { pulls, commit, tree, tip } = change;
  const { round, integration, unverified } = queue;
  const isIntegration = pulls.includes(integration?.pull?.number ?? 0);
  const numbers = isIntegration
    ? [...pulls, ...(integration?.members ?? []).map((one) => one.number)]
    : pulls;
  const merged = listEntries(queue).filter(({ number }) => numbers.includes(number));
  const predicted = round?.pulls.findLast(({ number }) => numbers.includes(number))?.tree;
  const isAsPredicted = tree === predicted;
  for (const entry of merged) entry.state = { is: "merged" };
  for (const entry of queue.entries.filter(({ needs }) => needs.some((one) => numbers.includes(one)))) {
    entry.needs = entry.needs.filter((one) => !numbers.includes(one));
    entry.changedAt = now;
  }

  const heads = merged
    .filter((one) => one !== integration?.pull)
    .map(({ number, head }) => ({ number, head }));
  const from = unverified?.from ?? merged[0]?.seen?.tip ?? queue.tip;
  moveTip(queue, isAsPredicted ? commit : tip, now);
  queue.unverified = { from, to: queue.tip, pulls: [...(unverified?.pulls ?? []), ...heads] };
  queue.result = undefined;
  queue.restarts = undefined;
  if (round && isAsPredicted) round.actedAt = now;
  else queue.round = undefined;
  if (isAsPredicted && tree === round?.pass?.tree) {
    queue.unverified = undefined;
    queue.result = { tip: commit, passed: true, log: "", leftToCi: round.pass.leftToCi };
  }
}

export function applyChange(queue: Queue, change: QueueChange, now: number): void {
  const { round, integration } = queue;
  switch (change.kind) {
    case "base-seen":
      // The move may be that very merge.
      if (change.tip === queue.tip || listEntries(queue).some(({ state }) => state.is === "merging")) return;
      moveTip(queue, change.tip, now);
      if (!round || change.keepsRound) return;
      queue.round = undefined;
      queue.restarts = (queue.restarts ?? 0) + 1;
      return;
    case "entries":
      if (round && change.acted) round.actedAt = now;
      return changeEntries(queue, change.changes);
    case "round-started": {
      const entries = change.pulls.flatMap((number) => getEntry(queue, number) ?? []);
      if (round || entries.length < change.pulls.length) return;
      const pulls = entries.map((entry) => ({ number: entry.number, head: getHead(entry) }));
      queue.round = { id: `${change.pulls[0]}-${now}`, firstTip: queue.tip, pulls };
      return;
    }
    case "round-passed":
      return round?.id === change.id ? onPassed(queue, round, change, now) : undefined;
    case "round-outdated":
      if (integration && round?.pass?.asOne) integration.isOutdated = true;
      queue.round = undefined;
      return changeEntries(queue, change.changes);
    case "sending": {
      const entry = getEntry(queue, change.number);
      const ready = [...(entry ? [entry] : []), ...listRoundEntries(queue)].filter(isReady);
      if (entry && isReady(entry) && round?.id === change.round && !ready.some(hasNews))
        entry.state = { is: "merging", since: change.since };
      return;
    }
    case "merged":
      return onMerged(queue, change, now);
    case "integration-opened": {
      if (!integration || integration.pull) return;
      const members = integration.members.flatMap(({ number }) => getEntry(queue, number) ?? []);
      const despite = members.flatMap((member) => member.despite);
      const command = members.find((member) => member.command)?.command ?? "/land all";
      const start = { joinedAt: now, lookedAt: 0, state: { is: "ready" } } as const;
      integration.pull = { ...change.pull, ...start, base: queue.base, needs: [], despite, command };
      if (round) round.actedAt = now;
      return;
    }
    case "integration-closed":
      queue.integration = undefined;
      if (round?.pass?.asOne) queue.round = undefined;
      return markChanged(queue.entries.filter(waitsOnBase), now);
    case "base-checked":
      if (queue.unverified?.to !== change.result.tip) return;
      queue.unverified = undefined;
      queue.result = change.result;
  }
}
