import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Decodes UTF-8, or the UTF-16 that a byte-order mark announces. The mark is dropped. */
export const decodeText = (bytes: Uint8Array) => legacyHookDecode(bytes, "utf-8");

export const hasInvalidCharacters = (text: string) => text.includes("\uFFFD");
export const NOT_UTF8 = "has a character that is not UTF-8. Save the file as UTF-8.";
export const HAS_ZERO_BYTES =
  "has zero bytes, as UTF-16 with no byte-order mark does. Save the file as UTF-8.";

/** Splits at any kind of line end. A code fence around the whole text is blanked, which keeps the line numbers. */
export function splitLines(text: string): string[] {
  const lines = text.replace(/^\uFEFF+/, "").split(/\r{0,2}\n|\r/);
  const first = lines.findIndex((line) => line.trim() !== "");
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const isFenced = /^```\w*\s*$/.test(lines[first] ?? "") && lines[last]?.trim() === "```";
  return isFenced ? lines.with(first, "").with(last, "") : lines;
}
