const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

const size = (text: string) => encoder.encode(text).length;
const continuesCharacter = (byte = 0) => (byte & 0b1100_0000) === 0b1000_0000;

/**
 * At most `maxBytes` of UTF-8, including the note about the cut, which becomes an ellipsis if it does not fit. Cut
 * text before quoting or fencing it: cutting afterwards could leave a fence open.
 */
export function cut(text: string, maxBytes: number, keep: "start" | "end" = "start"): string {
  const bytes = encoder.encode(text);
  if (bytes.length <= maxBytes) return text;

  const full = (count: number) =>
    keep === "start" ? `\n[… ${count} bytes cut]` : `[${count} bytes cut …]\n`;
  const note = [full, () => "…"].find((form) => size(form(bytes.length)) <= maxBytes);
  if (!note) return "";

  let kept = Math.floor(maxBytes) - size(note(bytes.length));
  while (kept > 0 && continuesCharacter(bytes[keep === "start" ? kept : bytes.length - kept])) kept--;
  const removed = bytes.length - kept;
  return keep === "start"
    ? decoder.decode(bytes.subarray(0, kept)) + note(removed)
    : note(removed) + decoder.decode(bytes.subarray(removed));
}

/** For an agent's report, whose main point may be at the start or at the end. */
export function cutMiddle(text: string, maxBytes: number): string {
  if (size(text) <= maxBytes) return text;
  const start = cut(text, maxBytes / 2).replace(/\n\[… \d+ bytes cut\]$/, "");
  return `${start}\n${cut(text.slice(start.length), maxBytes - size(start) - 1, "end")}`;
}
