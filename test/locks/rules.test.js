import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findDeviation } from "../../src/environment/locks/deviation.ts";
import { draftLockfile } from "../../src/environment/locks/draft.ts";
import { canLock, findLockFormat } from "../../src/environment/locks/formats.ts";

const NPM = findLockFormat("package-lock.json");
const toJson = (packages) => `${JSON.stringify({ lockfileVersion: 3, packages }, undefined, 2)}\n`;

/** Each package is a version, or an entry. */
const npmLock = (packages) =>
  toJson(
    Object.fromEntries(
      Object.entries(packages).map(([name, entry]) => [
        `node_modules/${name}`,
        typeof entry === "string" ? { version: entry } : entry,
      ]),
    ),
  );
const toSides = ([ancestor, older, newer], format = npmLock) => ({
  ancestor: ancestor ? format(ancestor) : "",
  older: format(older),
  newer: format(newer),
});

test("a lockfile is known by its whole name, in any folder", () => {
  const names = ["web/yarn.lock", "go.sum", "bun.lockb", "old-yarn.lock", "yarn.lock/notes", "constructor"];
  expect(names.filter(canLock)).toEqual(["web/yarn.lock", "go.sum"]);
});

test("changes to different packages of a real lockfile give the text that has both", () => {
  const packages = Object.entries(
    JSON.parse(readFileSync(new URL("../../package-lock.json", import.meta.url), "utf8")).packages,
  )
    .filter(([name]) => !name.includes("/node_modules/"))
    .toSorted(([a], [b]) => (a < b ? -1 : 1));
  // By its place, a package is added, bumped or removed, by one side or by none.
  const change = (...sides) =>
    toJson(
      Object.fromEntries(
        packages.flatMap(([name, entry], index) => {
          const isDone = sides.includes(index % 2);
          const bumped = isDone ? { ...entry, version: "99.0.0" } : entry;
          const now = [isDone && entry, isDone && entry, bumped, !isDone && entry, entry][index % 5];
          return now ? [[name, now]] : [];
        }),
      ),
    );
  const sides = { ancestor: change(), older: change(0), newer: change(1) };
  const draft = draftLockfile(NPM, sides);
  expect(draft).toBe(change(0, 1));
  expect(findDeviation(NPM, sides, draft)).toBeUndefined();
  expect(findDeviation(NPM, sides, sides.older)).toMatch(/^for \S+ it locks/);
});

test.for([
  ["both add the file", [undefined, { b: "1" }, { a: "1" }], { a: "1", b: "1" }],
  [
    "one bumps a package, and the other changes a field of it",
    [{ a: { version: "1", dev: true } }, { a: { version: "2", dev: true } }, { a: "1" }],
    { a: "2" },
  ],
  [
    "both add a package, in different versions",
    [{ z: "1" }, { a: "1", z: "1" }, { a: { version: "2", bin: "a.js" }, z: "1" }],
    { a: "1", z: "1" },
  ],
])("the draft when %s", ([, versions, wanted]) => {
  expect(draftLockfile(NPM, toSides(versions))).toBe(npmLock(wanted));
});

test("a draft keeps Windows line ends, and takes the packages of TOML whole", () => {
  const cargoLock = (packages) =>
    [
      "version = 4\n",
      ...packages.map(
        ([name, version, more = ""]) => `[[package]]\nname = "${name}"\nversion = "${version}"\n${more}`,
      ),
    ]
      .join("\n")
      .replaceAll("\n", "\r\n");
  const shop = (name) => ["shop", "1", `dependencies = [\n "${name}",\n]\n`];
  const versions = [
    [["a", "1"], shop("a")],
    [["a", "1"], ["c", "1"], shop("c")],
    [["a", "2"], ["b", "1"], shop("b")],
  ];
  expect(draftLockfile(findLockFormat("Cargo.lock"), toSides(versions, cargoLock))).toBe(
    cargoLock([["a", "2"], ["b", "1"], ["c", "1"], shop("c")]),
  );
});

const from = (resolved) => ({ version: "1", resolved });
const [OLD, NEW] = ["a", "b"].map((digit) => from(`git+ssh://git.test/a#${digit.repeat(40)}`));

test.for([
  [
    "drops a bump",
    [{ a: "1" }, { a: "1" }, { a: "2" }],
    { a: "1" },
    "for a it locks 1, where the two sides together lock 2",
  ],
  [
    "brings back what was bumped",
    [{ a: "1" }, { a: "2" }, { a: "1" }],
    { a: "2", "b/node_modules/a": "1" },
    "for a it locks 1 and 2,",
  ],
  ["chooses between two bumps", [{ a: "1" }, { a: "2" }, { a: "3" }], { a: "3" }, "together lock 2 and 3"],
  ["upgrades another package", [{ a: "1" }, { a: "1" }, { a: "1" }], { a: "2" }, "for a it locks 2,"],
  [
    "adds a package",
    [{}, {}, {}],
    { "@shop/a": "1" },
    "for @shop/a it locks 1, where the two sides together lock nothing",
  ],
  ["loses a new package", [{}, {}, { a: "1" }], {}, "for a it locks nothing"],
  [
    "drops a new commit of the same version",
    [{ a: OLD }, { a: OLD }, { a: NEW }],
    { a: OLD },
    "that one side added",
  ],
  [
    "names a mirror",
    [{ a: OLD }, { a: OLD }, { a: OLD }],
    { a: from("https://me:word@mirror.test/a.tgz") },
    "registry mirror",
  ],
  [
    "names a mirror with escapes",
    [{}, { a: "1" }, {}],
    { a: from("a::__archiveUrl=https%3A%2F%2Fmirror.test") },
    "registry mirror",
  ],
  [
    "has another checksum",
    [{}, { a: "1" }, {}],
    { a: { version: "1", integrity: `sha512-${"Q".repeat(86)}==` } },
    "a checksum",
  ],
])("a new lockfile is declined if it %s", ([, versions, result, why]) => {
  const deviation = findDeviation(NPM, toSides(versions), npmLock(result));
  expect(deviation).toContain(why);
  expect(deviation).not.toContain(".test");
});

test.for([
  ["drops what nothing needs any more", [{ a: "1" }, { a: "1" }, { a: "1" }], {}],
  ["keeps what one side removed and the other needs", [{ a: "1" }, {}, { a: "1" }], { a: "1" }],
  [
    "has each side's version in its own place",
    [{}, { a: "1" }, { a: "2" }],
    { a: "1", "b/node_modules/a": "2" },
  ],
])("a new lockfile is taken if it %s", ([, versions, result]) => {
  expect(findDeviation(NPM, toSides(versions), npmLock(result))).toBeUndefined();
});
