import { readFileSync } from "node:fs";
import { decodeText } from "./encoding.ts";
import { ConfigError, errorCode } from "../../text/errors.ts";

/** Throws for a file that exists but cannot be read, because using the defaults would hide that. */
export function readIfPresent(file: string): string | undefined {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    const code = errorCode(error) ?? "unknown error";
    if (code === "ENOENT") return undefined;
    throw new ConfigError(`${file} cannot be read (${code}). Make it a file that this user may read.`);
  }
}
