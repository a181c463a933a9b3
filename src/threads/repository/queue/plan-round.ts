// What the search of a round means for its PRs, and how they can be merged.

import type { RepositoryConfig } from "../../../config/schema/repository.ts";
import type { Settlement } from "../../../text/settled.ts";
import { containsPurgedCommit } from "../../wording/base-changes.ts";
import { STOP_REASONS, WAIT_REASONS } from "../../wording/repository/landing-reasons.ts";
import { RULE_STOPS } from "../../wording/repository/landing-rules.ts";
import type { Findings } from "../batches/statuses.ts";
import type { EntryChange } from "./changes.ts";
import type { Entry, Queue, State, Wait } from "./documents.ts";
import { leave } from "./judge-pull.ts";
import { type BaseRules, chooseMethod } from "./judge-readiness.ts";

/** An outage ends with no commit, so a base that fails is tried again, less often the longer that lasts. */
const MIN_BASE_RETRY_MS = 10 * 60_000;

/** In a search, a PR's name is its number. */
type Found = Pick<Findings, "proof" | "purged" | "notRun">;

export const toChange = ({ number, joinedAt }: Entry, change: Partial<Entry>): EntryChange => ({
  ...change,
  number,
  joinedAt,
});

/** Makes a PR wait, with no look at it until then or until there is news. */
export const putAside = (entry: Entry, wait: Wait, now: number): EntryChange =>
  toChange(entry, { state: { is: "waiting", since: now, waits: [wait] }, lookedAt: now });

function findFault({ base }: Queue, { number }: Entry, { proof, purged }: Found): State | undefined {
  const name = String(number);
  const commit = purged.get(number);
  if (commit) return leave(containsPurgedCommit(number, base, commit));
  const failure = proof.failing.find(({ leftOut }) => leftOut === name);
  const others = failure?.names.map(Number).filter((other) => other !== number) ?? [];
  if (failure?.weakened) return leave(STOP_REASONS.weakened(number, others, failure.log));
  if (failure) return leave(STOP_REASONS.fails(number, others, base, failure.log));
  const by = proof.held.find((one) => one.name === name && one.why === "conflict")?.by;
  if (by === undefined) return undefined;
  const pair = proof.conflicts.find(({ between }) => between.includes(by) && between.includes(name));
  return leave(STOP_REASONS.conflict(number, Number(by) || base, pair?.files ?? []));
}

/** The PRs that must step aside. The others get a new round, so none are returned only if all have passed together. */
export function judgeSearch(queue: Queue, entries: Entry[], found: Found, now: number): EntryChange[] {
  const { proof, notRun } = found;
  const faults = entries.flatMap((entry) => {
    const state = findFault(queue, entry, found);
    return state ? toChange(entry, { state }) : [];
  });
  if (faults.length > 0) return faults;
  const text = WAIT_REASONS.base(queue.base);
  return entries
    .filter(({ number }) => !proof.passing.includes(String(number)))
    .map((entry) => {
      const until = now + Math.max(MIN_BASE_RETRY_MS, (now - entry.joinedAt) / 2);
      if (proof.baseFails) return putAside(entry, { on: "base", text, until }, now);
      return toChange(entry, { state: leave(notRun ?? STOP_REASONS.outOfRuns(entry.number, proof.runs)) });
    });
}

/** Whether the queue may push a merge of the base to its branch. */
export const mayUpdate = ({ seen }: Entry) => seen?.owner === "thread" && seen.nativeStack === undefined;

interface PlanFacts {
  now: number;
  config: RepositoryConfig;
  rules: BaseRules;
  /** In the order of their merges. */
  steps: { entry: Entry; settled: Settlement[] }[];
  /** The PRs that change a workflow, if the App lacks the permission for that. */
  changeWorkflows: number[];
  signsCommits: boolean;
}

/** Looks at the whole set before its first merge. If any PR must step aside, the others get a new round. */
export function planRound(queue: Queue, facts: PlanFacts): { asOne: boolean; aside: EntryChange[] } {
  const { base, integration } = queue;
  const { now, config, rules, steps } = facts;
  const entries = steps.map(({ entry }) => entry);
  const isOpened = integration?.members.some(({ number }) => number === entries[0]?.number) === true;
  // GitHub's merge queue settles nothing, and would drop the PR.
  const carried = steps.flatMap(({ entry, settled }) =>
    entry.asOne || (settled.length > 0 && (rules.queue || !mayUpdate(entry) || entry.seen?.pushVoidsApproval))
      ? entry
      : [],
  );
  const asOne = isOpened || carried.length > 0;

  function findObstacle(entry: Entry, settled: Settlement[], index: number): string | undefined {
    const { number, seen } = entry;
    const files = settled.map(({ path }) => path);
    if (files.length > 0 && !rules.queue && chooseMethod(config, rules) === "rebase")
      return STOP_REASONS.settledRebase(number, files);
    // GitHub may allow a change of workflows. That is tried only where a refusal comes before any merge.
    if (!asOne && index > 0 && facts.changeWorkflows.includes(number)) return STOP_REASONS.workflows(number);
    if (asOne && seen?.owner === "outsider" && !config.together.outsiders)
      return STOP_REASONS.outsider(number);
    if (carried.includes(entry) && rules.signatures && !facts.signsCommits)
      return RULE_STOPS.unsignedIntegration(number, base);
    const isWithFirst = seen?.nativeStack !== undefined && seen.nativeStack === entries[0]?.seen?.nativeStack;
    const fallsBehind = rules.strict && !rules.queue && !asOne && index > 0 && !isWithFirst;
    return fallsBehind && !mayUpdate(entry) ? RULE_STOPS.wouldFallBehind(number, base) : undefined;
  }
  const aside = steps.flatMap(({ entry, settled }, index) => {
    const why = findObstacle(entry, settled, index);
    return why ? toChange(entry, { state: leave(why) }) : [];
  });
  if (aside.length > 0 || isOpened || !integration?.pull) return { asOne, aside };
  // Two integration PRs would put each other out of date.
  const wait = { on: "base", text: WAIT_REASONS.integration(integration.pull.number) } as const;
  return { asOne, aside: carried.map((entry) => putAside(entry, wait, now)) };
}
