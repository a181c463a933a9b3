import { CombinedChecks } from "../../checks/combined.ts";
import { cacheInMemory } from "../../checks/local.ts";
import { openLocalChecks } from "../../checks/local-open.ts";
import { toSeenVerdict } from "../../checks/report.ts";
import type { Outcome, Trial } from "../../merge/search/contract.ts";
import { prove } from "../../merge/prove.ts";
import { hasFinding, buildReport, describeTrial } from "../../merge/report.ts";
import { ConfigError } from "../../text/errors.ts";
import { formatCount } from "../../text/words.ts";
import { formatCause, formatProof, formatStatements } from "../format-report.ts";
import { adviseOnNoChecks, buildRequest, note, parseRunFlags, type RunFlags } from "../run-flags.ts";
import { withBatch } from "../with-batch.ts";

interface VerifyFlags extends RunFlags {
  maxRuns: string;
  jobs?: string;
  accept?: string[];
  resolve?: boolean;
}

/** The checkout that a trial is about. The others are those that it is compared with. */
const TRIAL = "the combined commit";

const MAX_JOBS = 64;

function parseSearchFlags(refs: string[], { maxRuns, jobs = "1", accept = [] }: VerifyFlags) {
  if (!/^[1-9]\d*$/.test(maxRuns))
    throw new ConfigError(`--max-runs takes a whole number of 1 or more, and got \`${maxRuns}\`.`);
  if (!/^[1-9]\d*$/.test(jobs) || Number(jobs) > MAX_JOBS)
    throw new ConfigError(`--jobs takes a whole number from 1 to ${MAX_JOBS}, and got \`${jobs}\`.`);
  const unknown = accept.find((name) => !refs.includes(name));
  if (unknown !== undefined)
    throw new ConfigError(
      `--accept takes one of the branches to verify, spelled the same, and got \`${unknown}\`.`,
    );
  return { maxRuns: Number(maxRuns), jobs: Number(jobs), accept };
}

function describeOutcome({ passed, weakened, cutShort, failing }: Outcome): string {
  if (passed) return "passed";
  if (weakened) return "weakened";
  if (failing?.length === 0) return "did not find those tests";
  return cutShort ? "cut short" : "failed";
}

export function run(refs: string[], flags: VerifyFlags): Promise<number> {
  const limits = parseRunFlags(flags);
  const { maxRuns, jobs, accept } = parseSearchFlags(refs, flags);
  return withBatch(refs, flags, async (opened) => {
    const { batch, local, signal } = opened;
    const { base, branches } = batch;
    note(`Verifying ${formatCount(branches.length, "branch", "branches")} on ${base.name}`);
    const found = await openLocalChecks(
      {
        ...(await buildRequest(opened, limits, [base, ...branches])),
        jobs,
        onCheckout: (purpose) => purpose === TRIAL || note(`  checking ${purpose}`),
      },
      flags,
    );
    if (typeof found === "string") throw new ConfigError(adviseOnNoChecks(found, base.name));
    const { settings, findCause } = found;
    const checks = new CombinedChecks(settings, base.commit);
    let runs = 0;

    async function check(trial: Trial, cancelled: AbortSignal): Promise<Outcome> {
      const since = Date.now();
      const number = ++runs;
      const noteEnd = (how: string) =>
        note(
          `  ${jobs > 1 ? `run ${number} ` : ""}${how} after ${((Date.now() - since) / 1000).toFixed(1)} s`,
        );
      note(`Run ${number}: ${describeTrial(trial, base.name)}`);
      const tried = branches.filter(({ name }) => trial.names.includes(name));
      const outcome = await checks
        .check({
          ...trial,
          purpose: TRIAL,
          signal: cancelled,
          fetchHeads: async () =>
            tried.map(({ name, commit }) => ({ commit, isAccepted: accept.includes(name) })),
        })
        .catch((error: unknown) => {
          if (cancelled.aborted && !signal.aborted) noteEnd("was cancelled");
          throw error;
        });
      noteEnd(describeOutcome(outcome));
      return outcome;
    }

    const settle = flags.resolve ? { locker: found.locker } : undefined;
    const proof = await prove({
      ...batch,
      settle,
      check,
      cache: cacheInMemory(),
      maxRuns,
      jobs,
      runsBaseAhead: true,
    }).finally(checks.close);
    signal.throwIfAborted();
    proof.flaky ||= checks.seen.flaky.length > 0;
    const known = [base, ...branches].map(({ commit }) => commit);
    if (proof.commit && !(await local.copyToSource(proof.commit, known))) {
      note("The repository cannot be written to, so `git show` will not find the combined commit.");
    }
    const names = branches.map(({ name }) => name);
    const seen = toSeenVerdict(checks, settings.verify, base.commit);
    if (flags.json) for (const statement of formatStatements(seen)) note(statement);
    const cause = proof.baseFails ? findCause(base.commit, proof.baseLog) : undefined;
    if (flags.json && cause) note(formatCause(cause));
    console.log(
      flags.json
        ? JSON.stringify(buildReport(proof, names))
        : formatProof(
            proof,
            base.name,
            names,
            maxRuns,
            seen,
            cause,
            Boolean(found.commands.detected?.verify),
          ),
    );
    return hasFinding(proof) ? 1 : 0;
  });
}
