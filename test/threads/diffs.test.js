import { jsx } from "hono/jsx";
import { expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { code } from "../../src/text/markdown/escape.ts";
import { toCiReading } from "../../src/threads/model/ci.ts";
import { buildDiff } from "../../src/threads/views/diffs.ts";
import { summarizeEvidence } from "../../src/threads/views/evidence.ts";
import { parsePatch } from "../../src/threads/views/patch.ts";
import { Markdown } from "../../src/web/parts/markdown.tsx";
import { createHighlighter } from "../../src/web/review/highlight.ts";

const changed = (path, added, more) => ({ path, status: "modified", lines: { added, removed: 0 }, ...more });
const listLines = ({ hunks }) => hunks.flatMap(({ lines }) => lines);
const adding = (text) =>
  parsePatch(changed("a", 0, { patch: `@@ -0,0 +1 @@\n${text.replaceAll(/^/gm, "+")}\n` }));

test("every file is listed, and neither a lockfile nor a bundle takes another's room", async () => {
  const small = Array.from({ length: 98 }, (_, index) => changed(`src/${index}.js`, 10));
  const files = [
    changed("a.lock", 5, { isLockfile: true }),
    changed("bundle.js", 1),
    ...small,
    changed("z.js", 1),
  ];
  const readPatch = async ({ path }) => (path === "bundle.js" ? "x".repeat(200_000) : path);
  const diff = await buildDiff(files, undefined, readPatch);
  expect(diff.files).toHaveLength(101);
  expect(diff.files.filter(({ patch }) => !patch).map(({ path }) => path)).toEqual(["a.lock", "bundle.js"]);
  expect((await buildDiff(files, "a.lock", readPatch)).files).toMatchObject([{ patch: "a.lock" }]);
  const many = Array.from({ length: 3005 }, (_, index) => changed(`${index}`, 1));
  expect((await buildDiff(many, undefined, readPatch)).unlisted).toBe(5);
});

test("a patch is read with its numbers, its mode, and what was cut off", () => {
  const patch = `diff --git a/q.sql b/q.sql
old mode 100644
new mode 100755
--- a/q.sql
+++ b/q.sql
@@ -7,2 +9,2 @@ select
 same\r
--- a comment
+++ more
\\ No newline at end of file
[The rest of this patch is left out.]
`;
  const parsed = parsePatch({ status: "modified", patch, lines: { added: 4, removed: 1 } });
  expect(parsed).toMatchObject({ mode: "executable", missing: 3 });
  expect(listLines(parsed)).toEqual([
    { kind: "same", text: "same␍", before: 7, after: 9 },
    { kind: "removed", text: "-- a comment", before: 8 },
    { kind: "added", text: "++ more", after: 10 },
    { kind: "note", text: "No newline at end of file" },
  ]);
  const windows = parsePatch(changed("a", 2, { patch: "@@ -0,0 +1,2 @@\n+one\r\n+two\r\n" }));
  expect(listLines(windows).map(({ text }) => text)).toEqual(["one", "two"]);
});

test("a file that became a folder does not show the folder's files as its own", () => {
  const patch = `diff --git a/a b/a\ndeleted file mode 100644\n@@ -1 +0,0 @@\n-old\ndiff --git a/a/b b/a/b\nnew file mode 100644\n@@ -0,0 +1 @@\n+new\n`;
  expect(listLines(parsePatch({ status: "deleted", patch })).map(({ text }) => text)).toEqual(["old"]);
});

test("highlighting stops at its time limit, and works again for the next page", async () => {
  const hurried = await createHighlighter(5);
  expect(hurried("slow.js", adding("const a = f(1) / 2;\n".repeat(20_000)).hunks).size).toBe(0);
  const highlight = await createHighlighter(60_000);
  const { hunks } = adding("return 1");
  expect([...highlight("src/a.js", hunks).values()].flat()).toContainEqual({
    text: "return",
    kind: "hljs-keyword",
  });
  for (const path of ["LICENSE", "a.unknown", "constructor", "__proto__"])
    expect(highlight(path, hunks).size).toBe(0);
});

test("Markdown shows a table as one, and a pipe in code as it was typed", () => {
  const show = (props) => String(jsx("div", {}, Markdown(props)));
  const table = show({
    text: "> | Command | Result |\n> |---|---|\n> | `a \\| b` | **failed**<br><i>x</i> |",
  });
  expect(table).toContain('<th scope="col">Result</th>');
  expect(table).toContain("<code>a | b</code>");
  expect(table).toContain("<strong>failed</strong><br/>&lt;i&gt;x");
  expect(show({ text: code("a | b") })).toContain("<code>a | b</code>");
  expect(show({ text: "`grep 'a\\|b'`", verbatim: true })).toContain("a\\|b");
});

const passes = { commit: "head", steps: [{ command: "test", result: "passed" }], evidence: NO_EVIDENCE };
const ci = (commit, ...states) =>
  toCiReading(
    commit,
    states.map((state, index) => ({ name: `job ${index}`, state })),
  );

test.each([
  ["no CI", { verdict: passes }, "good", undefined],
  ["CI passes", { verdict: passes, ci: ci("head", "skipped", "passed") }, "good", "CI passes"],
  ["one job still runs", { verdict: passes, ci: ci("head", "passed", "running") }, "good", "CI is running"],
  [
    "a job was cancelled",
    { verdict: passes, ci: ci("head", "passed", "stopped") },
    "good",
    "CI gave no result",
  ],
  [
    "the 61st job fails",
    { verdict: passes, ci: ci("head", ...Array(60).fill("passed"), "failed") },
    "bad",
    undefined,
  ],
  ["only the failures were stored", { verdict: { ...passes, failedInCi: ["lint"] } }, "bad", undefined],
  ["CI passed on an older commit", { verdict: passes, ci: ci("older", "passed") }, "good", undefined],
  [
    "an older verdict",
    { verdict: { ...passes, commit: "older" }, ci: ci("head", "failed") },
    "calm",
    "CI fails",
  ],
])("the evidence in one line: %s", (_, results, tone, ciText) => {
  const summary = summarizeEvidence(results, "head");
  expect([summary.verdict.tone, summary.ci?.text]).toEqual([tone, ciText]);
});
