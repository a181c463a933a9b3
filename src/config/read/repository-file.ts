import { parseDocument } from "yaml";
import { findExceededLimit, isTooLarge, TOO_LARGE } from "./limits.ts";
import { ConfigError, describeDuplicateConfigs } from "../../text/errors.ts";
import { parseConfig } from "./parse.ts";
import { REPOSITORY_CONFIG_PATH, type RepositoryConfig, repositoryFileSchema } from "../schema/repository.ts";
import type { ScheduleConfig, Timing } from "../schema/schedules.ts";
import { normalizeYaml } from "./pasted-text.ts";

export const CONFIG_PATHS = [REPOSITORY_CONFIG_PATH, ".github/coppice.yaml"];
/** An owner's repository with this name holds the config for the repositories that have none. */
export const FALLBACK_REPOSITORY = ".github";
export const FALLBACK_PATHS = [...CONFIG_PATHS, "coppice.yml", "coppice.yaml"];

export const getConfigPaths = (name: string) =>
  name.toLowerCase() === FALLBACK_REPOSITORY ? FALLBACK_PATHS : CONFIG_PATHS;

export interface ConfigFile {
  /** The name to show in messages. */
  name: string;
  /** Absent when the file is too large to fetch. */
  text?: string;
}

export type ParsedConfig =
  | { config: RepositoryConfig; schedules: ScheduleConfig[]; digest?: Timing }
  /** `label` and `hasSchedules` are best guesses from the invalid file. A digest counts as a schedule. */
  | { problems: string[]; label: string; hasSchedules: boolean };

/** With no file, every key has its default. */
export function parseRepositoryConfig(files: ConfigFile[]): ParsedConfig {
  const [{ name, text } = { name: REPOSITORY_CONFIG_PATH, text: "" }] = files;
  try {
    if (files.length > 1) throw new ConfigError(describeDuplicateConfigs(files.map((file) => file.name)));
    if (text === undefined) throw new ConfigError(`${name}:1: The file is not read: ${TOO_LARGE}`);
    const { schedules, digest, ...config } = parseConfig(repositoryFileSchema, text, name);
    return {
      config: name === REPOSITORY_CONFIG_PATH ? config : { ...config, file: name },
      schedules: Object.entries(schedules).map(([key, schedule]) => ({ name: key, ...schedule })),
      digest,
    };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const written = text ?? "";
    const yaml = isTooLarge(written) ? written : normalizeYaml(written);
    // If the file is over a limit, parse only the line with the label.
    const head =
      isTooLarge(yaml) || findExceededLimit(yaml) ? (/^label:.{0,100}/m.exec(yaml)?.[0] ?? "") : yaml;
    const { label } = repositoryFileSchema.shape;
    return {
      problems: error.problems,
      label:
        label.safeParse(parseDocument(head, { uniqueKeys: false, prettyErrors: false }).get("label")).data ??
        label.parse(undefined),
      hasSchedules: /^["']?(schedules?|digest)\b/m.test(yaml),
    };
  }
}

/** Leaves out what starts work or opens an issue with no person there: each repository must ask for that in its own file. */
export function inheritConfig(parsed: ParsedConfig, from: string): ParsedConfig {
  if ("problems" in parsed) {
    const problems = [`This repository has no config file, so it takes that of ${from}.`, ...parsed.problems];
    return { ...parsed, problems, hasSchedules: false };
  }
  const { config } = parsed;
  return { config: { ...config, delegation: { ...config.delegation, from: [] } }, schedules: [] };
}
