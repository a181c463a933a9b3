import { type Block, parseBlocks } from "../../text/markdown/blocks.ts";
import { findEndOfReply } from "../../text/markdown/email-reply.ts";
import { keepOwnText } from "../../text/markdown/own-text.ts";
import { nearest } from "../../text/nearest.ts";
import { toMention } from "../../text/words.ts";

export type FoundCommand =
  /** `above` is the text before the command. */
  { kind: "command"; name: string; text: string; above?: string } | { kind: "unknown"; name: string };

const BARE = /^\s*\/([a-z][a-z\d-]*)[.!,:]?(?=\s|$)/i;
const PREFIXED = /^\s*\/coppice[.!,:]?(?:[^\S\n]+\/?(\S+)|[^\S\n]*(?=\n|$))/i;
/** Not a part of an address or a path, and not a team. */
const MENTION = /(?<![a-z\d/\\@=])(@[a-z\d][a-z\d-]*)(?:\[bot\])?(?![a-z\d@-]|[/._][a-z\d])[,:]?/gi;

/** A quick test, which never misses a command. Without `app`, the App's login, a mention of anyone counts. */
export const mayHoldCommand = (body: string | null, app?: string) =>
  body !== null &&
  (/(?:^|[\r\n])[^\S\r\n]*\/[a-z]/i.test(body) || body.toLowerCase().includes(app ? toMention(app) : "@"));

/**
 * Finds the first command that starts a line of a top-level paragraph. `text` is the rest of the comment. An unknown
 * command without `/coppice` may be another bot's, so it is ignored. With no such command, a mention of `app` is one.
 */
export function findCommand(
  body: string | null,
  names: string[],
  { bare, app }: { bare: boolean; app?: string },
): FoundCommand | undefined {
  if (!body || !mayHoldCommand(body, app)) return undefined;
  const blocks = parseBlocks(body, { html: true });
  const lines = blocks.flatMap((block) => block.lines).slice(0, findEndOfReply(blocks));
  const own = keepOwnText(blocks).slice(0, lines.length);

  for (const index of listTopLevelLines(blocks)) {
    if (!own[index]?.trimStart().startsWith("/")) continue;
    const found = readCommand(lines[index] ?? "", names, bare);
    if (found?.kind === "command") {
      const text = [found.text, ...lines.slice(index + 1)].join("\n");
      return toCommand(found.name, text, lines.slice(0, index).join("\n"));
    }
    if (found) return found;
  }
  return app ? findMention(lines.join("\n"), own.join("\n"), names, app) : undefined;
}

const listTopLevelLines = (blocks: Block[]) =>
  blocks
    .filter(({ kind, nested }) => kind === "paragraph" && !nested)
    .flatMap(({ start, lines }) => lines.map((_, offset) => start + offset));

const toCommand = (name: string, text: string, above = ""): FoundCommand => ({
  kind: "command",
  name,
  text: text.trim(),
  above: above.trim() || undefined,
});

/** The command with which `text` begins. */
function readCommand(text: string, names: string[], bare: boolean): FoundCommand | undefined {
  const prefixed = PREFIXED.exec(text);
  const match = prefixed ?? (bare ? BARE.exec(text) : null);
  if (!match) return undefined;
  const typed = (match[1] ?? "help").toLowerCase().replace(/(?<=.)[.!,:]$/, "");
  const name = match[1] ? names.find((known) => known.toLowerCase() === typed) : "help";
  if (name !== undefined) return { kind: "command", name, text: text.slice(match[0].length) };
  return prefixed ? { kind: "unknown", name: typed } : undefined;
}

/** `@app /retry` is that command. Any other mention is `/agent`, with the whole comment as its text. */
function findMention(text: string, own: string, names: string[], app: string): FoundCommand | undefined {
  const mentions = [...own.matchAll(MENTION)]
    .filter(([, name]) => name?.toLowerCase() === toMention(app))
    .map((match) => ({
      before: text.slice(0, match.index),
      after: text.slice(match.index + match[0].length),
    }));
  for (const { before, after } of mentions) {
    // Below the mention, a command that counts has been found already, but for a short one with `bare-commands: false`.
    if (!/^[^\S\n]*\n?[^\S\n]{0,3}\//.test(after)) continue;
    const found = readCommand(after, names, true);
    if (found) return found.kind === "command" ? toCommand(found.name, found.text, before) : found;
    // Any other word after a slash may be a path.
    const typed = BARE.exec(after)?.[1]?.toLowerCase() ?? "";
    if (typed.length > 3 && nearest(typed, names)) return { kind: "unknown", name: typed };
  }
  const [first] = mentions;
  if (!first) return undefined;
  // The text is read for a thread's id and for `--base`. Behind the mention, another flag stays a part of the sentence.
  const isAddress = first.before.trim() === "" && !/^\s*(?:--|—|–)(?!base\b)[a-z]/i.test(first.after);
  return toCommand("agent", isAddress ? first.after : text);
}
