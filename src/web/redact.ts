import { createRedactor } from "../text/redact.ts";
import { REDACTED } from "../text/words.ts";

/** The start of a word, which may also follow an escaped line end or a terminal's colour code. */
const START = String.raw`(?<=^|\W|\\[nrt]|\[[\d;]{0,20}m)`;
/** Tokens with a known prefix. No pattern can match across an HTML tag. */
const TOKENS = [
  String.raw`(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(?:ant|proj)-|sk_live_)[\w.-]{20,}`,
  String.raw`(?:sk-[A-Za-z\d]{32,}|npm_[A-Za-z\d]{36}|AKIA[A-Z\d]{16}|AIza[\w-]{35})`,
].map((pattern) => new RegExp(START + pattern, "g"));

/** Between two lines of a key: a line end, and what `cat -n`, `grep -n` or a patch puts before the next. */
const BREAK = String.raw`(?:\s|\\[rn])+(?:(?:[\w./-]{1,200}[:-])?\d{1,7}(?:[:→-]|[ \t]+|\\t))?`;
/** Matches only the lines of a key, as in a file, a patch or JSON. Other text after such a header must stay visible. */
const PRIVATE_KEY = new RegExp(
  String.raw`(?<=-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:${BREAK}-?[A-Za-z\d+/]{40,}={0,2})+` +
    String.raw`(?:${BREAK}-?[A-Za-z\d+/=]+(?=${BREAK}[+-]?-----END))?`,
  "g",
);

const ESCAPES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "'": "&#39;",
};

export const redactTokens = (text: string) =>
  TOKENS.reduce((rest, pattern) => rest.replaceAll(pattern, REDACTED), text);
const redactCredentials = (text: string) => redactTokens(text).replaceAll(PRIVATE_KEY, ` ${REDACTED}`);

/** Works on a whole page, so that no part can be forgotten. It does not find secrets that are encoded. */
export function redactPage(html: string, secrets: string[]): string {
  const escaped = secrets.map((secret) => secret.replaceAll(/[&<>"']/g, (sign) => ESCAPES[sign] ?? sign));
  return redactCredentials(createRedactor(escaped)(html));
}

/** For a patch that will be cut into lines and tokens. Each line of a key stays a line, so the numbers stay true. */
export function redactPatch(patch: string, secrets: string[]): string {
  const maskLines = (key: string) => key.replaceAll(/(?<=^|\n[ +-])[^\r\n]+/g, REDACTED);
  return redactTokens(createRedactor(secrets)(patch)).replaceAll(PRIVATE_KEY, maskLines);
}
