import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Batch, Outcome, Proof, Trial } from "../../merge/contract.ts";
import { prove } from "../../merge/prove.ts";
import type { Report } from "../../threads/model/batch-reports.ts";
import { cut } from "../../text/cut.ts";
import { findingOf } from "../../checks/verdict.ts";
import type { Errand } from "../job.ts";
import { outcomesOf, proverSchema } from "../deliver/outcomes.ts";
import { fetchPurged } from "../repo/purged.ts";
import type { Site } from "../work/stored-work.ts";
import { comparedIn } from "./comparison-cache.ts";
import { askedFor, type Known, ownVerdict } from "./tracked-pulls.ts";
import { NotRun, trialsOf } from "./trials.ts";

const LOG_SHOWN = 3000;

const memberSchema = z.object({
  number: z.number(),
  head: z.string(),
  on: z.number().optional(),
  /** The log of its own checks, when it is known to fail them. */
  fails: z.string().optional(),
});

/** All that a search depends on. */
export const snapshotSchema = z.object({
  base: z.object({ branch: z.string(), commit: z.string() }),
  members: z.array(memberSchema),
  prover: proverSchema,
  mostRuns: z.number(),
  /** When a writer last asked for it. Failures from before then are run again. */
  askedAt: z.number(),
});

export type Snapshot = z.output<typeof snapshotSchema>;
export type Member = z.output<typeof memberSchema>;

/** The base's name in a proof. No PR's number looks like it. */
export const BASE = "base";

export function membersOf(pulls: Known[], config: RepositoryConfig): Pick<Snapshot, "members" | "askedAt"> {
  const members = pulls.map((pull) => {
    const verdict = ownVerdict(pull);
    const failed =
      verdict && findingOf(verdict) === "failed"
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
  const asked = pulls.flatMap((pull) => [askedFor(pull, config)?.at ?? 0, pull.issue?.rerunRequestedAt ?? 0]);
  return { members, askedAt: Math.max(0, ...asked) };
}

/** Brings the commits into the mirror. */
export async function batchOf(site: Site<Errand>, base: string, members: Member[]): Promise<Batch> {
  const { mirror, author } = site;
  for (const { number, head } of [{ number: undefined, head: base }, ...members]) {
    if (await mirror.has(head)) continue;
    if (number) await site.remotely((remote) => mirror.fetch(remote, `refs/pull/${number}/head`));
    if (!(await site.remotely((remote) => mirror.fetchCommit(remote, head))))
      throw new Error(`GitHub no longer has commit ${head}.`);
  }
  const branches = members.map(({ number, head, on }) => ({
    name: String(number),
    commit: head,
    on: on?.toString(),
  }));
  return { mirror, author, base: { name: BASE, commit: base }, branches, compared: comparedIn(site.job) };
}

export interface Searched {
  proof: Proof;
  runs: Report["runs"];
  /** The PRs that were left out, each with the commit that it would bring back to the base. */
  purged: Map<number, string>;
  /** Why nothing could be run. */
  notRun?: string;
  /** Caches what was learnt. Until then a search that starts again takes the same path, which its journal answers. */
  remember(): Promise<void>;
}

export async function search(
  site: Site<Errand>,
  snapshot: Snapshot,
  { journal, config, pulls }: { journal: string; config: RepositoryConfig; pulls: Known[] },
): Promise<Searched> {
  const { base, prover, mostRuns, askedAt } = snapshot;
  await batchOf(site, base.commit, snapshot.members);
  const purged = await fetchPurged(
    site,
    base,
    snapshot.members.map((member) => ({
      ...pulls.find(({ number }) => number === member.number),
      ...member,
    })),
  );
  const members = snapshot.members
    .filter(({ number }) => !purged.has(number))
    .map((member) => (purged.has(member.on ?? 0) ? { ...member, on: undefined } : member));
  const stored = outcomesOf(site.job, prover, askedAt);
  const learnt = new Map<string, Outcome>();
  const check = trialsOf(site, { journal, prover, base: base.commit, branch: base.branch, config });
  const runs: Searched["runs"] = [];
  const request = {
    ...(await batchOf(site, base.commit, members)),
    knownFailing: members.flatMap(({ number, fails }) =>
      fails === undefined ? [] : { name: String(number), log: fails },
    ),
    async check(trial: Trial) {
      const outcome = await check(trial);
      const { passed, log } = outcome;
      runs.push({ names: trial.names, repeat: trial.repeat, passed, log: cut(log, LOG_SHOWN, "end") });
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
    return { proof: await prove({ ...request, mostRuns }), runs, purged, remember };
  } catch (error) {
    if (!(error instanceof NotRun)) throw error;
    // Conflicts, and whatever is known already, need no run.
    return { proof: await prove({ ...request, mostRuns: 0 }), notRun: error.message, runs, purged, remember };
  }
}
