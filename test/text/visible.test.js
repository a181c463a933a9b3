import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBlocks } from "../../src/text/markdown/blocks.ts";
import { visibleText } from "../../src/text/markdown/visible.ts";
import { markdown, nodes, SEEDED } from "./markdown.js";

test.each([
  ["a <!-- hidden --> b", "a  b"],
  ["<!--\nhidden\n\n```\nhidden\n```\n-->\nb", "b"],
  ["a\n\n<!-- hidden\n\nhidden", "a"],
  ["<div>\n<!-- hidden\n\nhidden", "<div>"],
  ["<div>`<!-- hidden -->`</div>", "<div>``</div>"],
  ["a <?hidden?><![CDATA[hidden]]><!X hidden><hidden words>b", "a b"],
  ["a\u200b\u202e\u2066\u{e0068}\u{e0069}\ufe01\u200d\u3164b", "ab"],
  ["a&#x200b;&#917608;&zwnj;b", "ab"],
  ["👍\ufe0f\ufe0f\u{e0101}\u200d\u200d", "👍\ufe0f"],
  ["[//]: # (hidden)\n[c]: <> 'hidden\nhidden'\na", "a"],
  ["> - [c]: hidden\n\na", "a"],
  ["[a][b]\n\n[b]: https://a.b 'hidden'\n[b]: hidden", "[a][b]\n\n[b]: https://a.b"],
  ["a\n\n[^1]: hidden words", "a"],
  ["![hidden [hidden] `]`](a.png 'hidden')", "![](a.png)"],
  ["![hidden][b]\n\n[b]: a.png", "![][b]\n\n[b]: a.png"],
  ['[a](b "hidden") [](hidden)c', "[a](b) c"],
  ['[[a](b)](c "`") `<!-- hidden -->`', '[[a](b)](c "`") ``'],
  ['[a](b "`") <!-- hidden --> `', "[a](b)  `"],
  ['<img alt="hidden > hidden" src="https://a.b/c.png">', '<img src="https://a.b/c.png">'],
  ["> a <b\n> title='hidden'>b</b>", "> a <b>b</b>"],
  ["https://a.b/` <!-- hidden -->`", "https://a.b/` `"],
  ["```js hidden\na\n```", "```js\na\n```"],
  ["a|b\n-|-\n`c|<!-- hidden -->`\nd|e|hidden", "a|b\n-|-\n`c|`\nd|e"],
])("%j is seen as %j", (text, seen) => {
  expect(visibleText(text)).toBe(seen);
});

test.each([
  '```html\n<!-- a -->\n\n<img alt="b">\n[c]: d\n```',
  "- a\n\n  ~~~\n  <!-- b -->\n  ~~~",
  "    <!-- a -->",
  "`<!-- a -->` and ``![b](c) ` <T>``",
  "\\<!-- a --> 1 < 2 <!-- never closed",
  "- [ ] a [b] <https://a.b> <a@b.c> &amp; &#65;",
  "<details><summary>Log</summary>\n\na\n\n</details>",
  "a[^1]\n\n[^1]: a note",
  "| a | b |\n|---|:-:|\n| `c \\| d` | e |",
  "👩🏽‍💻 ❤️‍🔥 1️⃣ می‌خواهم क्‍ष",
])("%j is left as it is", (text) => {
  expect(visibleText(text)).toBe(text);
});

test("words are kept exactly when a CommonMark parser shows them", () => {
  fc.assert(
    fc.property(
      markdown,
      fc.constantFrom("<!-- Z Z -->", "![Z Z](b)", '[a](b "Z Z")', "Z Z"),
      markdown,
      (...parts) => {
        const text = parts.join("").replaceAll("\n-|-\n", "");
        fc.pre(!/[\\\]]$/.test(parts[0]) && !/(https|www)\S*`/.test(text));
        const holders = nodes(text).filter((node) =>
          [node.value, node.alt, node.title, node.meta].join().includes("Z Z"),
        );
        // What a browser makes of an HTML block is beyond the parser.
        fc.pre(
          holders.length === 1 &&
            !nodes(text).some((node) => node.type === "html" && node.value !== parts[1]),
        );
        const [{ type, value }] = holders;
        expect(visibleText(text).includes("Z Z")).toBe(type !== "html" && Boolean(value?.includes("Z Z")));
      },
    ),
    SEEDED,
  );
});

test("blocks hundreds of lines long are each found whole", () => {
  const lines = (line) => `${line}\n`.repeat(450);
  const parts = [
    `~~~\n${lines("<!-- a -->\n")}~~~\n`,
    `<!--\n${lines("```\n")}${"a".repeat(500)} --> b\n`,
    `${lines("> a")}lazy\n`,
    `- \`\`\`\n${lines("  a")}  \`\`\`\n`,
    lines("a"),
  ];
  const outline = (text) =>
    parseBlocks(text, { html: true })
      .filter(({ kind }) => kind !== "other")
      .map(({ kind, nested, lines }) => [kind, nested, lines.length]);
  expect(outline(parts.join("\n"))).toEqual([
    ["fenced", false, 902],
    ["html", false, 902],
    ["paragraph", true, 451],
    ["fenced", true, 452],
    ["paragraph", false, 450],
  ]);
});
