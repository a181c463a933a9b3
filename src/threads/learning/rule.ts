import { parseSpans } from "../../text/markdown/spans.ts";
import { visibleText } from "../../text/markdown/visible.ts";
import { printableLine } from "../../text/printable.ts";

export const MAX_RULE_LENGTH = 300;

/** Such words only point at the lesson. */
const POINTER =
  /^(please\s*)?((from\s+)?(this|that|it|(the\s+)?above)(\s+(review|thread|comment|one))?)?[\s,]*(please)?[.!]?$/i;
const SOURCE = /\s*\(\[#\d+\]\([^\s)]+\)\)\s*$/;
const ANSWER = /^[\s*_#>-]*(no\s+)?rule[*_]*:(?:\*\*|__)?\s*(\S.*)$/gim;

export const saysNothing = (text: string) => POINTER.test(text.trim());

/** The text as a rule, if it is one short line. */
export function asRule(text: string): string | undefined {
  if (/[\r\n]/.test(text.trim()) || saysNothing(text)) return undefined;
  const rule = printableLine(text)
    .replace(/^[-*+] /, "")
    .replace(/^["“]([^"“”]+)["”]$/, "$1");
  return rule.length <= MAX_RULE_LENGTH && /[\p{L}\d]/u.test(rule) ? rule : undefined;
}

/** Reads the last line `Rule: …` or `No rule: …` of an agent's message. */
export function parseRuleAnswer(message: string): { rule: string } | { why: string } {
  const [, no, text = message] = [...message.matchAll(ANSWER)].at(-1) ?? [];
  const rule = !no && text !== message && asRule(visibleText(text));
  return rule ? { rule } : { why: text };
}

/**
 * The rule as the text of a list item, with its link. It opens no block, and `@name` becomes code, since some harnesses
 * would read the file of that name in its place.
 */
export function formatRule(rule: string, source: { number: number; url: string }): string {
  const text = parseSpans(rule, { html: false })
    .map(({ kind, source: span }) =>
      kind === "text" ? span.replaceAll(/(?<=^|\s)@[^\s`]*[\w/]/g, "`$&`") : span,
    )
    .join("")
    .replace(/^(?=#+ |[-*+] |[<>]|```|~~~|\[[^\]]*\]:)|(?<=^\d+)(?=[.)] )/, "\\");
  return `${text} ([#${source.number}](${source.url}))`;
}

const normalize = (rule: string) =>
  rule
    .replace(SOURCE, "")
    .toLowerCase()
    .replaceAll(/[`\\]/g, "")
    .replaceAll(/\s+/g, " ")
    .replace(/[.!\s]+$/, "")
    .trim();

/** Whatever their links, case, spaces, code marks and full stops. */
export const isSameRule = (one: string, other: string) => normalize(one) === normalize(other);
