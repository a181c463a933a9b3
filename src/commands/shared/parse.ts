import { type Block, parseBlocks } from "../../text/markdown/blocks.ts";
import { parseDefinitions } from "../../text/markdown/definitions.ts";
import { findEndOfReply } from "../../text/markdown/email-reply.ts";
import { leavesCommentOpen, parseSpans } from "../../text/markdown/spans.ts";

type FoundCommand =
  /** `above` is the text before the command. */
  { kind: "command"; name: string; text: string; above?: string } | { kind: "unknown"; name: string };

const BARE = /^\s*\/([a-z][a-z\d-]*)[.!,:]?(?=\s|$)/i;
const PREFIXED = /^\s*\/coppice[.!,:]?(?:\s+\/?(\S+)|\s*$)/i;

/**
 * Finds the first command that starts a line of a top-level paragraph. `text` is the rest of the comment. An unknown
 * command without `/coppice` may be another bot's, so it is ignored.
 */
export function findCommand(
  body: string | null,
  names: string[],
  { bare }: { bare: boolean },
): FoundCommand | undefined {
  if (!body || !/(?:^|[\r\n])[^\S\r\n]*\/[a-z]/i.test(body)) return undefined;
  const all = parseBlocks(body, { html: true });
  const lines = all.flatMap((block) => block.lines);
  const end = findEndOfReply(all);

  for (const index of commandLines(all)) {
    if (index >= end) break;
    const line = lines[index] ?? "";
    const prefixed = PREFIXED.exec(line);
    const match = prefixed ?? (bare ? BARE.exec(line) : null);
    if (!match) continue;
    const typed = (match[1] ?? "help").toLowerCase().replace(/(?<=.)[.!,:]$/, "");
    const name = match[1] ? names.find((known) => known.toLowerCase() === typed) : "help";
    if (name !== undefined) {
      const text = [line.slice(match[0].length), ...lines.slice(index + 1, end)].join("\n").trim();
      return { kind: "command", name, text, above: lines.slice(0, index).join("\n").trim() || undefined };
    }
    if (prefixed) return { kind: "unknown", name: typed };
  }
  return undefined;
}

/** The indexes of the lines that start in the author's own prose: not in a quote, code or hidden text. */
function* commandLines(all: Block[]): Generator<number> {
  let quoted = 0;
  for (const block of all) {
    if (block.kind !== "html" && block.kind !== "paragraph") continue;
    const lines = block.kind === "html" ? block.lines : parseDefinitions(block).rest;
    const found = parseSpans(lines.join("\n"), { html: block.kind === "html" });
    const own = block.kind === "paragraph" && !block.nested && lines.length > 0;
    let line = block.start + block.lines.length - lines.length;
    if (own && quoted === 0) yield line;
    for (const { kind, source } of found) {
      const tag = kind === "tag" ? /^<(\/?)(?:blockquote|code|pre)\b/i.exec(source) : null;
      if (tag) quoted = Math.max(0, quoted + (tag[1] ? -1 : 1));
      for (let breaks = source.split("\n").length - 1; breaks > 0; breaks--) {
        line++;
        if (own && quoted === 0 && kind === "text") yield line;
      }
    }
    if (leavesCommentOpen(found)) return;
  }
}
