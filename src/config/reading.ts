import { ConfigError } from "./error.ts";
import { parseConfig } from "./parse.ts";
import { REPOSITORY_CONFIG_PATH, type RepositoryConfig, repositoryFileSchema } from "./repository.ts";
import type { ScheduleConfig } from "./schedules.ts";

/** A repository's config, or its mistakes. With no file, every key has its default. */
export function readRepositoryConfig(
  text = "",
): { config: RepositoryConfig; schedules: ScheduleConfig[] } | { problems: string[] } {
  try {
    const { schedules, ...config } = parseConfig(repositoryFileSchema, text, REPOSITORY_CONFIG_PATH);
    return {
      config,
      schedules: Object.entries(schedules).map(([name, schedule]) => ({ name, ...schedule })),
    };
  } catch (error) {
    if (error instanceof ConfigError) return { problems: error.problems };
    throw error;
  }
}
