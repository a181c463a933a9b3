import type { ParsedConfig } from "../../config/read/repository-file.ts";
import { repositoryFileSchema } from "../../config/schema/repository.ts";
import { nearest } from "../../text/nearest.ts";

export type ValidConfig = Extract<ParsedConfig, { config: unknown }>;

/** The keys that say how a repository is prepared and checked. The agent of `/init` may change no other. */
export const INIT_KEYS = ["tools", "services", "env", "setup", "verify", "test-reports"];

/** The other keys whose meaning differs. How they are written does not count. */
export function listOtherChangedKeys(before: ValidConfig, after: ValidConfig): string[] {
  const read = ({ config, schedules, digest }: ValidConfig) =>
    new Map<string, unknown>(Object.entries({ ...config, schedules, digest }));
  const [old, proposed] = [read(before), read(after)];
  return Object.keys(repositoryFileSchema.shape).filter(
    (key) => !INIT_KEYS.includes(key) && JSON.stringify(old.get(key)) !== JSON.stringify(proposed.get(key)),
  );
}

/**
 * Blanks the lines of those keys and of their misspellings, so that the rest of a file with mistakes in them can be read.
 * It goes by lines, because such a file may not be YAML.
 */
export function withoutInitKeys(text: string): string {
  let isBlanked = false;
  return text.replaceAll(/^.+$/gm, (line) => {
    const key = /^["']?([\w.-]+)["']?\s*:/.exec(line)?.[1];
    if (key) isBlanked = INIT_KEYS.includes(nearest(key, Object.keys(repositoryFileSchema.shape)) ?? "");
    return isBlanked ? "" : line;
  });
}
