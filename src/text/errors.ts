import { formatList } from "./words.ts";

/** Mistakes that a person must fix. Each problem is one line, ready to show. */
export class ConfigError extends Error {
  readonly problems: string[];

  constructor(problems: string | string[]) {
    super([problems].flat().join("\n"));
    this.name = "ConfigError";
    this.problems = [problems].flat();
  }
}

export const describeDuplicateConfigs = (files: string[]) =>
  `${formatList(files)} exist side by side, and only one can be the config. Keep one.`;

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Node's code for an error, such as `ENOENT`. */
export const errorCode = (error: unknown) =>
  error instanceof Error && "code" in error ? String(error.code) : undefined;

export function tryOrUndefined<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Starts work whose result may never be needed. Its failure is seen only by whoever awaits it. */
export function inAdvance<T>(work: Promise<T>): Promise<T> {
  work.catch(() => {});
  return work;
}
