import type { Trial } from "./contract.ts";
import { covers, holds, isSameSet } from "./findings.ts";

/** A trial that the search would like to run. */
export type Wanted = Pick<Trial, "names" | "only" | "without" | "ahead">;

/** Sets that each have one branch more than the one before, of which the first to fail is sought. */
export interface Splits {
  count: number;
  at(index: number): Wanted;
}

/** What one question needs next. */
export interface Need {
  /** Each of these, the most useful first. */
  all: Wanted[];
  /** As many of these as there are slots for. */
  splits?: Splits;
  /** About how many runs in a row must follow these. The question that would end last gets the next slot. */
  after?: number;
  /** A set that has failed once. Larger sets that are running may end, since a pass would show a flake. */
  doubted?: string[];
}

const answers = (trial: Wanted, { names, only }: Wanted) =>
  isSameSet(trial.names, names) && covers(trial.only, only);

function isSplit(trial: Wanted, splits: Splits | undefined): boolean {
  if (!splits?.count) return false;
  const index = trial.names.length - splits.at(0).names.length;
  return index >= 0 && index < splits.count && answers(trial, splits.at(index));
}

export function prepend(first: Wanted[], need: Need | undefined): Need {
  const all = [...first, ...(need?.all ?? [])];
  const isFirst = (one: Wanted) => all.find(({ names }) => isSameSet(names, one.names)) === one;
  return { ...need, all: all.filter(isFirst) };
}

const isNeeded = (trial: Wanted, { all, splits }: Need) =>
  all.some((one) => answers(trial, one)) || isSplit(trial, splits);

export const matters = (trial: Wanted, needs: Need[]) =>
  needs.some((need) => isNeeded(trial, need) || (need.doubted && holds(trial.names, need.doubted)));

const spread = (splits: Splits, count: number) =>
  Array.from({ length: count }, (_, index) =>
    splits.at(Math.floor(((splits.count + 1) * (index + 1)) / (count + 1)) - 1),
  );

/**
 * Shares out the slots. A question that has splits running gets no more, since their outcomes say where to split. One
 * that has none gets its share even if it must wait for it, since runs that began together end moments apart.
 */
export function chooseTrials(needs: Need[], running: Wanted[], jobs: number): Wanted[] {
  const shares = needs.map((need) => {
    const own = running.filter((trial) => isNeeded(trial, need));
    const all = need.all.filter(({ names }) => !running.some((trial) => isSameSet(trial.names, names)));
    const isWaiting = own.some((trial) => isSplit(trial, need.splits));
    const size = need.splits?.count ?? 0;
    const most = need.all.length + size;
    const work = need.all.length + Math.log2(size + 1);
    return {
      all,
      splits: isWaiting ? undefined : need.splits,
      taken: own.length,
      most,
      work,
      after: need.after ?? 0,
      slots: 0,
    };
  });
  const getEnd = ({ after, work, slots }: (typeof shares)[number]) => after + work / (slots + 0.5);
  for (let count = 0; count < jobs; count++) {
    const [best] = shares
      .filter(({ slots, most }) => slots < most)
      .toSorted((one, other) => getEnd(other) - getEnd(one));
    if (best) best.slots++;
  }
  return shares.flatMap(({ all, splits, taken, slots }) => [
    ...all.slice(0, Math.max(slots - taken, 0)),
    ...(splits ? spread(splits, Math.max(slots - taken - all.length, 0)) : []),
  ]);
}
