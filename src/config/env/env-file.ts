import { parse } from "dotenv";
import { hasInvalidCharacters, splitLines, NOT_UTF8 } from "../read/encoding.ts";
import { CURLY_QUOTED } from "../read/pasted-text.ts";

/** The file may be another program's too, so only the lines of these variables are judged. */
const OURS =
  /\b(APP_ID|PRIVATE_KEY(_PATH)?|WEBHOOK_SECRET|HOST|PORT|LOG_LEVEL|GITHUB_API_URL|GITHUB_CLIENT_(ID|SECRET)|PUBLIC_URL|WEBHOOK_PROXY_URL|REDIS_URL|COPPICE_HOME|(ANTHROPIC|CLAUDE_CODE|OPENAI|GEMINI|GOOGLE_GEMINI|CURSOR)_\w+)\b/;
const ASSIGNMENT = /^(\s*(?:export\s+)?([\w.-]+)(?:\s*=|:\s)\s*)(.*)$/s;
/** As other shells and Compose files set a variable, or with no `=`. */
const OTHER_SYNTAX = new RegExp(
  String.raw`^\s*(?:(?:setx?|setenv|env|export|declare|-)\s+(?:-\w+\s+)?|\$env:)?["']?${OURS.source}["']?\s*[^\s#]`,
  "i",
);
const IN_CURLY_QUOTES = new RegExp(String.raw`^(${CURLY_QUOTED})\s*(#.*)?$`, "u");

export interface EnvFile {
  variables: Record<string, string>;
  /** The line that sets each variable. */
  lines: Map<string, number>;
  /** By variable: why its line cannot be trusted to mean what it is read as. It repeats no value. */
  doubts: Map<string, string>;
}

export function parseEnvFile(text: string): EnvFile {
  const written = splitLines(text.replaceAll(/[\u200B\u2060]/g, ""));
  const tidy: string[] = [];
  const lines = new Map<string, number>();
  const doubts = new Map<string, string>();
  for (let index = 0; index < written.length; index++) {
    const line = written[index] ?? "";
    const [, head = "", name, first = ""] = ASSIGNMENT.exec(line) ?? [];
    if (!name) {
      const meant = OTHER_SYNTAX.test(line) ? OURS.exec(line)?.[0] : undefined;
      if (meant && !lines.has(meant)) {
        lines.set(meant, index + 1);
        doubts.set(meant, `is on a line that cannot be read. Write it as ${meant}=value.`);
      }
      tidy.push(line);
      continue;
    }
    lines.set(name, index + 1);
    doubts.delete(name);
    const more = written.slice(index + 1, index + 1 + linesAfter(name, first, written.slice(index + 1)));
    index += more.length;
    const value = [first, ...more].join(name === "PRIVATE_KEY" ? " " : "\n");
    const curly = IN_CURLY_QUOTES.exec(value)?.[1];
    const doubt = OURS.exec(name)?.[0] === name ? doubtAbout(value, curly !== undefined) : undefined;
    if (doubt) doubts.set(name, doubt);
    tidy.push(head + (curly ? `'${curly.slice(1, -1)}'` : value));
  }
  return { variables: parse(tidy.join("\n")), lines, doubts };
}

/** How many of the following lines belong to a value: up to its closing quote, or the rest of a pasted key. */
function linesAfter(name: string, first: string, following: string[]): number {
  const quote = /^["'`]/.exec(first)?.[0];
  if (quote) {
    if (first.includes(quote, 1)) return 0;
    const end = following.findIndex((line) => line.includes(quote));
    return new RegExp(`^[^${quote}]*${quote}\\s*(#.*)?$`).test(following[end] ?? "") ? end + 1 : 0;
  }
  if (name !== "PRIVATE_KEY" || first.includes("-----END")) return 0;
  if (first.includes("-----BEGIN") || following[0]?.startsWith("-----BEGIN"))
    return following.findIndex((line) => line.includes("-----END")) + 1;
  // `base64` breaks its output into lines of one width, with a shorter one at the end.
  const width = first.trim().length;
  if (width !== 64 && width !== 76) return 0;
  const short = [...following, ""].findIndex(
    (line) => !/^[\w+/=]+$/.test(line.trim()) || line.trim().length !== width,
  );
  return short + (/^[A-Za-z\d+/]+={0,2}\s*$/.test(following[short] ?? "") ? 1 : 0);
}

function doubtAbout(value: string, isCurly: boolean): string | undefined {
  const [, quote, inner] = /^(["'`])(.*)\1\s*(?:#.*)?$/s.exec(value) ?? [];
  const meant = inner ?? value.replace(/(^|\s)#.*/s, "");
  if (hasInvalidCharacters(meant)) return NOT_UTF8;
  if (quote === "'" || isCurly) return undefined;
  if (/\$[{(]|^\$[A-Z_]+(\/|\s*$)/.test(meant))
    return "holds a `$` that only a shell would fill in. Write the value out, or put it in single quotes.";
  if (quote) return undefined;
  if (/^["'“„‘]/.test(meant))
    return "starts with a quote that does not close at its end. Put quotes around all of it.";
  if (meant.includes("#"))
    return "holds a `#`, which could be part of it or start a comment. Put the value in quotes, or a space before the comment.";
  return undefined;
}
