import { type Document, isAlias, isCollection, isNode, isPair, Lexer } from "yaml";

// Anyone can send a file or a plan, and one process reads them all. So each step that costs more than a glance
// at the text is bounded before it is taken.

const LARGEST_FILE = 128 * 1024;
const MOST_TOKENS = 8000;
const MOST_ALIASES = 100;
const MOST_VALUES = 5000;
const DEEPEST = 30;
export const MOST_MISTAKES = 100;

export const TOO_LARGE = `it is larger than ${LARGEST_FILE / 1024} KB. Make it smaller.`;
export const TOO_MANY = `it has more than ${MOST_VALUES} keys and values. Make it smaller.`;
export const TOO_FAR = "its aliases (`*name`) cannot be expanded, or expand too far. Write the values out.";

export const isTooLarge = (text: string) => Buffer.byteLength(text) > LARGEST_FILE;

/** Why the text is too much to parse, if it is, and the line to look at. */
export function excessOfText(text: string): { why: string; line: number } | undefined {
  let [line, tokens, aliases, depth] = [1, 0, 0, 0];
  let firstAlias: number | undefined;
  for (const token of new Lexer().lex(text)) {
    if (token.includes("\n")) line += token.split("\n").length - 1;
    // The lexer marks what follows by control characters.
    if (/^[\s#\p{Cc}]|^$/u.test(token)) continue;
    if (++tokens > MOST_TOKENS)
      return { line, why: `it has more than ${MOST_TOKENS} keys, values and signs. Make it smaller.` };
    if (token.startsWith("*")) {
      firstAlias ??= line;
      if (++aliases > MOST_ALIASES)
        return {
          line: firstAlias,
          why: `it has more than ${MOST_ALIASES} aliases (\`*name\`). Write the values out.`,
        };
    }
    if (token === "[" || token === "{") depth++;
    if (token === "]" || token === "}") depth--;
    if (Math.abs(depth) > DEEPEST)
      return { line, why: `more than ${DEEPEST} of its brackets are not paired. Pair them.` };
  }
  return undefined;
}

/** Whether it has too many keys and values once its aliases are written out, as it has if one holds itself. */
export function expandsTooFar(document: Document): boolean {
  const targets = new Map<unknown, unknown>();
  const left: unknown[] = [document.contents];
  for (let values = 0; left.length > 0;) {
    const node = left.pop();
    if (isNode(node) && ++values > MOST_VALUES) return true;
    if (isPair(node)) left.push(node.key, node.value);
    if (isCollection(node)) left.push(...node.items);
    if (isAlias(node)) {
      if (!targets.has(node)) targets.set(node, node.resolve(document));
      left.push(targets.get(node));
    }
  }
  return false;
}
