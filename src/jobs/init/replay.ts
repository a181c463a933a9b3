import { runChange } from "../../checks/failures.ts";
import { countDistinct } from "../../checks/results.ts";
import { Tree, withTree } from "../../checks/tree.ts";
import { limitEvidence, MAX_LOG_LENGTH, NO_EVIDENCE, type Step, type Verdict } from "../../checks/verdict.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { cut } from "../../text/cut.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { CHECK_CONFIG, CONFIG_REFUSALS } from "../../threads/wording/init.ts";
import { buildCheckSettings, toCommandsMethod } from "../deliver/run-checks.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { fetchRedactor } from "../repo/secrets.ts";
import type { Proposal } from "./proposal.ts";
import { fetchPresentConfig } from "./settings.ts";

/** A failure repeats before an agent is paid to fix it. */
const ATTEMPTS = { test: 2, command: 2 };

/** An agent chose the commands, so their results are nothing that other threads may build on. */
const NO_CACHE = { get: async () => undefined, set: async () => {} };

interface ReplayRequest {
  commit: string;
  base: { commit: string; branch?: string };
  proposal: Proposal;
  signal: AbortSignal;
}

/** Runs a config in a clean checkout. No base excuses a failure, and nothing is left to CI for having failed. */
export async function replay(job: IssueJob, repo: RepoMirror, request: ReplayRequest): Promise<Verdict> {
  const { commit, base, proposal, signal } = request;
  const about = { commit, tree: await repo.mirror.tree(commit), base: base.commit, replayed: true };
  async function refuse(why: string, passed: Step[] = []): Promise<Verdict> {
    const log = cut((await fetchRedactor(repo))(why), MAX_LOG_LENGTH);
    const step = { command: CHECK_CONFIG, result: "failed", ending: "a refusal", seconds: 0, log } as const;
    return { ...about, steps: [...passed, step] };
  }
  if ("refusal" in proposal) return refuse(proposal.refusal);
  const { verify, leftToCi } = proposal.commands;
  if (!Array.isArray(verify)) return refuse(CONFIG_REFUSALS.noCommands(verify));

  const commands = toCommandsMethod(proposal.commands, verify);
  const where = { base: base.commit, branch: base.branch };
  const settings = {
    ...(await buildCheckSettings(job, repo, { ...where, commands, signal })),
    cache: NO_CACHE,
  };
  const { flaky, ...found } = await withTree(new Tree(settings, commit, "the config"), (change) =>
    runChange({ settings, change, attempts: ATTEMPTS, testFiles: [] }),
  );
  const steps = found.steps.map((step): Step =>
    step.result === "passed" ? step : { ...step, result: "failed" },
  );
  const total = countDistinct(found.runs);
  if (total === 0 && steps.every(({ result }) => result === "passed"))
    return refuse(CONFIG_REFUSALS.noTests, steps);
  const checksChanged = commit === base.commit ? [] : [proposal.path];
  const evidence = limitEvidence({ ...NO_EVIDENCE, total, flaky, checksChanged });
  return { ...about, steps, evidence, leftToCi, substitutes: settings.substitutes };
}

/** The first step of `/init`. It costs nothing, and tells the agent what fails. */
export async function replayBase(
  job: IssueJob,
  repo: RepoMirror,
  { defaultTip: commit, defaultBranch: branch, config, commands }: RepoSettings,
  wanted: { publishingId: number; isWanted: (thread: Thread) => boolean },
): Promise<JobResult> {
  const { path, mistakes } = await fetchPresentConfig(repo, commit);
  const proposal = mistakes ? { path, refusal: mistakes.join("\n") } : { path, commands };
  const verdict = await job.watchThread(wanted.isWanted, (signal) =>
    replay(job, repo, { commit, base: { commit, branch }, proposal, signal }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    }),
  );
  if (!verdict) return { wait: 0 };
  const { publishingId } = wanted;
  await job.dispatch({ type: "base-replayed", thread: job.thread.id, publishingId, verdict, config });
}
