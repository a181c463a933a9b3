import { getFinding } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Batch, Outcome, Proof, Trial } from "../../merge/contract.ts";
import { prove } from "../../merge/prove.ts";
import { cut } from "../../text/cut.ts";
import type { BatchReport } from "../../threads/model/batch-reports.ts";
import type { Member, SearchInput } from "../../threads/repository/searches.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import type { Job, RepositoryJob, WorkerContext } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { openComparisonCache } from "./comparison-cache.ts";
import { getBatchRequest, getOwnVerdict, type TrackedPull } from "./tracked-pulls.ts";
import { createTrialRunner, NotRunError } from "./trials.ts";

const MAX_SHOWN_LOG_LENGTH = 3000;

/** The base's name in a proof. No PR's number looks like it. */
export const BASE = "base";

export function toMembers(
  pulls: TrackedPull[],
  config: RepositoryConfig,
): Pick<SearchInput, "members" | "askedAt"> {
  const members = pulls.map((pull) => {
    const verdict = getOwnVerdict(pull);
    const failed =
      verdict && getFinding(verdict) === "failed"
        ? verdict.steps.filter(({ result }) => result === "failed")
        : undefined;
    const on = pulls.find(({ branch }) => branch === pull.base)?.number;
    return {
      number: pull.number,
      head: pull.head,
      on,
      fails: failed
        ?.map(({ log }) => log)
        .join("\n")
        .slice(-6000),
    };
  });
  const asked = pulls.flatMap((pull) => [
    getBatchRequest(pull, config)?.at ?? 0,
    pull.issue?.rerunRequestedAt ?? 0,
  ]);
  return { members, askedAt: Math.max(0, ...asked) };
}

/** Brings the commits into the mirror. */
export async function fetchBatch(
  job: Job,
  repo: RepoMirror,
  base: string,
  members: Member[],
): Promise<Batch> {
  const { mirror, author } = repo;
  for (const { number, head } of [{ number: undefined, head: base }, ...members]) {
    if (await mirror.has(head)) continue;
    if (number) await repo.fetchPullHead(number);
    if (!(await repo.fetchCommit(head))) throw new Error(`GitHub no longer has commit ${head}.`);
  }
  const branches = members.map(({ number, head, on }) => ({
    name: String(number),
    commit: head,
    on: on?.toString(),
  }));
  return {
    mirror,
    author,
    base: { name: BASE, commit: base },
    branches,
    comparisonCache: openComparisonCache(job),
  };
}

export interface SearchResult {
  proof: Proof;
  runs: BatchReport["runs"];
  /** The PRs that were left out, each with the commit that it would bring back to the base. */
  purged: Map<number, string>;
  /** Why nothing could be run. */
  notRun?: string;
  /** Caches what was learnt. Until then a search that starts again takes the same path, which its journal answers. */
  cacheOutcomes(): Promise<void>;
}

export async function search(
  job: RepositoryJob,
  repo: RepoMirror,
  worker: WorkerContext,
  snapshot: SearchInput,
  { owner, config, pulls }: { owner: string; config: RepositoryConfig; pulls: TrackedPull[] },
): Promise<SearchResult> {
  const { base, method: prover, maxRuns, askedAt } = snapshot;
  await fetchBatch(job, repo, base.commit, snapshot.members);
  const purged = await fetchPurged(
    repo,
    base,
    snapshot.members.map((member) => ({
      ...pulls.find(({ number }) => number === member.number),
      ...member,
    })),
  );
  const members = snapshot.members
    .filter(({ number }) => !purged.has(number))
    .map((member) => (purged.has(member.on ?? 0) ? { ...member, on: undefined } : member));
  const stored = openOutcomeCache(job, prover, askedAt);
  const learnt = new Map<string, Outcome>();
  const check = createTrialRunner(job, repo, worker, {
    owner,
    prover,
    base: base.commit,
    branch: base.branch,
    config,
  });
  const runs: SearchResult["runs"] = [];
  const request = {
    ...(await fetchBatch(job, repo, base.commit, members)),
    knownFailing: members.flatMap(({ number, fails }) =>
      fails === undefined ? [] : { name: String(number), log: fails },
    ),
    async check(trial: Trial) {
      const outcome = await check(trial);
      const { passed, log } = outcome;
      runs.push({
        names: trial.names,
        repeat: trial.repeat,
        passed,
        log: cut(log, MAX_SHOWN_LOG_LENGTH, "end"),
      });
      return outcome;
    },
    cache: {
      get: async (tree: string) => learnt.get(tree) ?? stored.get(tree),
      set: async (tree: string, outcome: Outcome) => void learnt.set(tree, outcome),
    },
  };
  async function remember(): Promise<void> {
    for (const [tree, outcome] of learnt) await stored.set(tree, outcome);
  }
  try {
    return { proof: await prove({ ...request, maxRuns }), runs, purged, cacheOutcomes: remember };
  } catch (error) {
    if (!(error instanceof NotRunError)) throw error;
    // Conflicts, and whatever is known already, need no run.
    return {
      proof: await prove({ ...request, maxRuns: 0 }),
      notRun: error.message,
      runs,
      purged,
      cacheOutcomes: remember,
    };
  }
}
