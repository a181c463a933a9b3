import { z } from "zod";
import type { Step, Verdict } from "../../checks/verdict.ts";
import type { Commands } from "../../config/schema/commands.ts";
import type { Finished } from "../../sandbox/contract.ts";
import { cut } from "../../text/cut.ts";
import { hostsRefusedLogLine, PROGRAM_MISSING } from "../../threads/wording/toolchains.ts";
import { digest } from "../digest.ts";
import type { IssueJob, Job } from "../job.ts";
import { describeMissing, failedCheckout, fetchCheckoutSources } from "../repo/checkout-sources.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { buildSetup } from "../repo/toolchains.ts";
import { openOutcomeCache } from "./outcomes.ts";

export const MAX_LOG_LENGTH = 12_000;
/** Short, because a base may fail for a temporary cause, such as a registry being down. */
const BASE_FAILURES_TTL_SECONDS = 3600;

export const succeeded = ({ ending }: Finished) => ending.kind === "exit" && ending.code === 0;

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

/** A time-out or a kill proves nothing about a tree. The sandbox reports a kill as exit code 137. */
export const wasCutShort = ({ ending }: Step) =>
  !ending.startsWith("exit code") || ending === "exit code 137";

interface CheckRequest {
  commit: string;
  /** The commit of the base branch that `commit` builds on. */
  base: string;
  commands: Commands;
  /** Ignore the base's cached result. */
  again: boolean;
  signal: AbortSignal;
}

/** Runs `setup` and `verify` in a clean checkout. After a failure it runs them on the base, to see if that fails too. */
export async function runChecks(job: IssueJob, repo: RepoMirror, request: CheckRequest): Promise<Verdict> {
  const { commit, base, commands } = request;
  const { setup, verify, env } = commands;
  const about = { commit, base, tree: await repo.mirror.tree(commit) };
  if (!Array.isArray(verify)) return { ...about, steps: [], unverified: verify };
  const steps = await runSteps(job, repo, request, commit, verify);
  if (steps.every(({ result }) => result === "passed")) {
    const outcomes = openOutcomeCache(job, { kind: "commands", setup, verify, env });
    await outcomes.set(about.tree, { passed: true, log: "" });
    return { ...about, steps };
  }
  const broken = await findBaseFailures(job, repo, request, verify);
  const blame = (step: Step): Step =>
    step.result === "failed" && broken.includes(step.command) ? { ...step, result: "base-fails" } : step;
  return { ...about, steps: steps.map(blame) };
}

async function findBaseFailures(
  job: IssueJob,
  repo: RepoMirror,
  request: CheckRequest,
  verify: string[],
): Promise<string[]> {
  const { engine, issue } = job;
  const { setup, env } = request.commands;
  const tree = await repo.mirror.tree(request.base);
  const cacheKey = `base:${issue.key.repo}:${digest([tree, setup, verify, env])}`;
  const known = request.again ? undefined : await engine.cache.get(cacheKey, z.array(z.string()));
  if (known) return known;
  const failed = (await runSteps(job, repo, request, request.base, verify)).filter(
    ({ result }) => result === "failed",
  );
  const commands = failed.map(({ command }) => command);
  if (!failed.some(wasCutShort)) await engine.cache.set(cacheKey, commands, BASE_FAILURES_TTL_SECONDS);
  return commands;
}

interface StepsRequest extends Pick<CheckRequest, "base" | "signal"> {
  commands: Pick<Commands, "setup" | "env">;
  /** For a batch: its PRs, and their base branch. */
  combined?: number[];
  branch?: string;
}

/** Runs all steps even after a failure, so that the agent can fix everything at once. Throws when the signal aborts. */
export async function runSteps(
  job: Job,
  repo: RepoMirror,
  { base, commands, signal, ...batch }: StepsRequest,
  commit: string,
  verify: string[],
) {
  const { worktrees, limits } = repo.worker;
  const sources = await fetchCheckoutSources(job, repo, commit, batch);
  const checkout = await worktrees.checkout(job.claim.key.repo, commit, sources).catch(failedCheckout);
  if (Array.isArray(checkout)) return checkout;
  const missing = describeMissing(checkout.missing, sources.withheld);
  const steps: Step[] = [];
  let since = Date.now();
  const record = (command: string, finished: Finished, limit: "setup" | "verify") => {
    signal.throwIfAborted();
    const passed = succeeded(finished);
    const log = passed
      ? ""
      : cut(logWithAdvice(finished) + (missing && `\n${missing}`), MAX_LOG_LENGTH, "end");
    const [ending, seconds] = [describeEnding(finished, limit), (Date.now() - since) / 1000];
    steps.push({ command, result: passed ? "passed" : "failed", ending, seconds, log });
  };

  try {
    const setup = buildSetup(commands, limits);
    if (setup) {
      const done = await checkout.setUp({ ...setup, base, signal });
      if (done.kind === "ran" && !succeeded(done.finished)) {
        record(setup.command, done.finished, "setup");
        return steps;
      }
    }
    for (const command of verify) {
      since = Date.now();
      const limit = { time: limits.verify, output: limits.output };
      record(command, await checkout.run(command, limit, signal, commands.env), "verify");
    }
    return steps;
  } finally {
    // Not awaited. If the worker stops first, it removes the checkout at its next start.
    checkout.remove().catch((error: unknown) => job.log.warn({ err: error }, "Could not remove a checkout"));
  }
}
