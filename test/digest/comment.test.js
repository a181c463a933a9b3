import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { toQuietLink } from "../../src/github/client/hosts.ts";
import { formatDigest } from "../../src/threads/wording/digest/comment.ts";

const issuesUrl = toQuietLink("https://github.com/acme-corporation/online-shop/issues");
const format = (digest) =>
  formatDigest(
    { since: 0, ready: [], needs: [], landed: [], underWay: [], ...digest },
    { issuesUrl, timezone: "UTC", bareCommands: true },
  );
const ready = (pull, title) => ({ pull, title, base: "main", after: [], status: "batch", isProved: true });
const need = (on, text) => ({
  on,
  title: text,
  why: text,
  quote: text,
  actions: [{ command: "/agent <text>", does: "answers" }],
});
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1000));
const listNodes = (node) => [node, ...(node.children ?? []).flatMap(listNodes)];

test.for([
  "@octocat and @acme/team",
  "Fixes #7, GH-8 and other/repo#9.",
  "See (https://github.com/acme/shop/issues/7), or www.example.com",
  "One\n/land all\n# Two",
  "<Dialog> ![x](https://example.com/x.png) [a](b) **bold** `#7 <!-- coppice:status -->",
  "a`#7`b \\#8 ``` #9\\",
])("%j stays text, pings no one, and refers to nothing", (text) => {
  const comment = format({
    needs: [need(1, text)],
    ready: [ready(2, text)],
    landed: [{ pull: 3, title: text }],
  });
  const nodes = listNodes(fromMarkdown(comment));
  const links = nodes.filter(({ type }) => type === "link");
  expect(links.map(({ url }) => url)).toEqual(
    [1, 2, 3].map((number) => `https://redirect.github.com/acme-corporation/online-shop/issues/${number}`),
  );
  const prose = nodes.filter(
    (node) => node.type === "text" && !links.some(({ children }) => children.includes(node)),
  );
  expect(prose.map(({ value }) => value).join(" ")).not.toMatch(/@\w|#\d|gh-\d|:\/\/|www\./i);
  expect(nodes.filter(({ type }) => ["html", "image", "code"].includes(type))).toEqual([]);
  expect(nodes.filter(({ type }) => type === "heading")).toHaveLength(3);
  expect(comment).not.toMatch(/^\s*\/|<!-- coppice/m);
});

test("a link to another host stays as it is", () => {
  expect(toQuietLink("https://github.company.example/a/b/issues")).toBe(
    "https://github.company.example/a/b/issues",
  );
});

test("200 pull requests with long texts are all named in one comment", () => {
  const long = "A long title or question that goes on. ".repeat(50);
  const comment = format({
    ready: times(150, (number) => ready(number, long)),
    needs: times(50, (number) => need(number + 500, long)),
  });
  expect(comment.match(/\[#\d+\]/g)).toHaveLength(200);
  expect(Buffer.byteLength(comment)).toBeLessThan(65_400);
});

test("lists that cannot fit are cut, and the comment says so", () => {
  const long = "<長>".repeat(100);
  const comment = format({
    ready: times(1000, (number) => ready(number, long)),
    needs: times(1000, (number) => need(number, long)),
  });
  expect(Buffer.byteLength(comment)).toBeLessThan(65_400);
  expect(comment).toMatch(
    /Needs a person \(1000\)[^]*- and \d+ more[^]*And \d+ more[^]*Cost since[^]*lists were cut/,
  );
});
