import { expect } from "vitest";
import { update } from "../../src/merge/update/update.ts";
import { author, lines, page, test } from "./repository.js";

/** Gives a function that merges two sets of changes to `files`, with some choices. */
function diverge(repo, files, ourChanges, theirChanges) {
  const base = repo.commit([], files);
  const ours = repo.commit(base, ourChanges);
  const theirs = repo.commit(base, theirChanges);
  const merge = (...choices) =>
    update({ mirror: repo.mirror, ours, theirs, choices, message: "Sync", author });
  const resolved = async (...choices) => repo.files((await merge(...choices)).commit);
  return { base, ours, theirs, merge, resolved };
}

test("a clean update is a merge commit, unless there is nothing to take", async ({ repo }) => {
  const { base, ours, theirs, merge } = diverge(repo, { a: "0" }, { b: "1" }, { c: "2" });
  const request = { mirror: repo.mirror, message: "Sync", author };
  const { commit } = await merge();
  expect(repo.parents(commit)).toEqual([ours, theirs]);
  expect(repo.files(commit)).toEqual({ a: "0", b: "1", c: "2" });
  expect(await update({ ...request, ours: commit, theirs })).toEqual({ kind: "merged", commit, settled: [] });
  expect(repo.parents((await update({ ...request, ours: base, theirs })).commit)).toEqual([base, theirs]);
});

test("conflicts are shown as hunks, and choices keep what merged cleanly", async ({ repo }) => {
  const { ours, merge, resolved } = diverge(
    repo,
    { a: page(), b: "0\n" },
    { a: page({ 0: "ours", 8: "only ours", 19: "ours" }), b: "ours\n" },
    { a: page({ 0: "theirs", 12: "only theirs", 19: "theirs" }), b: "theirs\n" },
  );
  const hunk = "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs";
  const merged = (text) => page({ 0: text, 8: "only ours", 12: "only theirs", 19: text });

  const { files, marked } = await merge({ side: "theirs", path: "b" }, { side: "ours", path: "other" });
  expect(files).toEqual([
    {
      path: "a",
      hunks: lines(hunk, "line 1", "line 2", "line 3", "...", "line 16", "line 17", "line 18", hunk),
    },
  ]);
  expect(repo.parents(marked)).toEqual([ours]);
  expect(repo.files(marked)).toEqual({ a: merged(hunk), b: "theirs\n" });
  expect(await resolved({ side: "ours" }, { side: "theirs", path: "b" })).toEqual({
    a: merged("ours"),
    b: "theirs\n",
  });
  expect(await resolved({ side: "theirs", path: "b" }, { side: "both" })).toEqual({
    a: merged("ours\ntheirs"),
    b: "ours\ntheirs\n",
  });
});

test("choices keep a file's bytes: lines like markers, line ends, and text that is not UTF-8", async ({
  repo,
}) => {
  const version = (word) => ({
    "title.rst": word === "base" ? "" : lines(word, "=======", `>>>>>>> ${word}`),
    dos: `a\r\n${word}\r\n`,
    unended: `a\n${word}`,
    "caf\xe9": `\xe9 ${word}\n`,
  });
  const { resolved } = diverge(repo, version("base"), version("mine"), version("other"));
  expect(await resolved({ side: "ours" })).toEqual(version("mine"));
  expect(await resolved({ side: "theirs" })).toEqual(version("other"));
});

const WITHOUT_HUNKS = [
  ["a deletion", { a: "0\n" }, { a: null }, { a: "1\n" }, "changed in theirs and deleted in ours"],
  ["a binary file", { a: "\0a" }, { a: "\0b" }, { a: "\0c" }, "binary"],
  ["a file and a folder", {}, { a: "1\n" }, { "a/b": "2\n" }, "a file in ours and a folder in theirs"],
  ["a file and a link", {}, { a: "1\n" }, { a: { symlink: "b" } }, "type"],
  ["a rename and a deletion", { a: page() }, { a: null, b: page() }, { a: null }, "renamed from a in ours"],
  [
    "two renames, with edits",
    { a: page() },
    { a: null, b: page({ 0: "ours" }) },
    { a: null, c: page({ 0: "theirs" }) },
    "different names",
  ],
  [
    "a submodule",
    { a: { submodule: "1".repeat(40) } },
    { a: { submodule: "2".repeat(40) } },
    { a: { submodule: "3".repeat(40) } },
    "submodule",
  ],
];

test.for(WITHOUT_HUNKS)(
  "%s is described in a sentence, and resolved by one side only",
  async (row, { repo }) => {
    const [, files, ourChanges, theirChanges, words] = row;
    const { ours, theirs, merge, resolved } = diverge(repo, files, ourChanges, theirChanges);
    const left = await merge({ side: "both" });
    const [{ path, hunks }] = left.files;
    expect(hunks).toContain(words);
    expect(JSON.stringify(repo.files(left.marked))).not.toMatch(new RegExp(`${ours}|${theirs}|<{8}`));
    expect(await resolved({ side: "ours", path })).toEqual(repo.files(ours));
    expect(await resolved({ side: "theirs" })).toEqual(repo.files(theirs));
  },
);

test("a renamed file is resolved hunk by hunk, under its new name", async ({ repo }) => {
  const { merge, resolved } = diverge(
    repo,
    { a: page() },
    { a: null, b: page({ 0: "ours" }) },
    { a: page({ 0: "theirs" }) },
  );
  expect((await merge()).files).toEqual([
    { path: "b", hunks: expect.stringContaining("<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs\n") },
  ]);
  expect(await resolved({ side: "theirs", path: "b" })).toEqual({ b: page({ 0: "theirs" }) });
});

test("a conflict inside a conflict leaves no marker", async ({ repo }) => {
  const { merge, resolved } = diverge(
    repo,
    { a: page() },
    { a: null, b: page({ 0: "ours" }) },
    { a: page({ 0: "theirs" }), b: "new\n" },
  );
  expect(repo.files((await merge()).marked).b).not.toMatch(/[<=>]{8}/);
  expect(await resolved({ side: "ours" })).toEqual({ b: page({ 0: "ours" }) });
  expect(await resolved({ side: "theirs" })).toEqual({ b: "new\n" });
  expect((await resolved({ side: "both" })).b).not.toMatch(/[<=>]/);
});

test("a three-deep stack survives squash merges, with a child that deletes its parent's file", async ({
  repo,
}) => {
  const { mirror } = repo;
  const restack = async (ours, theirs, oldTip) =>
    (await update({ mirror, ours, theirs, oldTip, message: "Restack", author })).commit;
  const squash = (base, branch) => mirror.commit(branch, [base], "Squash", author);
  const root = repo.commit([], { shared: "0\n" });
  const bottom = repo.commit(root, { scaffold: "1\n", shared: "1\n" });
  const middle = repo.commit(bottom, { scaffold: null, shared: "2\n" });
  const top = repo.commit(middle, { shared: "3\n", top: "3\n" });

  const first = repo.commit(await squash(root, bottom), { other: "1\n" });
  const plain = await update({ mirror, ours: middle, theirs: first, message: "Merge", author });
  expect(repo.files(plain.marked)).toHaveProperty("scaffold");

  const newMiddle = await restack(middle, first, bottom);
  expect(repo.parents(newMiddle)).toEqual([middle, first]);
  expect(repo.files(newMiddle)).toEqual({ other: "1\n", shared: "2\n" });
  const newTop = await restack(top, newMiddle, middle);
  const second = await squash(first, newMiddle);
  const lastTop = await restack(newTop, second, newMiddle);
  expect(repo.files(lastTop)).toEqual({ other: "1\n", shared: "3\n", top: "3\n" });
  expect((await mirror.changes(second, lastTop)).map(({ path }) => path)).toEqual(["shared", "top"]);
});
