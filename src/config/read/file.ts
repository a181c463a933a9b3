import { readFileSync } from "node:fs";
import { decodeText } from "./encoding.ts";
import { ConfigError } from "../../text/errors.ts";

/** A file that is there but cannot be read is a mistake: going on with defaults would hide it. */
export function readIfPresent(file: string): string | undefined {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    const code = error instanceof Error && "code" in error ? String(error.code) : "unknown error";
    if (code === "ENOENT") return undefined;
    throw new ConfigError([`${file} cannot be read (${code}). Make it a file that this user may read.`]);
  }
}
