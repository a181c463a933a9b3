import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { findCommand } from "../../src/commands/shared/parse.ts";
import { fenced, escapeInline, quote } from "../../src/text/markdown/escape.ts";
import { markdown, nodes, SEEDED } from "../text/markdown.js";

const NAMES = ["retry", "fork", "help"];
const find = (body, bare = true) => {
  const found = findCommand(body, NAMES, { bare });
  return found && { ...found, above: undefined };
};
const retry = (text = "") => ({ kind: "command", name: "retry", text });
const WROTE = "On Tue, 3 Mar 2026 at 10:02, coppice[bot] ***@***.***> wrote:";

test.each([
  ["/retry", ""],
  ["/Retry", ""],
  ["/retry.", ""],
  ["  /retry \t \r\n", ""],
  ["/COPPICE  Retry claude", "claude"],
  ["Thanks!\r\n/retry with care\r\n\r\n  and tests\r\n", "with care\n\n  and tests"],
  ["> quoted\n\n/retry", ""],
  ["```\n/fork\n```\n/retry", ""],
  ["<!-- template -->\n/retry", ""],
  ["/lgtm\n/retry", ""],
  ["/retry\n/fork", "/fork"],
  ["/retry\n---", "---"],
  ["/retry fix *this*:\n> an error", "fix *this*:\n> an error"],
  ["/retry\n```\n--\nOn Monday she wrote:\n```", "```\n--\nOn Monday she wrote:\n```"],
  [`/retry now\r\n\r\n${WROTE}\r\n\r\n> /fork\r\n>\r\n`, "now"],
  [`/retry now\n${WROTE.replace(" wrote", "\nwrote")}\n> /fork`, "now"],
  [`/retry now\n\n${WROTE}\n> /fork\n\n-- \nA signature`, "now"],
  [`${WROTE}\n> /fork\n\n/retry now`, "now"],
  ["/retry now\n\nAm 03.03.2026 um 10:02 schrieb coppice <a@example.com>:\n> /fork", "now"],
  ["/retry now\n-- \nA signature", "now"],
  ["/retry now\n\nSent from my iPhone", "now"],
  [`/retry now\n\n${"_".repeat(32)}\nFrom: coppice\nSent: Tuesday\n\n/fork`, "now"],
])("%j is one command", (body, text) => {
  expect(find(body)).toEqual(retry(text));
});

test.each([
  null,
  "",
  "> /retry",
  "> quoted\n/retry",
  "- /retry",
  "1. step\n\n   /retry",
  "# /retry",
  "```\n/retry\n```",
  "~~~\n\n/retry",
  "    /retry",
  "`/retry`",
  "`a\n/retry\nb`",
  "<!--\n\n/retry\n\n-->",
  "> <!--\n\n/retry",
  "a <!--\n/retry\n-->",
  "<blockquote>\n\n/retry\n\n</blockquote>",
  "![a\n/retry\n](b.png)",
  "[a]: b '\n/retry\n'",
  "\\/retry",
  "Please /retry this",
  "/usr/bin/env",
  "/retry/logs",
  "/retry.sh",
  "/retrying",
  "/coppice/src",
  "/deploy",
  "Thanks\n\n-----Original Message-----\n\n/retry",
  `Thanks\n\n${WROTE}\n\n/retry`,
])("%j is not a command", (body) => {
  expect(find(body)).toBeUndefined();
});

test("/coppice answers for any name, and alone asks for help", () => {
  expect(find("/coppice Rerty now")).toEqual({ kind: "unknown", name: "rerty" });
  expect(find("/coppice ")).toEqual({ kind: "command", name: "help", text: "" });
});

test("with bare commands off, only the /coppice form counts", () => {
  expect(find("/retry", false)).toBeUndefined();
  expect(find("/fork\n/coppice retry", false)).toEqual(retry());
});

test("the text above a command is kept apart from its text", () => {
  expect(findCommand("Use v2.\r\n\r\n/retry now", NAMES, { bare: true })).toEqual({
    ...retry("now"),
    above: "Use v2.",
  });
});

test("a command is found after a log of any length", () => {
  for (const length of [197, 198, 199, 200, 398, 5000]) {
    expect(find(`\`\`\`\n${"/fork\n".repeat(length)}\`\`\`\n/retry`)).toEqual(retry());
  }
});

test("a command on the first line is found whatever follows", () => {
  fc.assert(
    fc.property(fc.mixedCase(fc.constant("/retry")), markdown, (command, rest) => {
      expect(find(`${command} ${rest}`)).toEqual(retry(rest.replaceAll("\r\n", "\n").trim()));
    }),
    SEEDED,
  );
});

test("a command counts exactly when a CommonMark parser puts it in the text of a top-level paragraph", () => {
  const holds = (node) =>
    (node.type === "text" && node.value.includes("/fork")) || node.children?.some(holds);
  fc.assert(
    fc.property(markdown, markdown, (before, after) => {
      const body = `${before}\n/fork ${after}`.replaceAll("/retry", "");
      // Where the browser or GitHub knows better than CommonMark, or an image may be meant, the cases above decide.
      fc.pre(!/<(pre|div)>|(https|www)\S*`|\]\[/.test(body));
      fc.pre(!nodes(before).some(({ type, value }) => type === "html" && /<!--(?![^]*-->)/.test(value)));
      const shown = fromMarkdown(body).children.some(
        (node) => /paragraph|heading/.test(node.type) && holds(node),
      );
      expect(find(body)?.name).toBe(shown ? "fork" : undefined);
    }),
    SEEDED,
  );
});

test("nothing that Coppice quotes is a command", () => {
  fc.assert(
    fc.property(markdown, fc.constantFrom(quote, fenced, escapeInline), (text, escape) => {
      expect(find(escape(`/retry\n${text}\n\n/retry`))).toBeUndefined();
    }),
    SEEDED,
  );
});
