import { blocks, type Block } from "../threads/text/blocks.ts";
import { leavesCommentOpen, spans } from "../threads/text/spans.ts";

export type FoundCommand =
  | { kind: "command"; name: string; text: string }
  | { kind: "unknown"; name: string };

const BARE = /^[^\S\n]*\/([a-z][a-z\d-]*)(?:[.!,:]?(?=\s|$))/i;
const PREFIXED = /^\s*\/coppice[.!,:]?(?:\s+\/?(\S+)|\s*$)/i;

const SIGNATURE = /^(?:-- ?|Sent from my \w+(?: \w+){0,3}|Get Outlook for \w+.{0,60})$/;
const FORWARDED = /^(?:-{2,} ?Original Message ?-{2,}|_{20,})\s*$/i;
const ATTRIBUTION = /^On .{0,300}\d.{0,300}\swrote:$|^.{0,200}\d.{0,200}<\s*[^\s@]+@[^\s@]+>.{0,40}:$/;

/**
 * The first command of a comment: one that starts a line of a top-level paragraph. `text` is the
 * rest of the comment. An unknown bare command may be another bot's, so it is passed over.
 */
export function findCommand(
  body: string | null,
  names: string[],
  { bare }: { bare: boolean },
): FoundCommand | undefined {
  if (!body || !/^[^\S\r\n]*\/[a-z]/im.test(body)) return undefined;
  const all = blocks(body, { html: true });
  const lines = all.flatMap((block) => block.lines);
  const end = endOfReply(all, lines);

  for (const index of commandLines(all)) {
    if (index >= end) break;
    const line = lines[index] ?? "";
    const prefixed = PREFIXED.exec(line);
    const match = prefixed ?? (bare ? BARE.exec(line) : null);
    if (!match) continue;
    const typed = (match[1] ?? "help").toLowerCase().replace(/(?<=.)[.!,:]$/, "");
    const name = names.find((known) => known.toLowerCase() === typed) ?? (match[1] ? undefined : "help");
    if (name !== undefined) {
      const text = [line.slice(match[0].length), ...lines.slice(index + 1, end)].join("\n").trim();
      return { kind: "command", name, text };
    }
    if (prefixed) return { kind: "unknown", name: typed };
  }
  return undefined;
}

/** The lines that a reader sees as the start of a line of the writer's own prose. */
function* commandLines(all: Block[]): Generator<number> {
  let quoted = 0;
  for (const block of all) {
    if (block.kind !== "html" && block.kind !== "paragraph") continue;
    const found = spans(block.lines.join("\n"), { html: block.kind === "html" });
    const open = block.kind === "paragraph" && !block.nested;
    let line = block.start;
    if (open && quoted === 0) yield line;
    for (const { kind, source } of found) {
      const tag = kind === "tag" ? /^<(\/?)(?:blockquote|code|pre)\b/i.exec(source) : null;
      if (tag) quoted = Math.max(0, quoted + (tag[1] ? -1 : 1));
      for (let breaks = source.split("\n").length - 1; breaks > 0; breaks--) {
        line++;
        if (open && quoted === 0 && kind === "text") yield line;
      }
    }
    if (leavesCommentOpen(found)) return;
  }
}

/** The index of the first line that a mail program added, or the number of lines. */
function endOfReply(all: Block[], lines: string[]): number {
  for (const block of all) {
    if (block.nested || (block.kind !== "paragraph" && block.kind !== "other")) continue;
    for (const [offset, line] of block.lines.entries()) {
      const index = block.start + offset;
      if (SIGNATURE.test(line) || introducesOriginal(lines, index)) return index;
    }
  }
  return lines.length;
}

function introducesOriginal(lines: string[], index: number): boolean {
  const [line = "", next = ""] = lines.slice(index, index + 2).map((each) => each.trim());
  if (FORWARDED.test(line)) return !line.startsWith("_") || next.startsWith("From:");
  if (line.startsWith("From: ")) return /^(?:Sent|Date): /.test(next);
  // Mail programs wrap a long "On … wrote:" line.
  const wrapped = line.startsWith("On ") && !next.startsWith("On ") ? `${line} ${next}` : line;
  return [line, wrapped].some((each) => each.endsWith(":") && ATTRIBUTION.test(each));
}
