import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Outcome, Proof, Trial } from "../../merge/search/contract.ts";
import { prove } from "../../merge/prove.ts";
import { cut } from "../../text/cut.ts";
import type { BatchReport } from "../../threads/model/batch-status.ts";
import type { TrackedPull } from "../../threads/repository/batch.ts";
import type { SearchInput } from "../../threads/repository/searches.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import type { RepositoryJob } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { NotRunError } from "../trials/errors.ts";
import { withTrials } from "../trials/runner.ts";
import { fetchBatch, fetchCommits } from "./combining.ts";

const MAX_SHOWN_LOG_LENGTH = 3000;

const refuseToRun = () => Promise.reject(new Error("This search has no runs."));

export interface SearchResult {
  proof: Proof;
  /** Of the tree that passed. */
  outcome?: Outcome;
  /** The steps of CI that did not run on the tree that passed. */
  leftToCi?: string[];
  runs: BatchReport["runs"];
  /** The PRs that were left out, each with the commit that it would bring back to the base. */
  purged: Map<number, string>;
  /** Why nothing could be run. */
  notRun?: string;
  /** Call it after publishing. Until then the cache is unchanged, so a restarted search asks for the trials that are stored. */
  cacheOutcomes(): Promise<void>;
}

interface SearchContext {
  owner: string;
  config: RepositoryConfig;
  pulls: TrackedPull[];
  /** Is given what can be found with no run, before the first run. */
  beforeRuns?: (proof: Proof) => Promise<void>;
}

export async function search(
  job: RepositoryJob,
  repo: RepoMirror,
  input: SearchInput,
  { owner, config, pulls, beforeRuns }: SearchContext,
): Promise<SearchResult> {
  const { base, method, maxRuns, askedAt } = input;
  await fetchCommits(repo, base.commit, input.members);
  const heads = input.members.map((member) => ({
    ...pulls.find(({ number }) => number === member.number),
    ...member,
  }));
  const purged = await fetchPurged(repo, base, heads);
  const members = input.members
    .filter(({ number }) => !purged.has(number))
    .map((member) => (purged.has(member.on ?? 0) ? { ...member, on: undefined } : member));
  const stored = openOutcomeCache(job, method, base.branch, askedAt);
  const found = new Map<string, Outcome>();
  const runs: SearchResult["runs"] = [];
  const request = {
    ...(await fetchBatch(job, repo, base.commit, members)),
    knownFailing: members.flatMap(({ number, fails }) =>
      fails === undefined ? [] : { name: String(number), log: fails },
    ),
    cache: {
      get: async (tree: string) => found.get(tree) ?? stored.get(tree),
      set: async (tree: string, outcome: Outcome) => void found.set(tree, outcome),
    },
  };
  async function cacheOutcomes() {
    for (const [tree, outcome] of found) await stored.set(tree, outcome);
  }
  function onOutcome({ names, repeat, ahead }: Trial, { passed, log }: Outcome) {
    if (!ahead) runs.push({ names, repeat, passed, log: cut(log, MAX_SHOWN_LOG_LENGTH, "end") });
  }
  // Conflicts and cached outcomes need no run.
  const proveWithoutRuns = () => prove({ ...request, check: refuseToRun, maxRuns: 0 });
  async function toResult(proof: Proof, notRun?: string): Promise<SearchResult> {
    const outcome = proof.tree ? await request.cache.get(proof.tree) : undefined;
    return { proof, outcome, leftToCi: outcome?.leftToCi, notRun, runs, purged, cacheOutcomes };
  }
  if (beforeRuns) await beforeRuns(await proveWithoutRuns());
  if (maxRuns === 0) return toResult(await proveWithoutRuns());
  return withTrials(job, repo, { owner, method, base, config, members }, async (trials) => {
    const runsBaseAhead = method.kind === "commands";
    const { run: check, jobs, finished } = trials;
    try {
      return await toResult(
        await prove({ ...request, check, jobs, finished, onOutcome, maxRuns, runsBaseAhead }),
      );
    } catch (error) {
      if (!(error instanceof NotRunError)) throw error;
      return toResult(await proveWithoutRuns(), error.message);
    }
  });
}
