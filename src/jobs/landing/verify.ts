import { mayChangeWorkflows } from "../../github/pulls/merges.ts";
import { combine } from "../../merge/combine.ts";
import type { Outcome } from "../../merge/search/contract.ts";
import { getHead, getLandingOwner } from "../../threads/repository/landings.ts";
import type { Entry, Queue, Round } from "../../threads/repository/queue/documents.ts";
import { judgeSearch, planRound } from "../../threads/repository/queue/plan-round.ts";
import type { Member } from "../../threads/repository/searches.ts";
import { fetchBatch, fetchCommits } from "../batches/combining.ts";
import { search } from "../batches/search.ts";
import { fetchTrackedPulls } from "../batches/tracked-pulls.ts";
import { fetchVerifyMethod, NotRunError } from "../batches/trials.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import { withTrials } from "../trials/runner.ts";
import { isWorkflowPath } from "../work/own-changes.ts";
import type { QueueBase } from "./base.ts";

/** A base must fail this often in a row to be reported as failing, so that a flake seldom is. */
const FAILURES_TO_REPORT = 3;

export const toMembers = (entries: Entry[]): Member[] =>
  entries.map((entry) => ({ number: entry.number, head: getHead(entry), on: entry.needs.at(-1) }));

/** Those of the merges that change a workflow, if the App lacks the permission for that. */
async function findWorkflowChanges(
  { repo }: QueueBase,
  tip: string,
  steps: { name: string; commit: string }[],
) {
  const numbers = [];
  for (const [index, { name, commit }] of steps.entries()) {
    const changes = await repo.mirror.changes(steps[index - 1]?.commit ?? tip, commit);
    if (changes.some(({ path }) => isWorkflowPath(path))) numbers.push(Number(name));
  }
  if (numbers.length === 0 || !(await mayChangeWorkflows(repo.repository))) return numbers;
  // A token lacks the permissions that the App got after it was made.
  repo.repository.dropToken();
  return [];
}

/** Verifies exactly the round's PRs, since a part of a passing batch may fail. Those that are to blame step aside. */
export async function verifyRound(base: QueueBase, queue: Queue, round: Round, entries: Entry[]) {
  const { job, repo, branch, settings } = base;
  const { config } = settings;
  const members = toMembers(entries);
  const input = {
    base: { branch, commit: round.firstTip },
    members,
    method: await fetchVerifyMethod(repo.repository, settings, branch),
    maxRuns: config.together["max-runs"],
    askedAt: Math.max(...entries.map(({ joinedAt }) => joinedAt)),
  };
  const owner = getLandingOwner(queue) ?? "";
  const found = await search(job, repo, input, { owner, config, pulls: await fetchTrackedPulls(job) });
  await found.cacheOutcomes();
  const now = await job.engine.now();
  const faults = judgeSearch(queue, entries, found, now);
  if (faults.length > 0) return base.change({ kind: "entries", changes: faults });

  const combined = await combine(await fetchBatch(job, repo, round.firstTip, members));
  // A lockfile that is made again may differ.
  if (combined.kind === "conflict" || combined.tree !== found.proof.tree)
    throw new Error("The PRs that have passed now give another tree.");
  const steps = combined.steps.flatMap(({ name, tree, settled }) => {
    const entry = entries.find(({ number }) => String(number) === name);
    return entry ? { entry, number: entry.number, tree, settled } : [];
  });
  await base.readAgain();
  const { asOne, aside } = planRound(queue, {
    now,
    config: base.settings.config,
    rules: await base.fetchRules(members[0]?.number ?? 0),
    steps,
    changeWorkflows: await findWorkflowChanges(base, round.firstTip, combined.steps),
    signsCommits: repo.author.signer !== undefined,
  });
  if (aside.length > 0) return base.change({ kind: "entries", changes: aside });
  const { leftToCi, accepted } = found.outcome ?? {};
  return base.change({
    kind: "round-passed",
    id: round.id,
    tree: combined.tree,
    leftToCi,
    accepted,
    asOne,
    steps,
  });
}

/** Runs the checks on a base that holds something else than a round's whole tree. */
export async function checkBase(base: QueueBase, queue: Queue, merges: NonNullable<Queue["unverified"]>) {
  const { job, repo, branch, settings } = base;
  const { from, to: commit, pulls: members } = merges;
  for (const one of [from, commit]) await fetchCommits(repo, one, members);
  const method = await fetchVerifyMethod(repo.repository, settings, branch);
  const tree = await repo.mirror.tree(commit);
  const owner = getLandingOwner(queue) ?? "";
  const trials = { owner, method, base: { branch, commit: from }, config: settings.config, members };
  const names = members.map(({ number }) => String(number));
  const runChecks = () =>
    withTrials(job, repo, trials, async ({ run }) => {
      for (let failures = 0; ;) {
        const last = await run({ commit, tree, names, repeat: failures > 0 });
        failures += last.failures ?? 1;
        if (last.passed || last.weakened || last.cutShort || failures >= FAILURES_TO_REPORT) return last;
      }
    }).catch((error: unknown): Outcome | undefined => {
      if (error instanceof NotRunError) return undefined;
      throw error;
    });
  const outcome = (await openOutcomeCache(job, method, branch, Infinity).get(tree)) ?? (await runChecks());
  const passed = outcome?.weakened ? undefined : outcome?.passed;
  await base.change({
    kind: "base-checked",
    result: { tip: commit, passed, log: outcome?.log ?? "", leftToCi: outcome?.leftToCi },
  });
}
