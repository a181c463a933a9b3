import { expect, test } from "vitest";
import { asConventional, isConventional, splitTitle } from "../../src/threads/text/subjects.ts";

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

test("a part's name before a colon is no conventional type", () => {
  expect(["net: retry on reset", "fix: retry on reset"].map(isConventional)).toEqual([false, true]);
});
