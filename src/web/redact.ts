import { REDACTED } from "../text/words.ts";

/** A word also begins after an escaped line end, and after a terminal's colour. */
const START = String.raw`(?<=^|\W|\\[nrt]|\[[\d;]{0,20}m)`;
/** Credentials that say what they are. None can span a tag. */
const TOKENS = [
  String.raw`(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(?:ant|proj)-|sk_live_)[\w.-]{20,}`,
  String.raw`(?:sk-[A-Za-z\d]{32,}|npm_[A-Za-z\d]{36}|AKIA[A-Z\d]{16}|AIza[\w-]{35})`,
].map((shape) => new RegExp(START + shape, "g"));

/** Between two lines of a key: a line end, and what `cat -n`, `grep -n` or a patch puts before the next. */
const BREAK = String.raw`(?:\s|\\[rn])+(?:(?:[\w./-]{1,200}[:-])?\d{1,7}(?:[:→-]|[ \t]+|\\t))?`;
/** Only the lines of a key itself, as in a file, a patch or JSON. What else follows such a header must stay in sight. */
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
  TOKENS.reduce((masked, shape) => masked.replaceAll(shape, REDACTED), text);
export const redactCredentials = (text: string) => redactTokens(text).replaceAll(PRIVATE_KEY, ` ${REDACTED}`);

/** Works on a whole page, so that no part of one can be forgotten. It finds secrets as they are, and not encoded. */
export function redactPage(html: string, secrets: string[]): string {
  const forms = secrets
    .map((secret) => secret.replaceAll(/[&<>"']/g, (character) => ESCAPES[character] ?? character))
    .toSorted((one, other) => other.length - one.length);
  return redactCredentials(forms.reduce((masked, form) => masked.replaceAll(form, REDACTED), html));
}
