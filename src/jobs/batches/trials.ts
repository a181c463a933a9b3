import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { duration } from "../../config/schema/units.ts";
import { fetchNamedChecks, fetchRequiredCiChecks } from "../../github/ci.ts";
import { deleteBranch } from "../../github/branches.ts";
import type { Repository } from "../../github/repository.ts";
import type { Outcome, Trial } from "../../merge/contract.ts";
import { cut } from "../../text/cut.ts";
import {
  findFinishedTrials,
  type SearchInput,
  type StoredTrial,
  type VerifyMethod,
} from "../../threads/repository/searches.ts";
import { whyUnverified } from "../../threads/wording/pull.ts";
import { ciNotRun, combinedPushRefused, noCiNames } from "../../threads/wording/repository/batch.ts";
import { MAX_LOG_LENGTH, runSteps, wasCutShort } from "../deliver/run-checks.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";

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
  const { setup, verify, env } = commands;
  if (Array.isArray(verify)) return { kind: "commands", setup, verify, env };
  if (verify !== "ci") return { kind: "none", why: whyUnverified(verify, config) };
  const names = config.checks ?? (await fetchRequiredCiChecks(repository, base));
  return names.length > 0 ? { kind: "ci", names } : { kind: "none", why: noCiNames(config) };
}

interface TrialSettings extends Pick<SearchInput, "method" | "base"> {
  owner: string;
  config: RepositoryConfig;
}

/**
 * Runs the trials of one search or landing. Each outcome is stored, so a job that starts again after a wait or a
 * crash repeats none.
 */
export function createTrialRunner(
  job: RepositoryJob,
  repo: RepoMirror,
  { owner, method, base, config }: TrialSettings,
): (trial: Trial) => Promise<Outcome> {
  const save = (trial: Omit<StoredTrial, "owner">) =>
    job.dispatch({ type: "trial-saved", trial: { ...trial, owner } });

  const findStored = (key: string) =>
    job.document?.trials.find((one) => one.owner === owner && one.key === key);

  async function runCommands(
    { commit, names }: Trial,
    commands: Extract<VerifyMethod, { kind: "commands" }>,
  ): Promise<Outcome> {
    const request = { base: base.commit, branch: base.branch, combined: names.map(Number), commands };
    const steps = await job.interruptible((signal) =>
      runSteps(job, repo, { ...request, signal }, commit, commands.verify),
    );
    const failed = steps.filter(({ result }) => result !== "passed");
    const log = failed
      .map(({ command, ending, log }) => `$ ${command}\n${log.trimEnd()}\n(${ending})`)
      .join("\n\n");
    const cutShort = failed.some(wasCutShort);
    return { passed: failed.length === 0, log: cut(log, MAX_LOG_LENGTH, "end"), cutShort };
  }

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
    const result = await repo.withRemote((remote) =>
      mirror.push(remote, commit, getTrialBranch(commit), { create: true }),
    );
    if (result.kind === "refused") throw new NotRunError(combinedPushRefused(result.reason));
    await save({ key, commit, pushedAt });
    return { commit, pushedAt };
  }

  async function runInCi(trial: Trial, key: string, names: string[]): Promise<Outcome> {
    const { repository } = repo;
    const now = await job.engine.now();
    const { commit, pushedAt } = await pushForCi(trial, key);
    const checks = await fetchNamedChecks(repository, commit, names);
    const failed = checks.filter(({ state }) => state === "failed");
    const pending = checks.filter(({ state }) => state === "pending");
    const left = pushedAt + duration.parse(config.together.deadline) - now;
    const undecided = failed.length === 0 && pending.length > 0;
    if (undecided && left > 0) throw new WaitingError(Math.min(POLL_MS, left));
    await deleteBranch(repository, getTrialBranch(commit));
    if (undecided) throw new NotRunError(ciNotRun(pending.map(({ name }) => name)));
    const log = failed.map(({ name, log }) => `${name}:\n${log}`).join("\n\n");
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
    const outcome = await (method.kind === "ci"
      ? runInCi(trial, key, method.names)
      : runCommands(trial, method));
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
