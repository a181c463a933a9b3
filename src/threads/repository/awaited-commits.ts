import { getLandingPulls, type Landing, type Landings } from "./landings.ts";
import { getLandingOwner, type StoredTrial } from "./searches.ts";

type Waiting = Pick<Landings, "landings"> & { trials: StoredTrial[] };

const getCommits = (trials: StoredTrial[]) => trials.flatMap(({ commit }) => commit ?? []);

/** The base counts too: a check that fails on a PR is compared with the same check there. */
export const getLandingCommits = ({ trials }: Waiting, landing: Landing): string[] => [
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
