/** A file's text. Windows PowerShell and Notepad's "Unicode" write UTF-16. A byte-order mark stays, as U+FEFF. */
export function decodeText(bytes: Buffer): string {
  const [first, second] = bytes;
  const little = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const big = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (!little && !big) return bytes.toString();
  const pairs = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return (big ? pairs.swap16() : pairs).toString("utf16le");
}

/** Which of the older encodings it was cannot be told, so none is guessed. */
export const hasInvalidCharacters = (text: string) => text.includes("\uFFFD") || text.includes("\0");
export const NOT_UTF8 = "has a character that is not UTF-8. Save the file as UTF-8.";

/** No line changes its number. A code fence around the whole text, as copied from a page, is left out. */
export function splitLines(text: string): string[] {
  const lines = text.replace(/^\uFEFF+/, "").split(/\r{0,2}\n|\r/);
  const first = lines.findIndex((line) => line.trim() !== "");
  const last = lines.findLastIndex((line) => line.trim() !== "");
  const isFenced = /^```\w*\s*$/.test(lines[first] ?? "") && lines[last]?.trim() === "```";
  return isFenced ? lines.with(first, "").with(last, "") : lines;
}
