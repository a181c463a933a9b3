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

/** Every node that a CommonMark parser finds. */
export function nodes(text) {
  const all = (node) => [node, ...(node.children ?? []).flatMap(all)];
  return all(fromMarkdown(text));
}

/** Repeated, each of these sends a naive pattern or a CommonMark parser into quadratic time. */
const HOSTILE = [
  [
    "> ",
    "- ",
    "[",
    "![",
    "]",
    "*a_",
    "`a``",
    "\\``",
    "a<!--",
    "a<?",
    '<a b="',
    "<a ",
    "[a](",
    "[a](b (",
    "\\",
  ],
  [" ", "\t", "-", "&", "@", "fixes-", "fixes ", "`a` ", "\x1b]", "\u200d", "www.", "a-", "1", "[ ", "[^a"],
].flat();

/**
 * The units for which 65,536 characters cost far more than eight times what 8,192 do; quadratic
 * time would cost 64 times. Processor time and a second try keep a busy machine out of the result.
 */
export function superlinear(work, more) {
  const cost = (unit, length) => {
    const text = `${unit.repeat(length / unit.length)}x`;
    const before = process.cpuUsage();
    work(text);
    return process.cpuUsage(before).user / 1000;
  };
  const grows = (unit) => {
    const large = cost(unit, 65_536);
    return large > 400 && large > 24 * cost(unit, 8192);
  };
  return [...HOSTILE, ...more].filter(grows).filter(grows);
}
