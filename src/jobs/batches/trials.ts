import { checkDiff, CombinedChecks } from "../../checks/combined.ts";
import { MAX_LOG_LENGTH } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { duration } from "../../config/schema/units.ts";
import { fetchNamedChecks, fetchRequiredCiChecks } from "../../github/ci/checks.ts";
import { fetchLog } from "../../github/ci/results.ts";
import { isFailed } from "../../github/ci/rules.ts";
import { deleteBranch } from "../../github/branches.ts";
import type { Repository } from "../../github/repository.ts";
import type { Outcome, Trial } from "../../merge/search/contract.ts";
import { cut } from "../../text/cut.ts";
import type { PullHead } from "../../threads/model/batch-status.ts";
import {
  findFinishedTrials,
  type SearchInput,
  type StoredTrial,
  type VerifyMethod,
} from "../../threads/repository/searches.ts";
import { whyUnverified } from "../../threads/wording/verdict.ts";
import { ciNotRun, noCiNames } from "../../threads/wording/repository/batch.ts";
import { buildCheckSettings, rememberTests, toCommandsMethod } from "../deliver/run-checks.ts";
import type { RepositoryJob } from "../job.ts";
import { pushCombined } from "../repo/push.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { deleteCombinedBranch } from "./kept-branches.ts";
import { fetchIsAccepted } from "./tracked-pulls.ts";

/** CI's webhooks wake the job sooner. */
const POLL_MS = 60_000;

/** Ends this try. After `wait` milliseconds the job starts again from what it has stored. */
export class WaitingError extends Error {
  constructor(readonly wait: number) {
    super("The job waits.");
  }
}

/** The checks could not be run. The message is Markdown, and says why. */
export class NotRunError extends Error {}

const getTrialBranch = (commit: string) => `coppice/batch/${commit.slice(0, 12)}`;

export async function fetchVerifyMethod(
  repository: Repository,
  { commands, config }: RepoSettings,
  base: string,
): Promise<VerifyMethod> {
  const { verify } = commands;
  if (Array.isArray(verify)) return toCommandsMethod(commands, verify);
  if (verify !== "ci") return { kind: "none", why: whyUnverified(verify, config) };
  const names = config.checks ?? (await fetchRequiredCiChecks(repository, base));
  return names.length > 0 ? { kind: "ci", names } : { kind: "none", why: noCiNames(config) };
}

interface TrialSettings extends Pick<SearchInput, "method" | "base"> {
  owner: string;
  config: RepositoryConfig;
  members: PullHead[];
}

const getPulls = (members: PullHead[], { names }: Trial) =>
  members.filter(({ number }) => names.includes(String(number)));

type RunTrial = (trial: Trial) => Promise<Outcome>;

/**
 * Gives `use` a function that runs the trials of one search or landing. Each outcome is stored, so a job that starts
 * again after a wait or a crash repeats none.
 */
export function withTrialRunner<Result>(
  job: RepositoryJob,
  repo: RepoMirror,
  settings: TrialSettings,
  use: (run: RunTrial) => Promise<Result>,
): Promise<Result> {
  const { method, base, members } = settings;
  /** A pass that needed an acceptance is `excused`, so a landing does not reuse it: an approval can be dismissed. */
  async function judge(trial: Trial, check: CombinedChecks["check"]): Promise<Outcome> {
    const accepted = new Set<string>();
    async function fetchHeads() {
      const pulls = getPulls(members, trial);
      for (const pull of pulls) if (await fetchIsAccepted(job, pull)) accepted.add(pull.head);
      return pulls.map(({ head }) => ({ commit: head, isAccepted: accepted.has(head) }));
    }
    const outcome = await check({ ...trial, purpose: "the combined commit", fetchHeads });
    return accepted.size > 0 && outcome.passed
      ? { ...outcome, excused: true, accepted: [...accepted] }
      : outcome;
  }
  if (method.kind !== "commands") {
    const check = (trial: Trial) => judge(trial, (request) => checkDiff(repo.mirror, base.commit, request));
    return use(createTrialRunner(job, repo, settings, check));
  }
  return job.interruptible(async (signal) => {
    const request = {
      commands: method,
      base: base.commit,
      branch: base.branch,
      combined: new Array<number>(),
      signal,
    };
    const checks = new CombinedChecks(await buildCheckSettings(job, repo, request), base.commit);
    try {
      return await use(
        createTrialRunner(job, repo, settings, (trial) => {
          request.combined = trial.names.map(Number);
          return judge(trial, (one) => checks.check(one));
        }),
      );
    } finally {
      await checks.close();
      await rememberTests(job, { base: base.branch, ...checks.seen });
    }
  });
}

/** With `verify: ci`, `check` only says whether the tree weakens the checks. If it does not, CI decides. */
function createTrialRunner(
  job: RepositoryJob,
  repo: RepoMirror,
  { owner, method, config, base, members }: TrialSettings,
  check: RunTrial,
): RunTrial {
  const save = (trial: Omit<StoredTrial, "owner">) =>
    job.dispatch({ type: "trial-saved", trial: { ...trial, owner } });

  const findStored = (key: string) =>
    job.document?.trials.find((one) => one.owner === owner && one.key === key);

  async function pushForCi(trial: Trial, key: string) {
    const { mirror, author, repository } = repo;
    const stored = findStored(key);
    if (stored?.commit && stored.pushedAt) return { commit: stored.commit, pushedAt: stored.pushedAt };
    // An earlier try ended during its push.
    if (stored?.commit) await deleteBranch(repository, getTrialBranch(stored.commit));
    const pushedAt = await job.engine.now();
    // A new commit, so that no earlier result of CI counts for this trial.
    const message = `Verify ${trial.names.length} pull requests together\n\nTrial ${pushedAt}`;
    const commit = await mirror.commit(trial.commit, [trial.commit], message, author);
    await save({ key, commit });
    const pulls = getPulls(members, trial);
    const refusal = await pushCombined(repo, getTrialBranch(commit), { commit, base, pulls });
    if (refusal) throw new NotRunError(refusal);
    await save({ key, commit, pushedAt });
    return { commit, pushedAt };
  }

  async function runInCi(trial: Trial, key: string, names: string[]): Promise<Outcome> {
    const { repository } = repo;
    const now = await job.engine.now();
    const { commit, pushedAt } = await pushForCi(trial, key);
    const { checks, reported, isRunning, isStarting } = await fetchNamedChecks(
      repository,
      commit,
      names,
      base.branch,
    );
    const failed = [...new Set(checks.filter(isFailed).flatMap(({ result }) => result ?? []))];
    const absent = checks.filter(({ state }) => state !== "passed");
    // A job that has yet to start may have the name of one that has passed.
    const mayChange =
      absent.length > 0 ? isRunning || absent.some(({ state }) => state === "missing") : isStarting;
    const left = pushedAt + duration.parse(config.together.deadline) - now;
    if (failed.length === 0 && mayChange && left > 0) throw new WaitingError(Math.min(POLL_MS, left));
    const logs = failed.map(async (result) => `${result.name}:\n${await fetchLog(repository, result)}`);
    const log = (await Promise.all(logs)).join("\n\n");
    await deleteCombinedBranch(job, getTrialBranch(commit), getPulls(members, trial).at(-1));
    if (failed.length === 0 && absent.length > 0) throw new NotRunError(ciNotRun(absent, reported));
    return { passed: failed.length === 0, log: cut(log, MAX_LOG_LENGTH, "end") };
  }

  const counts = new Map<string, number>();
  return async (trial) => {
    if (method.kind === "none") throw new NotRunError(method.why);
    const count = (counts.get(trial.tree) ?? 0) + 1;
    counts.set(trial.tree, count);
    const key = `${trial.tree}:${count}`;
    const stored = findStored(key)?.outcome;
    if (stored) return stored;
    let outcome = await check(trial);
    if (method.kind === "ci" && outcome.passed)
      outcome = { ...outcome, ...(await runInCi(trial, key, method.names)) };
    await save({ key, outcome });
    return outcome;
  };
}

/** Forgets the trials of searches and landings that have ended, and deletes the branches that they left. */
export async function removeFinishedTrials(job: RepositoryJob): Promise<void> {
  const trials = job.document ? findFinishedTrials(job.document) : [];
  if (trials.length === 0) return;
  for (const { commit } of trials)
    if (commit) await deleteBranch(await job.repository(), getTrialBranch(commit));
  await job.dispatch({ type: "trials-removed", owners: trials.map(({ owner }) => owner) });
}
