import { z } from "zod";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { duration } from "../../config/schema/units.ts";
import { fetchNamedChecks, fetchRequiredCiChecks } from "../../github/ci.ts";
import { deleteBranch } from "../../github/pulls/pulls.ts";
import type { Outcome, Trial } from "../../merge/contract.ts";
import { awaitedMemo } from "../../threads/model/indexes.ts";
import { cut } from "../../text/cut.ts";
import { ciNotRun, noCiNames, combinedPushRefused } from "../../threads/wording/repository/batch.ts";
import { whyUnverified } from "../../threads/wording/pull.ts";
import { MAX_LOG_LENGTH, runSteps, wasCutShort } from "../deliver/run-checks.ts";
import type { Job } from "../job.ts";
import { outcomeSchema, type VerifyMethod } from "../deliver/outcomes.ts";
import type { Site } from "../work/stored-work.ts";
import type { Rules } from "../repo/repo-mirror.ts";

/** CI's webhooks wake the job sooner. */
const POLL_MS = 60_000;

/** The job has nothing to do for `wait` milliseconds, and then starts again from what it has saved. */
export class WaitingError extends Error {
  constructor(readonly wait: number) {
    super("The job waits.");
  }
}

/** No verdict can be had. The message is Markdown, and says why. */
export class NotRunError extends Error {}

const entrySchema = z.object({
  outcome: outcomeSchema.optional(),
  pushed: z.object({ commit: z.string(), at: z.number() }).optional(),
});

export async function fetchVerifyMethod(
  { repository }: Site<Job>,
  { commands, config }: Rules,
  base: string,
): Promise<VerifyMethod> {
  const { setup, verify, env } = commands;
  if (Array.isArray(verify)) return { kind: "commands", setup, verify, env };
  if (verify !== "ci") return { kind: "none", why: whyUnverified(verify, config) };
  const names = config.checks ?? (await fetchRequiredCiChecks(repository, base));
  return names.length > 0 ? { kind: "ci", names } : { kind: "none", why: noCiNames(config) };
}

/**
 * Runs the trials of one search or landing. Each outcome is saved under `journal`, so a job that starts again, after
 * a wait or a crash, gets the same answers at once up to where it was.
 */
export function createTrialRunner(
  site: Site<Job>,
  {
    journal,
    prover,
    base,
    branch,
    config,
  }: { journal: string; prover: VerifyMethod; base: string; branch: string; config: RepositoryConfig },
): (trial: Trial) => Promise<Outcome> {
  const { engine, task } = site.job;

  async function byCommands(
    { commit, names }: Trial,
    { setup, verify, env }: Extract<VerifyMethod, { kind: "commands" }>,
  ): Promise<Outcome> {
    const steps = await site.job.interruptible((signal) =>
      runSteps(
        site,
        { base, branch, commands: { setup, env }, signal, combined: names.map(Number) },
        commit,
        verify,
      ),
    );
    const failed = steps.filter(({ result }) => result !== "passed");
    const log = failed
      .map(({ command, ending, log: printed }) => `$ ${command}\n${printed.trimEnd()}\n(${ending})`)
      .join("\n\n");
    const cutShort = failed.some(wasCutShort);
    return { passed: failed.length === 0, log: cut(log, MAX_LOG_LENGTH, "end"), cutShort };
  }

  async function byCi(
    memo: string,
    trial: Trial,
    names: string[],
    known?: { commit: string; at: number },
  ): Promise<Outcome> {
    const { mirror, author, repository } = site;
    const now = await engine.now();
    // A commit of its own, so that no earlier result of CI is taken for this one's.
    const message = `Verify ${trial.names.length} pull requests together\n\nTrial ${now}`;
    const pushed = known ?? {
      commit: await mirror.commit(trial.commit, [trial.commit], message, author),
      at: now,
    };
    const branch = `coppice/batch/${pushed.commit.slice(0, 12)}`;
    if (!known) {
      await engine.cache.set(awaitedMemo(task.key.repo, pushed.commit), true);
      const result = await site.withRemote((remote) =>
        mirror.push(remote, pushed.commit, branch, { create: true }),
      );
      if (result.kind === "refused") throw new NotRunError(combinedPushRefused(result.reason));
      await engine.cache.set(memo, { pushed });
    }
    const checks = await fetchNamedChecks(repository, pushed.commit, names);
    const failed = checks.filter(({ state }) => state === "failed");
    const pending = checks.filter(({ state }) => state === "pending");
    const left = pushed.at + duration.parse(config.together.deadline) - now;
    const undecided = failed.length === 0 && pending.length > 0;
    if (undecided && left > 0) throw new WaitingError(Math.min(POLL_MS, left));
    await deleteBranch(repository, branch);
    if (undecided) throw new NotRunError(ciNotRun(pending.map(({ name }) => name)));
    const log = failed.map(({ name, log: printed }) => `${name}:\n${printed}`).join("\n\n");
    return { passed: failed.length === 0, log: cut(log, MAX_LOG_LENGTH, "end") };
  }

  const seen = new Map<string, number>();
  return async (trial) => {
    if (prover.kind === "none") throw new NotRunError(prover.why);
    const turn = (seen.get(trial.tree) ?? 0) + 1;
    seen.set(trial.tree, turn);
    const memo = `trial:${task.key.repo}:${journal}:${trial.tree}:${turn}`;
    const entry = await engine.cache.get(memo, entrySchema);
    if (entry?.outcome) return entry.outcome;
    const outcome = await (prover.kind === "ci"
      ? byCi(memo, trial, prover.names, entry?.pushed)
      : byCommands(trial, prover));
    await engine.cache.set(memo, { outcome }, 24 * 3600);
    return outcome;
  };
}
