import { createHash } from "node:crypto";
import type { Repository } from "../repository.ts";
import { fetchRepoConfig } from "./read.ts";

/** The default branch's schedules, and its digest. A schedule's own `digest` is a hash, which changes with each edit. */
export async function fetchSchedules(repository: Repository, { hadTimers = false } = {}) {
  const reading = await fetchRepoConfig(repository, { inherit: false });
  if ("problems" in reading) return { problems: reading.problems, hasSchedules: reading.hasSchedules };
  // To GitHub, a repository that is out of reach has no config. This then fails, so its timers are not forgotten.
  if (hadTimers && reading.schedules.length === 0 && !reading.digest)
    await repository.defaultBranch({ now: true });
  return {
    config: reading.config,
    ownBudget: reading.skipsFallback ? undefined : reading.config.budget,
    digest: reading.digest,
    schedules: reading.schedules.map((schedule) => ({
      ...schedule,
      digest: createHash("sha256").update(JSON.stringify(schedule)).digest("hex").slice(0, 16),
    })),
  };
}
