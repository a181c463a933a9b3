import { z } from "zod";
import { CombinedChecks } from "../../checks/combined.ts";
import type { JobResult } from "../../engine/queue/claim.ts";
import { fetchNamedChecks } from "../../github/ci/checks.ts";
import { waitsForBase } from "../../threads/repository/batch.ts";
import type { VerifyMethod } from "../../threads/repository/searches.ts";
import { buildCheckSettings } from "../deliver/run-checks.ts";
import { digest } from "../digest.ts";
import { repositoryEffect } from "../effect.ts";
import { redirectIfTagsMissing, type RepositoryJob, type WorkerContext } from "../job.ts";
import { openJobMirror, type RepoMirror } from "../repo/repo-mirror.ts";
import { fetchTrackedPulls } from "./tracked-pulls.ts";
import { fetchVerifyMethod } from "./trials.ts";

/** An outage ends with no commit, so a base that fails is also tried again after each of these waits. */
const WAITS_MS = [1, 5, 15, 30, 60, 120, 240, 480].map((minutes) => minutes * 60_000);

const triesSchema = z.object({ count: z.number(), nextAt: z.number() });

async function passesNow(
  job: RepositoryJob,
  repo: RepoMirror,
  method: Exclude<VerifyMethod, { kind: "none" }>,
  { branch, tip }: { branch: string; tip: string },
): Promise<boolean> {
  if (method.kind === "ci")
    return (await fetchNamedChecks(repo.repository, tip, method.names, branch)).checks.every(
      ({ state }) => state === "passed",
    );
  return job.interruptible(async (signal) => {
    const settings = await buildCheckSettings(job, repo, { commands: method, base: tip, branch, signal });
    const checks = new CombinedChecks(settings, tip);
    const trial = { commit: tip, repeat: false, purpose: "the base", fetchHeads: async () => [] };
    return (await checks.check(trial).finally(checks.close)).passed;
  });
}

/** Runs the checks on each base that PRs wait for. If they pass now, those PRs are checked again. */
async function recheckBases(job: RepositoryJob, worker: WorkerContext): Promise<JobResult> {
  const { engine, claim } = job;
  const waiting = (await fetchTrackedPulls(job)).filter(waitsForBase);
  if (waiting.length === 0) return;
  const repo = await openJobMirror(job, worker);
  const settings = await repo.fetchSettings();
  const redirect = redirectIfTagsMissing(worker, settings.config["runs-on"]);
  if (redirect) return redirect;

  const waits = [];
  for (const branch of new Set(waiting.map(({ base }) => base))) {
    const tip = await repo.fetchBaseTip(branch);
    const method = await fetchVerifyMethod(repo.repository, settings, branch);
    if (!tip || method.kind === "none") continue;
    const pulls = waiting.filter(({ base }) => base === branch);
    // Each PR that begins to wait gets all the tries.
    const newest = pulls.toSorted((one, other) => one.number - other.number).at(-1)?.head;
    const key = `base-tries:${claim.key.repo}:${digest([method, tip, newest])}`;
    const now = await engine.now();
    // A verdict that this very commit has just given is the first try.
    const isKnown = pulls.every(({ issue, thread }) => {
      const { verdict } = thread?.checks ?? issue ?? {};
      return (verdict?.onTopOf ?? verdict?.base ?? tip) === tip;
    });
    let tries = (await engine.cache.get(key, triesSchema)) ?? {
      count: 0,
      nextAt: isKnown ? now + (WAITS_MS[0] ?? 0) : now,
    };
    if (tries.count < WAITS_MS.length && tries.nextAt <= now) {
      const passed = await passesNow(job, repo, method, { branch, tip });
      for (const { issue, number } of passed ? pulls : [])
        if (issue) await job.dispatchTo(issue.key, { type: "base-mended", pull: number, tip });
      tries = { count: tries.count + 1, nextAt: (await engine.now()) + (WAITS_MS[tries.count + 1] ?? 0) };
    }
    await engine.cache.set(key, tries);
    if (tries.count < WAITS_MS.length) waits.push(tries.nextAt - now);
  }
  return waits.length > 0 ? { wait: Math.min(...waits) } : undefined;
}

export const recheckBasesEffect = repositoryEffect<"recheck-bases">({
  key: "one per document",
  queue: "batches",
  priority: "low",
  tries: 6,
  withoutAccess: "drop",
  run: recheckBases,
  // The next push adds it again.
  giveUp: "silently",
});
