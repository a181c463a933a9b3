import { ConfigError } from "../../text/errors.ts";
import { duration } from "../../config/schema/units.ts";
import { formatCount } from "../../text/words.ts";
import type { Outcome, Trial } from "../../merge/contract.ts";
import { prove } from "../../merge/prove.ts";
import { hasFinding, buildReport, describeTrial } from "../../merge/report.ts";
import { openSandbox } from "../../sandbox/open.ts";
import { SandboxUnavailableError } from "../../sandbox/probe.ts";
import { cacheInMemory, checkLocally, buildUserEnvironment } from "../../worktrees/local/check.ts";
import { type BatchFlags, withBatch } from "../with-batch.ts";
import { formatProof } from "../format-report.ts";

interface VerifyFlags extends BatchFlags {
  setup?: string;
  run: string;
  sandbox?: boolean;
  timeout: string;
  maxRuns: string;
}

function parseLimits(flags: VerifyFlags): { time: number; maxRuns: number } {
  const { timeout, maxRuns } = flags;
  const time = duration.safeParse(/^[\d.]+$/.test(timeout) ? `${timeout}s` : timeout).data;
  if (flags.run.trim() === "")
    throw new ConfigError("--run is empty. Give it a command, as in --run 'npm test'.");
  if (!time) throw new ConfigError(`--timeout takes a time such as 90s, 30m or 2h, and got \`${timeout}\`.`);
  if (!/^[1-9]\d*$/.test(maxRuns))
    throw new ConfigError(`--max-runs takes a whole number of 1 or more, and got \`${maxRuns}\`.`);
  return { time, maxRuns: Number(maxRuns) };
}

async function openVerifySandbox(confined?: boolean) {
  try {
    return await openSandbox({ kind: confined ? "bubblewrap" : "none", allow: [], mounts: [], hidden: [] });
  } catch (error) {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    throw new ConfigError([
      `The sandbox cannot run here. ${error.reason}`,
      "Without --sandbox, the command runs with all of your rights.",
    ]);
  }
}

export function run(refs: string[], flags: VerifyFlags): Promise<number> {
  const { time, maxRuns } = parseLimits(flags);
  return withBatch(refs, flags, async ({ batch, local, scratch, signal }) => {
    const { base, branches } = batch;
    const sandbox = await openVerifySandbox(flags.sandbox);
    const env = () => (sandbox.confined ? {} : buildUserEnvironment(process.env));
    const settings = { ...flags, local, scratch, sandbox, shell: ["sh", "-c"], time, env, signal };
    let runs = 0;

    async function check(trial: Trial): Promise<Outcome> {
      const since = Date.now();
      console.error(`Run ${++runs}: ${describeTrial(trial, base.name)}`);
      const outcome = await checkLocally(settings, trial.commit);
      const result = outcome.passed ? "passed" : outcome.cutShort ? "cut short" : "failed";
      console.error(`  ${result} after ${((Date.now() - since) / 1000).toFixed(1)} s`);
      return outcome;
    }

    console.error(`Verifying ${formatCount(branches.length, "branch", "branches")} on ${base.name}`);
    const proof = await prove({ ...batch, check, cache: cacheInMemory(), maxRuns });
    signal.throwIfAborted();
    const known = [base, ...branches].map(({ commit }) => commit);
    if (proof.commit && !(await local.copyToSource(proof.commit, known))) {
      console.error("The repository cannot be written to, so `git show` will not find the combined commit.");
    }
    const names = branches.map(({ name }) => name);
    console.log(
      flags.json ? JSON.stringify(buildReport(proof, names)) : formatProof(proof, base.name, names, maxRuns),
    );
    return hasFinding(proof) ? 1 : 0;
  });
}
