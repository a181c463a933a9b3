import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { slug } from "../../src/text/slug.ts";
import { markdown, SEEDED } from "./markdown.js";

/** The names that git refuses as the end of a branch name. */
const refusedByGit = (names) =>
  execFileSync(
    "sh",
    [
      "-c",
      'for name; do git check-ref-format "refs/heads/coppice/12-a-$name" || echo "$name"; done',
      "sh",
      ...names,
    ],
    {
      env: { PATH: process.env.PATH },
      encoding: "utf8",
    },
  )
    .split("\n")
    .slice(0, -1);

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
  const titles = fc.sample(fc.oneof(markdown, fc.string(), fc.string({ unit: "binary" })), {
    ...SEEDED,
    numRuns: 150,
  });
  const slugs = [...new Set(titles.map(slug))];
  for (const name of slugs) expect(name).toMatch(/^[a-z\d][a-z\d-]{0,39}$/);
  expect(refusedByGit([...slugs, "a..b.lock"])).toEqual(["a..b.lock"]);
});
