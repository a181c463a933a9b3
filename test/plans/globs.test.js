import { readFileSync } from "node:fs";
import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { parseGlob, createIgnoreMatcher, createMatcher, overlap } from "../../src/threads/plans/globs.ts";
import { labelled, task } from "./plan-simulation.js";

const SEEDED = { seed: 20261225, numRuns: 120 };
const NAMES = ["a", "ab", ".b", "a.js", "b.js"];
const FOLDERS = ["a", "ab", ".b"];
const deeper = (paths) => FOLDERS.flatMap((folder) => paths.map((path) => `${folder}/${path}`));
const PATHS = [...NAMES, ...deeper(NAMES), ...deeper(deeper(NAMES))];
const name = fc.constantFrom(
  ...NAMES,
  "*",
  "a*",
  "*b",
  "?",
  "a?",
  "*.js",
  "{a,b}.js",
  "{a,ab}",
  "**",
  "a[a-c]",
  "?[!b]*",
  "*.[jt]s",
);
const globs = (last) =>
  fc.tuple(fc.array(name, { maxLength: 2 }), last).map(([folders, end]) => [...folders, end].join("/"));
const meet = (one, other) => overlap(parseGlob(one), parseGlob(other));

test("a glob that ends in a file's name matches what picomatch matches", () => {
  const glob = globs(fc.constantFrom("a.js", "*", "*.js", "a*", "?.js", "{a,b}.js", "*b", "*.[i-k]s"));
  fc.assert(
    fc.property(glob, (text) => {
      const theirs = picomatch(text, { dot: true, posix: true });
      expect(PATHS.filter(createMatcher([text]))).toEqual(PATHS.filter((path) => theirs(path)));
    }),
    SEEDED,
  );
});

test("two globs that match one path overlap, whichever is named first", () => {
  const glob = globs(fc.oneof(name, fc.constantFrom("a/", "*/", "{a/ab,b.js}")));
  const outcomes = new Set();
  fc.assert(
    fc.property(glob, glob, (one, other) => {
      const common = PATHS.filter(createMatcher([one])).some(createMatcher([other]));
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
  ["app/[id].tsx", "app/x.tsx", false],
  ["app/[[...slug]]", "app/[[...slug]]/page.tsx", true],
  ["app/[id].[jt]s", "app/[id].ts", true],
  ["src/*.[ch]", "src/a.h", true],
  ["src/*.[ch]", "src/a.o", false],
  ["[ab].txt", "b.txt", true],
  ["v[^0-8]", "v9", true],
  ["v[^0-8]", "v8", false],
  ["a[*]", "ab", false],
  ["/src/*.{js, ts}", "src/a.ts", true],
  ["docs/**.md", "docs/deep/a.md", true],
  ["test**", "tests/deep/a.js", true],
  ["test**", "test.js", true],
  ["conf.d", "conf.d/a", true],
  ["cafe\u0301/", "caf\u00e9/a", true],
  ["*.lock", "deep/deps.lock", false],
])("%s against %s is %s", ([glob, path, matches]) => {
  expect(createMatcher([glob])(path)).toBe(matches);
});

test.for([
  ["src/*.js", "src/*.ts"],
  ["src/a/**", "src/ab/**"],
  ["**/*.md", "src/**/*.ts"],
  ["utils/*/", "utils/all.js"],
  ["src/*.[ch]", "src/*.[!ch]"],
  ["app/[slug]/**", "app/[...slug]/**"],
  ["pages/[id].tsx", "pages/[uid].tsx"],
  ["a.js", "**/*.md"],
])("%s and %s do not overlap", ([one, other]) => {
  expect(meet(one, other)).toBe(false);
});

test("a protected pattern with no slash counts at any depth, and as a folder", () => {
  const matches = createIgnoreMatcher(["*.pem", "CODEOWNERS", "conf.d", "./top.yml"]);
  const inside = ["b.pem", "a/b.pem", ".github/CODEOWNERS", "etc/conf.d/a", "top.yml"];
  expect([...inside, "a/top.yml", "b.pem.md"].filter(matches)).toEqual(inside);
});

test.for([
  ["src/*.[ch]", "src/main.c"],
  ["[a-m]/**", "b/x.js"],
  ["[Mm]akefile", "Makefile"],
  ["app/[id]/", "app/*/page.tsx"],
])("%s and %s overlap", ([one, other]) => {
  expect(meet(one, other)).toBe(true);
});

const protecting = (value) =>
  parseRepositoryConfig([{ name: "coppice.yml", text: `push:\n  protected: ${String(value)}\n` }]);

test.for([
  ['["*.[ch]"]', ["a.c", "src/b.h"], ["a.cc"]],
  ['"*.[c,h], /top"', ["a.c", "top/a"], ["src/top"]],
  ["|\n    *.pem\n    secrets/", ["a/b.pem", "a/secrets/b"], ["secrets"]],
  ['["{*.pem,etc/keys}"]', ["a/b.pem", "etc/keys/a"], ["a/etc/keys"]],
  ['["My Files/a??b"]', ["My Files/a, b"], ["a"]],
  ['["**/(admin)/[id]/My *.tsx"]', ["app/(admin)/[id]/My page.tsx"], ["a.tsx"]],
])("`push.protected: %s` protects what it names", ([value, inside, outside]) => {
  const isProtected = createIgnoreMatcher(protecting(value).config.push.protected);
  expect([inside, outside].flat().filter(isProtected)).toEqual(inside);
});

test.for([
  ["!docs/", "List the paths that are meant"],
  ["{a,!b}", "List the paths that are meant"],
  ["src\\keys", "Write `/` between folders"],
  ["{..,a}/b", "from the repository's root"],
  ["~/.ssh", "from the repository's root"],
  [":(glob)a", "from the repository's root"],
  ["*.@(c|h)", "`{a,b}`"],
  ["src/!(test)", "`{a,b}`"],
  ["^src/.*$", "not a regular expression"],
  ["[[:digit:]]*", "`[0-9]`"],
  ["*.[ch", "brackets are closed"],
  ["v{1..3}", "`[1-3]`"],
  ["{a,{b,c}}", "not nested"],
  ["src**js", "between slashes"],
  ["*.pem *.key", "an item of the list"],
  ["a.pem, b.key", "an item of the list"],
  ["a.pem;b.key", "an item of the list"],
  ["/docs/ @team", "an item of the list"],
  ["'*.pem'", "no quotes"],
])("the glob %s is refused, with its line and the fix", ([text, fix]) => {
  const { problems } = protecting(JSON.stringify([text]));
  expect(problems).toEqual([expect.stringContaining("coppice.yml:2: `push.protected[0]` must be ")]);
  expect(problems[0]).toContain(fix);
});

test("`/plan own` says what is wrong with a glob", () => {
  const planning = labelled({ tasks: [task("a")] }, "agent");
  planning.type("/plan own docs/ *.@(c|h)");
  expect(planning.said.at(-1)).toMatch(/`\*\.@\(c.*h\)` must be .* `\{a,b\}`/);
});

test("a document of format 1 opens with globs that a config file may no longer have", () => {
  const [issue] = JSON.parse(
    readFileSync(new URL("../formats/format-1.json", import.meta.url), "utf8"),
  ).issues;
  expect(parseIssue(JSON.stringify(issue)).config.push.protected).toContain("./coppice.{yml,yaml}");
  const globs = { push: { protected: ["*.@(c|h)"] }, plan: { shared: ["v{1..3}"] } };
  Object.assign(issue.config, globs);
  expect(parseIssue(JSON.stringify(issue)).config).toMatchObject(globs);
});
