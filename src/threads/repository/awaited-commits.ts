import type { Effect } from "../model/effects.ts";
import { getLandingOwner, getLandingPulls, type Landing, type Landings } from "./landings.ts";
import type { StoredTrial } from "./searches.ts";

type Waiting = Pick<Landings, "landings"> & { trials: StoredTrial[] };

const getCommits = (trials: StoredTrial[]) => trials.flatMap(({ commit }) => commit ?? []);

/** The base counts too: a check that fails on a PR is compared with the same check there. */
const getLandingCommits = ({ trials }: Waiting, landing: Landing): string[] => [
  ...getLandingPulls(landing).flatMap(({ head, merged }) => (merged ? [] : head)),
  landing.firstTip ?? landing.tip,
  ...getCommits(trials.filter(({ owner }) => owner === getLandingOwner(landing))),
];

/** Every commit on which a landing or a search waits for CI. */
export const getAwaitedCommits = (document: Waiting): string[] => [
  ...new Set([
    ...document.landings.flatMap((landing) => getLandingCommits(document, landing)),
    ...getCommits(document.trials),
  ]),
];

/** The jobs that a result of CI wakes. `pulls` are the threads' PRs at that commit, whose heads a landing may have moved. */
export function planCiWakes(
  document: Waiting,
  { commit, pulls, installation }: { commit: string; pulls: number[]; installation: number },
): Effect[] {
  const { landings, trials } = document;
  const waits = (landing: Landing) =>
    getLandingCommits(document, landing).includes(commit) ||
    landing.pulls.some(({ number }) => pulls.includes(number));
  const effects = landings.filter(waits).map(({ base }): Effect => ({ type: "land", installation, base }));
  const ofSearches = trials.filter(({ owner }) => !landings.map(getLandingOwner).includes(owner));
  return getCommits(ofSearches).includes(commit) ? [...effects, { type: "batches", installation }] : effects;
}
