import { z } from "zod";
import { CURLY_QUOTED, withPlainSpaces } from "../read/pasted-text.ts";

export const shellCommand = z.string().trim().min(1);

/** Quoted text and comments, which are left as they are. */
const LITERAL = /("(?:[^"\\]|\\.)*"|'[^']*'|(?<=^|\s)#[^\n]*)/s;

/** The time that it takes to pair quotes grows with the square of the length. */
const MAX_COMMAND_LENGTH = 20_000;

/** A shell treats neither no-break spaces as spaces, nor curly quotes as quotes. */
export function normalizeCommand(text: string): { value: string } | { problem: string } {
  if (text.length > MAX_COMMAND_LENGTH) return { value: text };
  const parts = text.split(LITERAL);
  const unquoted = parts.filter((_, index) => index % 2 === 0).join("");
  if (new RegExp(CURLY_QUOTED, "u").test(unquoted)) {
    return {
      problem:
        "has curly quotes, which a shell does not read as quotes. Type straight ones, or put straight ones around them.",
    };
  }
  return { value: parts.map((part, index) => (index % 2 === 0 ? withPlainSpaces(part) : part)).join("") };
}
