import type { Block } from "./blocks.ts";

const SIGNATURE = /^(?:-- ?|Sent from my \w+(?: \w+){0,3}|Get Outlook for \w+.{0,60})$/;
const ORIGINAL = /^-{2,} ?Original Message ?-{2,}$/i;
const MAX_ATTRIBUTION_LENGTH = 300;

/** The index of the first line that a mail program added to a reply, or else the number of lines. */
export function findEndOfReply(blocks: Block[]): number {
  const lines = blocks.flatMap((block) => block.lines);
  const own = blocks
    .filter(({ nested, kind }) => !nested && (kind === "paragraph" || kind === "other"))
    .flatMap((block) => block.lines.map((_, offset) => block.start + offset));
  const end = own.find((index) => startsFooter(lines, index)) ?? lines.length;
  const lastUnquoted = lines.findLastIndex((line, index) => index < end && /^\s*[^\s>]/.test(line));

  for (const index of own) {
    if (index >= end) break;
    const after = index + attributionLength(lines, index);
    if (after === index) continue;
    let next = after;
    while (lines[next]?.trim() === "") next++;
    // Some people answer below the quoted original, or between its lines.
    const answeredBelow = /^\s*>/.test(lines[next] ?? "") && lastUnquoted > next;
    if (!answeredBelow) return index;
  }
  return end;
}

function startsFooter(lines: string[], index: number): boolean {
  const [line = "", next = ""] = lines.slice(index, index + 2);
  if (SIGNATURE.test(line) || ORIGINAL.test(line.trim())) return true;
  if (/^_{20,}\s*$/.test(line)) return next.startsWith("From: ");
  return line.startsWith("From: ") && /^(?:Sent|Date): /.test(next);
}

/** How many lines an "On … wrote:" takes from here: mail programs wrap a long one. */
function attributionLength(lines: string[], index: number): number {
  const [line = "", next = ""] = lines.slice(index, index + 2).map((each) => each.trim());
  if (isAttribution(line)) return 1;
  return line.startsWith("On ") && !next.startsWith("On ") && isAttribution(`${line} ${next}`) ? 2 : 0;
}

/** In any language it has a date and ends in a colon. GitHub masks the address as `***@***.***`. */
function isAttribution(line: string): boolean {
  if (line.length > MAX_ATTRIBUTION_LENGTH || !line.endsWith(":") || line.startsWith("/")) return false;
  if (line.startsWith("On ") && line.endsWith(" wrote:")) return true;
  return /\b\d{4}\b/.test(line) && /(?:<\s*[^\s<@]+@[^\s>]+>|\*{3}@\*{3}).{0,30}$/.test(line);
}
