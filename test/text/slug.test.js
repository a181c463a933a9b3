import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { slug } from "../../src/text/slug.ts";
import { markdown, SEEDED } from "./markdown.js";

const gitTakes = (name) =>
  spawnSync("git", ["check-ref-format", `refs/heads/coppice/12-a-${name}`], {
    env: { PATH: process.env.PATH },
  }).status === 0;

test.each([
  ["Export CSV as UTF-8", "export-csv-as-utf-8"],
  ["Größe isn't café", "grosse-isnt-cafe"],
  ["🎉🎉🎉", "work"],
  ["!!! ???", "work"],
  ["", "work"],
  ["--force", "force"],
  ["a..b.lock", "a-b-lock"],
  ["x".repeat(256), "x".repeat(40)],
  ["seven77 ".repeat(32), "seven77-seven77-seven77-seven77-seven77"],
])("%j becomes %s", (title, expected) => {
  expect(slug(title)).toBe(expected);
});

test("git takes the branch of any title", () => {
  expect(gitTakes("a..b.lock")).toBe(false);
  fc.assert(
    fc.property(fc.oneof(markdown, fc.string(), fc.string({ unit: "binary" })), (title) => {
      expect(slug(title)).toMatch(/^[a-z\d][a-z\d-]{0,39}$/);
      expect(gitTakes(slug(title))).toBe(true);
    }),
    { ...SEEDED, numRuns: 150 },
  );
});
