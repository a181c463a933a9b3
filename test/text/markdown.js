import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";

export const SEEDED = { seed: 20261225, numRuns: 600 };

const PIECES = [
  ["\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "a", "word", "é", "🎉", "\u200b", "\0", "\x1b[31m"],
  ["`", "``", "```", "\n```\n", "~~~", "> ", "- ", "1. ", "# ", "---", "*", "_", "\\", "|", "\n-|-\n"],
  ["[", "]", "(", ")", "](", "![", "!", '"', ":", "[a]: b", "![a](b)", "[a](b)", "https://a.b/", "www.a.b"],
  ["<", ">", "<b>", "<div>", "<img src=x>", "<!--", "-->", "<!-- coppice:status -->", "<pre>", "&", ";"],
  ["@", "@octocat", "&#64;", "&commat;", "fixes", "Closes ", "#1", "o/r#1", "GH-1", "/retry", "[skip ci]"],
].flat();

/** Text that is dense in the marks that mean something to Markdown or to GitHub. */
export const markdown = fc
  .array(fc.constantFrom(...PIECES), { maxLength: 30, size: "max" })
  .map((pieces) => pieces.join(""));

const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
let last;

/** Every node that a CommonMark parser finds, the root first. Several assertions on one text share one parse. */
export function nodes(text) {
  if (last?.text !== text) last = { text, nodes: flatten(fromMarkdown(text)) };
  return last.nodes;
}
