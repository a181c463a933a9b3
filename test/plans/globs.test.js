import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { globOf, matcherAnywhere, matcherOf, overlap } from "../../src/threads/plans/globs.ts";

const SEEDED = { seed: 20261225, numRuns: 120 };
const NAMES = ["a", "ab", ".b", "a.js", "b.js"];
const deeper = (paths) => paths.flatMap((path) => NAMES.map((name) => `${path}/${name}`));
const PATHS = [...NAMES, ...deeper(NAMES), ...deeper(deeper(NAMES))];
const name = fc.constantFrom(...NAMES, "*", "a*", "*b", "?", "a?", "*.js", "{a,b}.js", "{a,ab}", "**");
const globs = (last) =>
  fc.tuple(fc.array(name, { maxLength: 2 }), last).map(([folders, end]) => [...folders, end].join("/"));
const meet = (one, other) => overlap(globOf(one), globOf(other));

test("a glob that ends in a file's name matches what picomatch matches", () => {
  const glob = globs(fc.constantFrom("a.js", "*", "*.js", "a*", "?.js", "{a,b}.js", "*b"));
  fc.assert(
    fc.property(glob, (text) => {
      const theirs = picomatch(text, { dot: true });
      expect(PATHS.filter(matcherOf([text]))).toEqual(PATHS.filter((path) => theirs(path)));
    }),
    SEEDED,
  );
});

test("two globs that match one path overlap, whichever is named first", () => {
  const glob = globs(fc.oneof(name, fc.constantFrom("a/", "*/", "{a/ab,b.js}")));
  const outcomes = new Set();
  fc.assert(
    fc.property(glob, glob, (one, other) => {
      const common = PATHS.filter(matcherOf([one])).some(matcherOf([other]));
      outcomes.add(`${common} ${meet(one, other)}`);
      expect(meet(one, other)).toBe(meet(other, one) || common);
    }),
    SEEDED,
  );
  expect([...outcomes]).toEqual(expect.arrayContaining(["true true", "false false"]));
});

test.for([
  ["src/api", "src/api/deep/x.ts", true],
  ["src/api", "src/api-client/x.ts", false],
  ["./src//api/", "src/api/x.ts", true],
  [".github", ".github/workflows/ci.yml", true],
  ["utils/*/", "utils/dates/index.js", true],
  ["utils/*/", "utils/all.js", false],
  ["src/**", "src", false],
  ["app/[id]/(page).tsx", "app/[id]/(page).tsx", true],
  ["app/[id].tsx", "app/i.tsx", false],
  ["*.lock", "deep/deps.lock", false],
])("%s against %s is %s", ([glob, path, matches]) => {
  expect(matcherOf([glob])(path)).toBe(matches);
});

test.for([
  ["src/*.js", "src/*.ts"],
  ["src/a/**", "src/ab/**"],
  ["**/*.md", "src/**/*.ts"],
  ["utils/*/", "utils/all.js"],
])("%s and %s do not overlap", ([one, other]) => {
  expect(meet(one, other)).toBe(false);
});

test("a protected pattern with no slash counts at any depth, and as a folder", () => {
  const matches = matcherAnywhere(["*.pem", "CODEOWNERS", "conf.d", "./top.yml"]);
  const inside = ["b.pem", "a/b.pem", ".github/CODEOWNERS", "etc/conf.d/a", "top.yml"];
  expect([...inside, "a/top.yml", "b.pem.md"].filter(matches)).toEqual(inside);
});
