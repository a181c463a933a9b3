import { ConfigError } from "./error.ts";
import { parseConfig } from "./parse.ts";
import { REPOSITORY_CONFIG_PATH, type RepositoryConfig, repositorySchema } from "./repository.ts";

/** A repository's config, or its mistakes. With no file, every key has its default. */
export function readRepositoryConfig(text = ""): { config: RepositoryConfig } | { problems: string[] } {
  try {
    return { config: parseConfig(repositorySchema, text, REPOSITORY_CONFIG_PATH) };
  } catch (error) {
    if (error instanceof ConfigError) return { problems: error.problems };
    throw error;
  }
}
