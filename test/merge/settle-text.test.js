import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyEdits, diffLines } from "../../src/merge/settle/diff.ts";
import { settleFile } from "../../src/merge/settle/file.ts";
import { getSyntax, isChangelog, isLockfile } from "../../src/merge/settle/kinds.ts";
import { mergeText } from "../../src/merge/settle/text.ts";

const SEEDED = { seed: 20, numRuns: 300 };
const merge = (path, ancestor, older, newer) => mergeText({ ancestor, older, newer }, getSyntax(path));

/** Each side puts its text at the `§` of the file. */
const fill = (file, text) => file.replace("§", () => text);
const mergeAt = (path, file, older, newer) =>
  merge(path, fill(file, ""), fill(file, older), fill(file, newer));

const jsTest = (name) =>
  `\ntest("${name}", () => {\n  const app = start();\n\n  expect(app.${name}).toBe(true);\n});\n`;
const pyTest = (name) =>
  `\n\n@pytest.mark.slow\ndef test_${name}():\n    app = start("${name}")\n    assert app\n`;
const rustTest = (name) => `    #[test]\n    fn ${name}() {\n        assert!(run("${name}"));\n    }\n\n`;
const javaTest = (name) =>
  `\n  /**\n   * A test.\n   */\n  @Test\n  void ${name}()\n  {\n    check();\n  }\n`;
const rubyTest = (name) => `\n  it "${name}" do\n    expect(app).to be_ok\n  end\n`;
const KEPT = "# Changelog\n\n## [Unreleased]\n§\n## [1.0.0]\n\n### Added\n\n- old\n";

/** A file, with a way to write one addition to it. */
const PLACES = [
  ["a.test.js", `import "x";\n${jsTest("old")}§`, jsTest],
  ["a.test.js", `import "x";\n${jsTest("old")}§${jsTest("last")}`, jsTest],
  ["test_a.py", `import x\n${pyTest("old")}§`, pyTest],
  ["test_a.py", `import x\n§${pyTest("old")}`, pyTest],
  ["a.rs", `mod tests {\n§${rustTest("old")}}\n`, rustTest],
  ["A.java", `class A {\n${javaTest("old")}§}\n`, javaTest],
  ["a_spec.rb", `describe A do\n${rubyTest("old")}§end\n`, rubyTest],
  ["a.js", `import old from "old";\n§\nrun();\n`, (name) => `import ${name} from "${name}";\n`],
  ["a.js", `const all = [\n  "old",\n§];\n`, (name) => `  "${name}",\n`],
  [
    "a.js",
    `const all = [\n§  {\n    id: "old",\n    on: true,\n  },\n];\n`,
    (name) => `  {\n    id: "${name}",\n    on: true,\n  },\n`,
  ],
  ["a.yml", "all:\n§  - type: x\n    name: old\n", (name) => `  - type: x\n    name: ${name}\n`],
  ["Cargo.toml", '[package]\nname = "x"\n§', (name) => `\n[[bin]]\nname = "${name}"\ntest = false\n`],
  [".gitignore", "old\n§", (name) => `.${name}/\n`],
  ["CHANGELOG.md", "# Changes\n\n## Unreleased\n\n§- old\n", (name) => `- Add ${name}\n  to the app.\n`],
  ["CHANGELOG.md", "\xEF\xBB\xBF§- old\n", (name) => `- Add ${name}.\nThanks to all.\n`],
  ["CHANGELOG.md", KEPT, (name) => `\n### Add ${name} (#7)\n\nSee the docs.\n`],
  ["a.yml", "old:\n- x\n§", (name) => `${name}:\n- y\n- x\n`],
  ["a.rs", "struct A;\n§", (name) => `\npub const fn ${name}() -> u8 {\n    1\n}\n`],
  ["CHANGES.rst", "1.1\n---\n\n- old\n§\n1.0\n---\n", (name) => `- ${name} caf\xe9 \xa0\x85\xff\n`],
];

const names = fc.uniqueArray(fc.stringMatching(/^n[a-z]{1,4}$/), { minLength: 4, maxLength: 8 });
const dress = fc.record({ crlf: fc.boolean(), open: fc.boolean() }).map(({ crlf, open }) => (text) => {
  const ended = open ? text.replace(/\n$/, "") : text;
  return crlf ? ended.replaceAll("\n", "\r\n") : ended;
});
const places = fc.tuple(fc.constantFrom(...PLACES), dress).map(([[path, file, write], style]) => ({
  path,
  withAll: (added) => style(fill(file, added.map(write).join(""))),
}));

describe("for any place, line ends and additions", () => {
  test("branches that land one by one keep each addition whole, and in their order", () => {
    fc.assert(
      fc.property(places, names, ({ path, withAll }, added) => {
        const landed = added.reduce(
          (base, name) => merge(path, withAll([]), base, withAll([name])),
          withAll([]),
        );
        expect(landed).toBe(withAll(added));
      }),
      SEEDED,
    );
  });

  test("a squashed parent's addition is there once, whatever landed around it", () => {
    fc.assert(
      fc.property(
        places,
        names,
        fc.boolean(),
        fc.boolean(),
        ({ path, withAll }, [parent, child, x, y], early, late) => {
          const base = [...(early ? [x] : []), parent, ...(late ? [y] : [])];
          expect(merge(path, withAll([]), withAll(base), withAll([parent, child]))).toBe(
            withAll([...base, child]),
          );
        },
      ),
      SEEDED,
    );
  });
});

describe("for any lines", () => {
  const line = fc.constantFrom(
    "a",
    "b",
    "  c",
    "  c,",
    "}",
    "{",
    "",
    "# h",
    "## Unreleased",
    "- x",
    "@d",
    "[s]",
    '"""',
  );
  const text = fc.array(
    line.map((one) => `${one}\n`),
    { maxLength: 12 },
  );
  const syntax = fc.constantFrom("code", "sections", "prose", "changelog");

  test("the edits of a diff give the new text", () => {
    fc.assert(
      fc.property(text, text, (before, after) => {
        expect(applyEdits(before, diffLines(before, after), 0, before.length)).toEqual(after);
      }),
      SEEDED,
    );
  });

  test("a settled file has the lines of each side in their order, and no others", () => {
    const content = (all) =>
      all
        .split("\n")
        .filter(Boolean)
        .map((one) => one.replace(/,$/, ""));
    const holds = (all, some) =>
      some.every(
        (
          (at) => (one) =>
            (at = all.indexOf(one, at) + 1) > 0
        )(0),
      );
    let settled = 0;
    fc.assert(
      fc.property(text, text, text, text, syntax, (above, below, one, other, kind) => {
        const [ancestor, older, newer] = [[], one, other].map((added) =>
          [...above, "mark\n", ...added, "end\n", ...below].join(""),
        );
        const merged = mergeText({ ancestor, older, newer }, kind);
        if (merged === undefined) return;
        settled++;
        expect([older, newer].map((side) => holds(content(merged), content(side)))).toEqual([true, true]);
        expect(content(merged).length).toBeLessThanOrEqual(content(older).length + other.length);
      }),
      { ...SEEDED, numRuns: 2000 },
    );
    expect(settled).toBeGreaterThan(1000);
  });

  test("a line that both sides change in different ways is never settled", () => {
    fc.assert(
      fc.property(text, text, syntax, (above, below, kind) => {
        const [ancestor, older, newer] = ["1", "2", "3"].map((value) =>
          [...above, `is ${value}\n`, ...below].join(""),
        );
        expect(mergeText({ ancestor, older, newer }, kind)).toBeUndefined();
      }),
      SEEDED,
    );
  });
});

test.for([
  [
    "the same new heading",
    "CHANGELOG.md",
    KEPT,
    "\n### Added\n\n- a\n",
    "\n### Added\n\n- b\n",
    "\n### Added\n\n- a\n- b\n",
  ],
  [
    "each entry under its own heading",
    "CHANGELOG.md",
    KEPT,
    "\n### Added\n\n- a\n\n### Fixed\n\n- f\n",
    "\n### Added\n\n- b\n",
    "\n### Added\n\n- a\n- b\n\n### Fixed\n\n- f\n",
  ],
  [
    "headings in another order",
    "CHANGELOG.md",
    KEPT,
    "\n### Fixed\n\n- f\n\n### Added\n\n- a\n",
    "\n### Added\n\n- b\n\n### Fixed\n\n- g\n",
    "\n### Fixed\n\n- f\n- g\n\n### Added\n\n- a\n- b\n",
  ],
  ["lines like keys", "NEWS", "Fixed: x\n§", "Fixed: a\n", "Fixed: b\n", "Fixed: a\nFixed: b\n"],
  ["the first entries of a section", "CHANGELOG.md", KEPT, "\n- a\n", "\n- b\n", "\n- a\n- b\n"],
  ["a list with blank lines", "NEWS", "- x\n\n- y\n§", "\n- a\n", "\n- b\n", "\n- a\n\n- b\n"],
  [
    "the same new version",
    "CHANGES.rst",
    "§1.0\n---\n\n- old\n",
    "1.1\n---\n\n- a\n\n",
    "1.1\n---\n\n- b\n\n",
    "1.1\n---\n\n- a\n- b\n\n",
  ],
  [
    "a method, which stays in its class",
    "a.py",
    "class A:\n    x = 1\n§",
    "\n\ndef f():\n    pass\n",
    "\n    def m(self):\n        pass\n",
    "\n    def m(self):\n        pass\n\n\ndef f():\n    pass\n",
  ],
  [
    "a key, which stays in its table",
    "a.toml",
    "[a]\nx = 1\n§",
    "\n[b]\ny = 1\n",
    "y = 2\n",
    "y = 2\n\n[b]\ny = 1\n",
  ],
  [
    "a test that one side extends",
    "a.py",
    "x\n§",
    "def t():\n    a()\n",
    "def t():\n    a()\n    b()\n",
    "def t():\n    a()\n    b()\n",
  ],
  [
    "a line that the other's new test has too",
    "a.py",
    "def t():\n    a()\n§",
    "    assert ok\n",
    "def u():\n    assert ok\n",
    "    assert ok\ndef u():\n    assert ok\n",
  ],
  [
    "a list whose last item gains a comma",
    "a.js",
    "f([\n  z§\n]);\n",
    ",\n  a",
    ",\n  b,\n  c",
    ",\n  a,\n  b,\n  c",
  ],
  [
    "a list of objects with no last comma",
    "a.js",
    "f([\n  {\n    z\n  }§\n]);\n",
    ",\n  {\n    p\n  },\n  {\n    a\n  }",
    ",\n  {\n    p\n  },\n  {\n    b\n  }",
    ",\n  {\n    p\n  },\n  {\n    a\n  },\n  {\n    b\n  }",
  ],
])("settles %s", ([, path, file, older, newer, both]) => {
  expect(mergeAt(path, file, older, newer)).toBe(fill(file, both));
});

test.for([
  ["two functions of one name", "a.py", "x\n§", "def t():\n    a()\n", "def t():\n    b()\n"],
  ["two values of one key", "a.yml", "x: 1\n§", "port: 1\n", "port: 2\n"],
  ["two versions of one package", "requirements.txt", "x\n§", "flask==2\n", "flask>=3\n"],
  ["two bodies of one case", "a.js", "switch (x) {\n§}\n", "  case 1:\n    a();\n", "  case 1:\n    b();\n"],
  ["a step that each side may need", "a.js", "x();\n§", "a();\nflush();\n", "b();\nflush();\n"],
  ["a line of two paragraphs", "NEWS", "x\n§", "\nAdd a.\nBy: me\n", "\nAdd b.\nBy: me\n"],
  ["an item of two lists", "a.md", "x\n§", "\nA does:\n\n- one\n", "\nB does:\n\n- one\n"],
  ["an example for two texts", "a.md", "x\n§", "\nA:\n\n```\nrun\n```\n", "\nB:\n\n```\nrun\n```\n"],
  ["an item that would get another key", "a.yml", "a:\n- x\n§", "b:\n- z\n", "- y\n"],
  ["an else that would get another if", "a.py", "if a:\n    x\n§", "if b:\n    y\n", "else:\n    z\n"],
  [
    "a decorator that would get another function",
    "a.py",
    "x\n§def f(): pass\n",
    "@cache\n",
    "def g(): pass\n",
  ],
  [
    "two methods of one name",
    "a.js",
    "class A {\n§}\n",
    "  m() {\n    a();\n  }\n",
    "  m() {\n    b();\n  }\n",
  ],
  ["two steps of one name", "a.yml", "steps:\n§", "  - name: a\n    run: x\n", "  - name: a\n    run: y\n"],
  [
    "an entry and its amended copy",
    "NEWS",
    "- x\n§",
    `- ${"word ".repeat(9)}\n`,
    `- ${"word ".repeat(9)}(#7)\n`,
  ],
  ["two releases", "CHANGELOG.md", "# Changes\n§", "\n## 1.1\n\n- a\n", "\n## 1.2\n\n- b\n"],
  ["a comma that would land in a comment", "a.js", "f([\n  z§\n]);\n", ",\n  a // why", ",\n  b"],
])("leaves %s to an agent", ([, path, file, older, newer]) => {
  expect(mergeAt(path, file, older, newer)).toBeUndefined();
});

test("leaves an addition next to a changed line, and an import at two places, to an agent", () => {
  expect(merge("a.js", "a\nb\n", "A\nb\n", "a\nnew\nb\n")).toBeUndefined();
  expect(
    merge("a.py", "import m\n", "import p\nimport m\nimport a\n", "import m\nimport b\nimport p\n"),
  ).toBeUndefined();
});

describe("after the base cut a release", () => {
  const log = (unreleased, released = "") =>
    `# Changelog\n\n## Unreleased\n\n${unreleased}${released}## 1.0\n\n- first\n`;

  test.for([
    ["above", "- old\n\n", "- new\n- old\n\n", "", "- new\n\n"],
    ["below", "- old\n\n", "- old\n- new\n\n", "", "- new\n\n"],
    [
      "under a heading of",
      "### Fixed\n\n- old\n\n",
      "### Fixed\n\n- old\n- new\n\n",
      "",
      "### Fixed\n\n- new\n\n",
    ],
    ["after later ones and", "- old\n\n", "- old\n- new\n\n", "- later\n\n", "- later\n- new\n\n"],
  ])("an entry %s the released ones stays unreleased", ([, before, newer, since, expected]) => {
    const released = `## 1.1\n\n${before.replace("- old\n", "- old\n- other\n")}`;
    expect(merge("CHANGELOG.md", log(before), log(since, released), log(newer))).toBe(
      log(expected, released),
    );
  });

  test("an entry with no section to go to, or that is released already, is left to an agent", () => {
    const [ancestor, newer] = [log("- old\n\n"), log("- old\n- new\n\n")];
    const renamed = log("- old\n- other\n\n").replace("Unreleased", "1.1");
    expect(merge("CHANGELOG.md", ancestor, renamed, newer)).toBeUndefined();
    expect(
      merge("CHANGELOG.md", ancestor, log("", "## 1.1\n\n- old\n- new\n\n"), log("- old\n- new\n- b\n\n")),
    ).toBeUndefined();
  });
});

test("only text is settled, and of files that both sides add, only a changelog", async () => {
  const settle = async (path, ...texts) => {
    const [older, newer, ancestor] = texts.map((text) => Buffer.from(text, "latin1"));
    return (await settleFile(path, { ancestor, older, newer }))?.content.toString("latin1");
  };
  expect(await settle("a.txt", "\xff\na\n", "\xff\nb\n", "\xff\n")).toBe("\xff\na\nb\n");
  expect(await settle("a.txt", "\0\na\n", "\0\nb\n", "\0\n")).toBeUndefined();
  expect(await settle("a.json", "[".repeat(1e5), "[1]", "[]")).toBeUndefined();
  expect(await settle("a.js", "a();\n", "b();\n")).toBeUndefined();
  expect(await settle("changelog/7.md", "One way.\n", "Another way.\n")).toBeUndefined();
  expect(await settle("CHANGELOG.md", "# Log\n\n- a\n", "# Log\n\n- b\n")).toBe("# Log\n\n- a\n- b\n");
});

test("changelogs and lockfiles are known by their names", () => {
  const logs = [
    "CHANGELOG",
    "a/changelog.md",
    "CHANGES.rst",
    "History.md",
    "NEWS",
    "RELEASE_NOTES.md",
    "CHANGELOG-1.2.md",
    "docs/release-notes/2.md",
  ];
  const locks = [
    "package-lock.json",
    "a/yarn.lock",
    "pnpm-lock.yaml",
    "go.sum",
    "bun.lockb",
    "packages.lock.json",
  ];
  const others = [
    "history.ts",
    "src/changelog.js",
    "bin/history",
    "newsletter.md",
    "docs/history-api.md",
    "lock.ts",
    "block.json",
  ];
  const all = [...logs, ...locks, ...others];
  expect([all.filter(isChangelog), all.filter(isLockfile)]).toEqual([logs, locks]);
});
