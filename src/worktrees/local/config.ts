import { CONFIG_PATHS, type ParsedConfig, parseRepositoryConfig } from "../../config/read/repository-file.ts";
import type { Mirror } from "../contract.ts";

/** The config as a commit has it. With no file there, every key has its default. */
export async function readConfigAt(mirror: Mirror, commit: string): Promise<ParsedConfig> {
  const files = await Promise.all(
    CONFIG_PATHS.map(async (name) => ({ name, text: await mirror.read(commit, name) })),
  );
  return parseRepositoryConfig(files.filter(({ text }) => text !== undefined));
}

/** `test-reports`, for a caller that has its own commands. Mistakes in the config then cost only that key. */
export async function readTestReports(
  mirror: Mirror,
  commit: string,
  warn: (message: string) => void,
): Promise<string[] | undefined> {
  const parsed = await readConfigAt(mirror, commit);
  if ("config" in parsed) return parsed.config["test-reports"];
  warn(["The base's config has mistakes, so its `test-reports` is not used:", ...parsed.problems].join("\n"));
  return undefined;
}
