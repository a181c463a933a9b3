import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { describe, expect, test } from "vitest";
import { code, fenced, escapeInline, escapePlainText, quote } from "../../src/text/markdown/escape.ts";
import { markdown, nodes, SEEDED } from "./markdown.js";

const PING = /(?<![a-z\d])@[a-z\d]/i;
const CLOSES =
  /\b(close[sd]?|fix(e[sd])?|resolve[sd]?)\b:?\s*(([\w-]+\/[\w-]+)?#\d|GH-\d|https:\S+\/issues\/\d)/i;
const MARKER = /<!--\s*coppice:/;

const read = (text) => text.replaceAll("\u2060", "");
const types = (text) => nodes(text).map(({ type }) => type);
const values = (text, type) => nodes(text).flatMap((node) => (node.type === type ? [node.value] : []));
const always = (check) => fc.assert(fc.property(markdown, check), SEEDED);

describe.each(Object.entries({ quote, inline: escapeInline, code, fenced, plain: escapePlainText }))(
  "%s",
  (_, escape) => {
    test.each([
      "Fixes #1",
      "closes: o/r#1",
      "RESOLVED GH-1",
      "fix https://github.com/o/r/issues/1",
      "fixed\n#1",
      "`closes #1`",
      "fi\u200bxes #1",
    ])("does not let %j close an issue", (text) => {
      expect(escape(text)).not.toMatch(CLOSES);
      expect(escape(text)).toMatch(/1/);
    });

    test("never holds a closing keyword, a marker or a control character", () => {
      always((text) => {
        const escaped = escape(text);
        expect(escaped).not.toMatch(CLOSES);
        expect(escaped).not.toMatch(MARKER);
        expect(escaped).not.toMatch(/(?![\n\t])\p{Cc}/u);
      });
    });
  },
);

describe("quote", () => {
  test("keeps formatting, links and code", () => {
    const lines = ["## Done", "- **a** [b](https://a.b/c_(d))", "- `List<@T>` <https://a.b> a@b.c, see #1"];
    expect(quote(lines.join("\r\n"))).toBe(lines.map((line) => `> ${line}`).join("\n"));
  });

  test.each([
    ["```make\nall:\n\t@echo <b>\n```", "all:\n\t@echo <b>"],
    ["1. Run\n   ~~~\n   a\n     b\n   ~~~", "a\n  b"],
    ["> ````\n> ```\n> ````", "```"],
    ["Log:\n\n    <a>\n      b", "<a>\n  b"],
    ["```\nnever closed", "never closed"],
  ])("keeps the code of %j", (text, content) => {
    expect(values(quote(text), "code")).toEqual([content]);
  });

  test("shows HTML as text and an image as a link", () => {
    const quoted = quote("<details>@org/team ![a](https://a.b/@c.png)");
    expect(read(values(quoted, "text").join(""))).toBe("<details>@org/team !a");
    expect(nodes(quoted).find(({ type }) => type === "link").url).toBe("https://a.b/%40c.png");
  });

  test.each(["fix&#101;s #1", "**Fixes** \\#1", "fixes [#1](x)", "fi**x**es #1", "fixes&nbsp;#1"])(
    "does not let %j close an issue once rendered",
    (text) => {
      expect(values(quote(text), "text").join("")).not.toMatch(CLOSES);
    },
  );

  test("keeps a table from splitting a code span open", () => {
    expect(quote("a|b\n-|-\n`c|<img>`|d")).toContain("`c\\|<img>`|d");
  });

  test("renders as one quote that does nothing and leaves what follows alone", () => {
    always((text) => {
      const quoted = quote(text);
      const page = fromMarkdown(`${quoted}\n\nafter`).children;
      expect(page.map(({ type }) => type)).toEqual(["blockquote", "paragraph"]);
      expect(types(quoted).filter((type) => /html|image|definition/.test(type))).toEqual([]);
      expect(values(quoted, "text").filter((value) => PING.test(value) || CLOSES.test(value))).toEqual([]);
      expect(quoted).not.toMatch(/^[^>]/m);
    });
  });
});

test("escapeInline reads as the text it was given, alone or as a link's text", () => {
  expect(read(values(escapeInline("1. *a*\n<b>|@c_d &amp;"), "text")[0])).toBe("1. *a* <b>|@c_d &amp;");
  always((text) => {
    const line = escapeInline(`${text}.`);
    expect(types(line)).toEqual(["root", "paragraph", "text"]);
    expect(values(line, "text")[0]).not.toMatch(PING);
    expect(types(`[${line}](x)`)).toEqual(["root", "paragraph", "link", "text"]);
    expect(line).not.toMatch(/^\/|\n|(?<!\\)\|/);
  });
});

test("code is one span that no table splits", () => {
  expect(code("npm test")).toBe("`npm test`");
  expect(values(code("`a`\nb"), "inlineCode")).toEqual(["`a` b"]);
  always((text) => {
    expect(types(code(text))).toEqual(["root", "paragraph", "inlineCode"]);
    expect(code(text)).not.toMatch(/(?<!\\)\|/);
  });
});

test("fenced is one block, without the terminal's codes", () => {
  const log = "\x1b[1;31mFAIL\x1b[0m\r\n\x1b]8;;https://a.b\x07link\x1b]8;;\x07\t\0ok\n";
  expect(fenced(log)).toBe("```\nFAIL\nlink\tok\n```");
  always((text) => {
    expect(types(`${fenced(text)}\nafter`)).toEqual(["root", "code", "paragraph", "text"]);
  });
});

test.each([
  "[skip ci]",
  "[CI SKIP]",
  "[no ci]",
  "[skip actions]",
  "[actions skip]",
  "skip-checks: true",
  "Co-authored-by: A <a@example.com>",
  "signed-off-by : A",
  "@octocat",
])("escapePlainText keeps %j readable but without effect", (line) => {
  const message = `Subject\n\n${line}`;
  expect(escapePlainText(message)).not.toContain(line);
  expect(read(escapePlainText(message))).toBe(message);
});

test("escapePlainText leaves ordinary text as it is", () => {
  const text = "Fix the prefix of a@example.com (#12) 👩‍💻";
  expect(escapePlainText(text)).toBe(text);
});
