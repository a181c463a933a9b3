import { type Document, isAlias, isCollection, isNode, isPair, Lexer, Parser } from "yaml";

// Anyone can send a config or a plan, and one process reads them all. So each costly step checks a limit first.

const MAX_FILE_BYTES = 128 * 1024;
const MAX_TOKENS = 8000;
const MAX_ALIASES = 100;
const MAX_VALUES = 5000;
const MAX_DEPTH = 30;
export const MAX_MISTAKES = 100;

export const TOO_LARGE = `it is larger than ${MAX_FILE_BYTES / 1024} KB. Make it smaller.`;
export const TOO_MANY_VALUES = `it has more than ${MAX_VALUES} keys and values. Make it smaller.`;
export const ALIASES_TOO_LARGE =
  "its aliases (`*name`) cannot be expanded, or expand too far. Write the values out.";

export const isTooLarge = (text: string) => Buffer.byteLength(text) > MAX_FILE_BYTES;

/** Checks the limits with only the first stages of the parser, which are cheap and do not recurse. */
export function findExceededLimit(text: string): { why: string; line: number } | undefined {
  let [line, tokens, aliases, depth] = [1, 0, 0, 0];
  let firstAlias: number | undefined;
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    // YAML also nests without brackets.
    Array.from(parser.next(token));
    if (parser.stack.length > 2 * MAX_DEPTH)
      return { line, why: "its values are nested too deeply. Make them flatter." };
    if (token.includes("\n")) line += token.split("\n").length - 1;
    // Skip white space, comments, and the control characters that the lexer uses as markers.
    if (/^[\s#\p{Cc}]|^$/u.test(token)) continue;
    if (++tokens > MAX_TOKENS)
      return { line, why: `it has more than ${MAX_TOKENS} keys, values and signs. Make it smaller.` };
    if (token.startsWith("*")) {
      firstAlias ??= line;
      if (++aliases > MAX_ALIASES)
        return {
          line: firstAlias,
          why: `it has more than ${MAX_ALIASES} aliases (\`*name\`). Write the values out.`,
        };
    }
    if (token === "[" || token === "{") depth++;
    if (token === "]" || token === "}") depth--;
    if (Math.abs(depth) > MAX_DEPTH)
      return { line, why: `more than ${MAX_DEPTH} of its brackets are not paired. Pair them.` };
  }
  return undefined;
}

/** Counts with the aliases expanded, so an alias that contains itself always exceeds the limit. */
export function hasTooManyValues(document: Document): boolean {
  const targets = new Map<unknown, unknown>();
  const pending: unknown[] = [document.contents];
  for (let values = 0; pending.length > 0;) {
    const node = pending.pop();
    if (isNode(node) && ++values > MAX_VALUES) return true;
    if (isPair(node)) pending.push(node.key, node.value);
    if (isCollection(node)) pending.push(...node.items);
    if (isAlias(node)) {
      if (!targets.has(node)) targets.set(node, node.resolve(document));
      pending.push(targets.get(node));
    }
  }
  return false;
}
