import { expect, test } from "vitest";
import { escapePlainText } from "../../src/text/markdown/escape.ts";
import {
  asConventional,
  isConventional,
  splitTitle,
  wrapCommitMessage,
} from "../../src/text/commit-subjects.ts";
import { fillTemplate, followsTemplate } from "../../src/threads/wording/conventions.ts";

test.each([
  ["Title: fix: a thing\n\nWhy.", "fix: a thing", "Why."],
  ["All done.\n\n**Title:** `fix: a thing`\r\nWhy.", "fix: a thing", "All done.\n\nWhy."],
  ["## title: `a` and `b`", "`a` and `b`", ""],
  ["The title: is mid-sentence.", undefined, "The title: is mid-sentence."],
  ["1\n2\n3\n4\n5\ntitle: a key of some file", undefined, "1\n2\n3\n4\n5\ntitle: a key of some file"],
])("the title in %j", (summary, title, rest) => {
  expect(splitTitle(summary)).toEqual({ title, rest });
});

test.each([
  ["feat(ui)!: drop tabs", "feat(ui)!: drop tabs"],
  ["deps: raise zod", "deps: raise zod"],
  ["Fix: a thing", "fix: a thing"],
  ["Add a file.\n\nIt helps.", "chore: add a file\n\nIt helps."],
  ["CSV export", "chore: CSV export"],
])("%j as a conventional commit", (message, styled) => {
  expect(asConventional(message)).toBe(styled);
});

test("a component's name before a colon is no conventional type", () => {
  expect(["net: retry on reset", "fix: retry on reset"].map(isConventional)).toEqual([false, true]);
});

test("a fix that names an issue stays a fix, and closes nothing", () => {
  expect(
    ["fix(#12): a crash", "fix: #12 crashes"].map((title) => asConventional(escapePlainText(title))),
  ).toEqual(["fix(#\u206012): a crash", "fix: #\u206012 crashes"]);
});

test("no line of a conventional commit is longer than 100 characters, and no word of its body is lost", () => {
  const body = "word ".repeat(60).trim();
  const [subject, , ...lines] = wrapCommitMessage(`chore: ${"x".repeat(100)}\n\n${body}`).split("\n");
  expect(Math.max(...[subject, ...lines].map(({ length }) => length))).toBe(100);
  expect(lines.join(" ")).toBe(body);
});

test("a template keeps its own markup, takes none of the agent's, and fits whatever is written in it", () => {
  const template = "**What**:\n\n<details>\n\n**Logs**:\n\n</details>";
  const summary = "**What**: <img src=x>\n<details>\n**Logs**:\n\n```\n/usr/bin/env\n```\n</details>";
  expect([followsTemplate("Did it.", template), followsTemplate(summary, template)]).toEqual([false, true]);
  expect(fillTemplate(template)).toBe(template);
  expect(fillTemplate(template, summary)).toMatch(
    /^\*\*What\*\*: &lt;img>\n\n<details>\n[^]*\n\/usr\/bin\/env\n```\n\n<\/details>$/,
  );
  expect(fillTemplate(template, "a < ".repeat(9000)).length).toBeLessThanOrEqual(14_000);
});

test("what the agent leaves out of a template is appended blank", () => {
  const template =
    "## Why\n\n## Testing\n\n- [ ] By hand\n- [ ] By CI\n\n## Licence\n\nRead it.\n\n- [ ] I agree";
  expect(fillTemplate(template, "## Why\n\nSpeed.\n\n## Testing\n\n- [x] By hand")).toMatch(
    /- \[x\] By hand\n\n- \[ \] By CI\n## Licence\n\nRead it\.\n\n- \[ \] I agree$/,
  );
});

test.each([
  ["feat: Add export.\n\nIt helps.", "feat: add export\n\nIt helps."],
  ["API is slow", "chore: api is slow"],
  ["fix(ui)!: wait...", "fix(ui)!: wait"],
])("%j as commitlint wants it", (message, styled) => {
  expect(asConventional(message, { linted: true })).toBe(styled);
});
