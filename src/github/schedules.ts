import { createHash } from "node:crypto";
import { readRepositoryConfig } from "../config/reading.ts";
import { REPOSITORY_CONFIG_PATH } from "../config/repository.ts";
import type { Repository } from "./client.ts";
import { readFile } from "./issues.ts";

/** The default branch's schedules. `digest` tells one wording of a schedule from the next. */
export async function readSchedules(repository: Repository) {
  const text = (await readFile(repository, REPOSITORY_CONFIG_PATH)) ?? "";
  const reading = readRepositoryConfig(text);
  if ("problems" in reading) return { ...reading, hasSchedules: /^["']?schedules?\b/m.test(text) };
  return {
    config: reading.config,
    schedules: reading.schedules.map((schedule) => ({
      ...schedule,
      digest: createHash("sha256").update(JSON.stringify(schedule)).digest("hex").slice(0, 16),
    })),
  };
}
