import { CONFIG_PATHS, type ParsedConfig, parseRepositoryConfig } from "../../config/read/repository-file.ts";
import type { Mirror } from "../contract.ts";

/** The config as a commit has it. With no file there, every key has its default. */
export async function readConfigAt(mirror: Mirror, commit: string): Promise<ParsedConfig> {
  const files = await Promise.all(
    CONFIG_PATHS.map(async (name) => ({ name, text: await mirror.read(commit, name) })),
  );
  return parseRepositoryConfig(files.filter(({ text }) => text !== undefined));
}
