import type { Checkout, CommandResult } from "../../checks/contract.ts";
import { MAX_LOG_LENGTH, type Step } from "../../checks/verdict.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { type Environment, type Finished, succeeded } from "../../sandbox/contract.ts";
import { cut } from "../../text/cut.ts";
import { createRedactor } from "../../text/redact.ts";
import { hostsRefusedLogLine, PROGRAM_MISSING } from "../../threads/wording/toolchains.ts";
import type { Job } from "../job.ts";
import { describeMissing, failedCheckout, fetchCheckoutSources } from "../repo/checkout-sources.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { buildSetup } from "../repo/toolchains.ts";

/** How the sandbox reports a kill. */
const KILLED = 137;

export function describeEnding({ ending }: Finished, timeLimit: "setup" | "verify"): string {
  if (ending.kind === "exit") return `exit code ${ending.code}`;
  if (ending.kind === "killed") return `signal ${ending.signal}`;
  if (ending.kind === "stopped") return "a stop";
  return `the limit \`limits.${ending.limit === "time" ? timeLimit : ending.limit}\` of server.yml`;
}

export function logWithAdvice({ log, ending, refusedHosts }: Finished): string {
  const missing = ending.kind === "exit" && ending.code === 127;
  return [log, missing && PROGRAM_MISSING, refusedHosts.length > 0 && hostsRefusedLogLine(refusedHosts)]
    .filter(Boolean)
    .join("\n");
}

export interface CheckoutRequest {
  commands: Pick<Commands, "setup" | "env">;
  /** A commit of the base branch, whose `setup` may be shared. */
  base: string;
  /** The base branch, if the job has no thread to tell it. */
  branch?: string;
  /** The PRs that are being combined. */
  combined?: number[];
  signal: AbortSignal;
}

/** A clean checkout of a commit on this worker, after `setup`. Gives the failed step if either fails. */
export async function openCheckout(
  job: Job,
  repo: RepoMirror,
  { base, commands, signal, ...batch }: CheckoutRequest,
  environment: Environment,
  commit: string,
): Promise<Checkout | Step> {
  const { worktrees, limits } = repo.worker;
  signal.throwIfAborted();
  const sources = await fetchCheckoutSources(job, repo, commit, batch);
  const setup = buildSetup(commands, environment, limits);
  const checkout = await worktrees
    .checkout(job.claim.key.repo, commit, sources, { base, setup })
    .catch(failedCheckout);
  if ("command" in checkout) return checkout;
  const missing = describeMissing(checkout.missing, sources.withheld);

  function toResult(finished: Finished, limit: "setup" | "verify"): CommandResult {
    signal.throwIfAborted();
    const { ending } = finished;
    return {
      passed: succeeded(ending),
      ending: describeEnding(finished, limit),
      cutShort: ending.kind !== "exit" || ending.code === KILLED,
      log: cut(logWithAdvice(finished) + (missing && `\n${missing}`), MAX_LOG_LENGTH, "end"),
    };
  }

  // Not awaited. If the worker stops first, it removes the checkout at its next start.
  const remove = async () =>
    void checkout
      .remove()
      .catch((error: unknown) => job.log.warn({ err: error }, "Could not remove a checkout"));

  const since = Date.now();
  try {
    const done = setup && (await checkout.setUp({ ...setup, base, signal }));
    if (setup && done?.kind === "ran" && !succeeded(done.finished.ending)) {
      const { ending, cutShort, log } = toResult(done.finished, "setup");
      await remove();
      return {
        command: setup.command,
        result: "failed",
        ending,
        cutShort,
        log,
        seconds: (Date.now() - since) / 1000,
      };
    }
  } catch (error) {
    await remove();
    throw error;
  }
  const limit = { time: limits.verify, output: limits.output };
  return {
    run: async (command, { mounts, step } = {}) => {
      const options = { env: commands.env, mounts, ...(step !== undefined && { environment, step }) };
      return toResult(await checkout.run(command, limit, signal, options), "verify");
    },
    redact: createRedactor(sources.included.secrets.map(({ value }) => value)),
    remove,
  };
}
