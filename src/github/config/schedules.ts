import { createHash } from "node:crypto";
import type { Repository } from "../repository.ts";
import { fetchRepoConfig } from "./read.ts";

/** The default branch's schedules. `digest` changes whenever a schedule is edited. */
export async function fetchSchedules(repository: Repository) {
  const reading = await fetchRepoConfig(repository, { inherit: false });
  if ("problems" in reading) return { problems: reading.problems, hasSchedules: reading.hasSchedules };
  return {
    config: reading.config,
    schedules: reading.schedules.map((schedule) => ({
      ...schedule,
      digest: createHash("sha256").update(JSON.stringify(schedule)).digest("hex").slice(0, 16),
    })),
  };
}
