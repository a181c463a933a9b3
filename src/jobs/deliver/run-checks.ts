import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { z } from "zod";
import { type CheckSettings, storedRunsSchema } from "../../checks/contract.ts";
import { weighChange, weighWithoutRun } from "../../checks/evidence.ts";
import { failsOnBase, INSTALL_TOOLS, limitEvidence, type Step, type Verdict } from "../../checks/verdict.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { expandBraces } from "../../config/schema/globs.ts";
import { MissingToolsError, provideEnvironment } from "../../environment/provide.ts";
import { PortInUseError } from "../../environment/services/ports.ts";
import { isNews, listFlakyTests, type TestsSeen } from "../../threads/repository/known-tests.ts";
import type { CommandsMethod } from "../../threads/repository/searches.ts";
import { digest } from "../digest.ts";
import type { Job } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { type CheckoutRequest, openCheckout } from "./checkouts.ts";

/** The results of a large suite take much room, and a base seldom stays the same for longer. */
const RESULTS_TTL_SECONDS = 3 * 24 * 3600;
/** A check that was left to CI is tried again after this, since an outage may have been the cause. */
const LEFT_TTL_SECONDS = 3600;

export function toCommandsMethod(commands: Commands, verify: string[]): CommandsMethod {
  const { setup, env, reports, tools, services, required, fromCi, leftToCi } = commands;
  return { kind: "commands", setup, verify, env, reports, tools, services, required, fromCi, leftToCi };
}

/** A tool that is missing fails every checkout, so nobody is blamed, and the base is tried again later. */
function toFailedStep(error: unknown): Step {
  if (!(error instanceof MissingToolsError || error instanceof PortInUseError)) throw error;
  return {
    command: INSTALL_TOOLS,
    result: "failed",
    ending: "a tool or service that is not available",
    seconds: 0,
    log: error.message,
  };
}

/** What src/checks needs in order to run the repository's checks on this worker. */
export async function buildCheckSettings(
  job: Job,
  repo: RepoMirror,
  request: CheckoutRequest & { commands: CommandsMethod },
): Promise<CheckSettings> {
  const { engine, claim } = job;
  const { setup, verify, env, reports, fromCi, leftToCi } = request.commands;
  const provided = await provideEnvironment(repo.worker, request.commands, request.signal).catch(
    toFailedStep,
  );
  const environment = "apply" in provided ? provided : undefined;
  const getKey = (tree: string) =>
    `results:${claim.key.repo}:${digest([setup, verify, env, reports, fromCi, environment?.id])}:${tree}`;
  return {
    mirror: repo.mirror,
    async openCheckout(commit, _purpose, own) {
      const signal = own ? AbortSignal.any([request.signal, own]) : request.signal;
      return "apply" in provided
        ? openCheckout(job, repo, { ...request, signal }, provided, commit)
        : provided;
    },
    verify,
    fromCi,
    leftToCi,
    source: await repo.fetchTrustedTip(),
    substitutes: environment?.substitutes,
    reports: reports?.flatMap(expandBraces),
    knownFlaky: listFlakyTests(await job.readRepository(), await engine.now()),
    exclusive: (tree, work) =>
      engine.locks.with(getKey(tree), { lease: claim.lease, signal: request.signal }, work),
    cache: {
      async get(tree) {
        const packed = await engine.cache.get(getKey(tree), z.string());
        if (packed === undefined) return undefined;
        const json = await promisify(gunzip)(Buffer.from(packed, "base64"));
        return storedRunsSchema.safeParse(JSON.parse(json.toString())).data;
      },
      async set(tree, runs) {
        const packed = await promisify(gzip)(JSON.stringify(runs));
        const ttl = runs.some(({ left }) => left) ? LEFT_TTL_SECONDS : RESULTS_TTL_SECONDS;
        await engine.cache.set(getKey(tree), packed.toString("base64"), ttl);
      },
    },
  };
}

/** Stores, for the repository, which tests are flaky and which fail on a base. */
export async function rememberTests(job: Job, seen: TestsSeen): Promise<void> {
  if (isNews(await job.readRepository(), seen))
    await job.dispatchToRepository({ type: "tests-seen", ...seen });
}

interface CheckRequest {
  commit: string;
  /** The base branch, the commit of it that `commit` builds on, and its newest one. */
  base: { branch?: string; commit: string; tip?: string };
  commands: Commands;
  /** The checks are known to fail on the commit that it builds on. */
  wasWaiting?: boolean;
  signal: AbortSignal;
}

/** Gives a commit its verdict. If the checks fail on the commit that it builds on, it is tried on the newest one. */
export async function runChecks(job: Job, repo: RepoMirror, request: CheckRequest): Promise<Verdict> {
  const { commit, base, commands, signal } = request;
  const { mirror, author } = repo;
  const { verify, leftToCi } = commands;
  if (!Array.isArray(verify)) {
    const verdict = await weighWithoutRun(mirror, base.commit, commit, verify);
    return { ...verdict, leftToCi, evidence: verdict.evidence && limitEvidence(verdict.evidence) };
  }

  async function weigh(method: CommandsMethod, onto: string, change: string): Promise<Verdict> {
    const settings = await buildCheckSettings(job, repo, {
      commands: method,
      base: onto,
      branch: base.branch,
      signal,
    });
    const verdict = await weighChange(settings, onto, change);
    const evidence = verdict.evidence && limitEvidence(verdict.evidence);
    if (evidence && base.branch) {
      const failing = evidence.total > 0 && !failsOnBase(verdict) ? evidence.alreadyFailing : undefined;
      await rememberTests(job, { base: base.branch, flaky: evidence.flaky, failing });
    }
    return {
      ...verdict,
      evidence,
      commit,
      base: base.commit,
      onTopOf: onto === base.commit ? undefined : onto,
    };
  }

  const method = toCommandsMethod(commands, verify);
  const first = request.wasWaiting ? undefined : await weigh(method, base.commit, commit);
  if (first && !failsOnBase(first)) return first;
  const { tip = base.commit } = base;
  const merged =
    tip === base.commit ? undefined : await mirror.merge(tip, commit, "Try on the newest base", author);
  if (merged && "commit" in merged) return weigh(method, tip, merged.commit);
  return first ?? weigh(method, base.commit, commit);
}
