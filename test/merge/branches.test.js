import { expect } from "vitest";
import { combine } from "../../src/merge/combine.ts";
import { compare } from "../../src/merge/compare.ts";
import { prove } from "../../src/merge/prove.ts";
import { lines, memoryCache, page, test } from "./repository.js";

const pair = (older, newer, ...files) => ({ between: [older, newer], files });

/** Proves a batch with a command that fails when `fails` says so of the paths in the commit. */
function proveWith(repo, batch, fails = () => false) {
  const check = async ({ commit }) => {
    const paths = (await repo.mirror.plumbing.entries(commit)).map(({ path }) => path);
    return { passed: !fails(paths), log: paths.join(" ") };
  };
  return prove({ ...batch, check, cache: memoryCache(), maxRuns: 50 });
}

test("every kind of conflict is found, with its files, in one batch", async ({ repo }) => {
  const odd = ' -a\n"b"\t*';
  const base = repo.commit([], {
    text: page(),
    old: lines("to", "be", "renamed"),
    gone: "1\n",
    image: "\0a",
    [odd]: "1\n",
    module: { submodule: "1".repeat(40) },
  });
  const moved = (to) => ({ old: null, [to]: lines("to", "be", "renamed") });
  const changes = {
    top: { text: page({ 0: "top" }) },
    bottom: { text: page({ 19: "bottom" }) },
    module1: { module: { submodule: "2".repeat(40) } },
    module2: { module: { submodule: "3".repeat(40) } },
    left: moved("left"),
    right: moved("right"),
    edits: { gone: "2\n", image: "\0b", [odd]: "2\n", "caf\xc3\xa9": "1\n" },
    deletes: { gone: null, image: "\0c", [odd]: "3\n", "caf\xc3\xa9": "2\n" },
    file: { docs: "file\n" },
    folder: { "docs/index": "folder\n" },
  };
  const branches = Object.entries(changes).map(([name, files]) => [name, repo.commit(base, files)]);
  expect(await compare(repo.batch(base, Object.fromEntries(branches)))).toEqual({
    conflicts: [
      pair("module1", "module2", "module"),
      pair("left", "right", "left", "old", "right"),
      pair("edits", "deletes", odd, "café", "gone", "image"),
      pair("file", "folder", "docs"),
    ],
    overlaps: [pair("top", "bottom", "text")],
  });
});

test("a conflict is blamed on neither a bystander nor a stacked child", async ({ repo }) => {
  const root = repo.commit([], { a: "0\n", b: "0\n", c: "0\n" });
  const base = repo.commit(root, { a: "base\n", c: "base\n" });
  const stale = repo.commit(root, { a: "stale\n", b: "stale\n" });
  const batch = repo.batch(base, {
    stale,
    child: repo.commit(stale, { new: "1\n" }),
    own: repo.commit(stale, { c: "own\n" }),
    fresh: repo.commit(base, { a: "fresh\n" }),
    rival: repo.commit(base, { b: "rival\n" }),
  });
  expect(await proveWith(repo, batch)).toMatchObject({
    conflicts: [pair("main", "stale", "a"), pair("main", "own", "c"), pair("stale", "rival", "b")],
    overlaps: [],
    passing: ["fresh", "rival"],
    held: [
      { name: "stale", why: "conflict", by: "main" },
      { name: "child", why: "stacked", by: "stale" },
      { name: "own", why: "stacked", by: "stale" },
    ],
  });
});

test("a child that lacks its parent's newest commit is merged after it, or conflicts with it", async ({
  repo,
}) => {
  const base = repo.commit([], { a: "0\n" });
  const first = repo.commit(base, { a: "1\n" });
  const parent = repo.commit(first, { a: "2\n", broken: "" });
  const child = { commit: repo.commit(first, { b: "1\n" }), on: "parent" };
  const rival = { commit: repo.commit(first, { a: "3\n" }), on: "parent" };
  const batch = repo.batch(base, { child, parent, rival });
  expect(await proveWith(repo, batch)).toMatchObject({
    conflicts: [pair("parent", "rival", "a")],
    passing: ["parent", "child"],
  });
  expect(await proveWith(repo, batch, (paths) => paths.includes("broken"))).toMatchObject({
    passing: [],
    failing: [{ names: ["parent"], log: "a broken" }],
    held: [
      { name: "child", why: "stacked", by: "parent" },
      { name: "rival", why: "stacked", by: "parent" },
    ],
  });
});

test("a branch that conflicts only with two others together is held", async ({ repo }) => {
  const base = repo.commit([], { "old/a": lines("a", "a"), "old/b": lines("b", "b") });
  const batch = repo.batch(base, {
    one: repo.commit(base, { "old/a": null, "new/a": lines("a", "a") }),
    two: repo.commit(base, { "old/b": null, "new/b": lines("b", "b") }),
    bystander: repo.commit(base, { other: "" }),
    late: repo.commit(base, { "old/c": "c\n" }),
  });
  expect(await proveWith(repo, batch)).toMatchObject({
    conflicts: [],
    passing: ["one", "two", "bystander"],
    held: [{ name: "late", why: "conflict", by: "two" }],
  });
  expect(await combine(batch)).toEqual({ kind: "conflict", name: "late", files: ["new/c"] });
});

test("combining makes one merge for each branch, parents first, and the same commits each time", async ({
  repo,
}) => {
  const root = repo.commit([], { a: "0\n" });
  const base = repo.commit(root, { a: "1\n" });
  const parent = repo.commit(base, { b: "1\n" });
  const child = repo.commit(parent, { b: "2\n" });
  const unrelated = repo.commit([], { c: "1\n" });
  const batch = repo.batch(base, { child, landed: root, parent, twin: parent, unrelated });
  const combined = await combine(batch);
  const steps = Object.fromEntries(combined.steps.map(({ name, commit }) => [name, commit]));

  expect(Object.keys(steps)).toEqual(["landed", "parent", "twin", "child", "unrelated"]);
  expect(steps).toMatchObject({ landed: base, twin: steps.parent, unrelated: combined.commit });
  expect(repo.parents(steps.parent)).toEqual([base, parent]);
  expect(repo.parents(steps.child)).toEqual([steps.parent, child]);
  expect(repo.files(combined.commit)).toEqual({ a: "1\n", b: "2\n", c: "1\n" });
  expect((await repo.mirror.plumbing.describe([combined.commit])).get(combined.commit).time).toBe(5);
  expect(await proveWith(repo, batch)).toMatchObject({ commit: combined.commit, overlaps: [], runs: 1 });
  expect(await proveWith(repo, batch, (paths) => paths.includes("b"))).toMatchObject({
    passing: ["landed", "unrelated"],
    failing: [{ names: ["parent"] }],
    held: [{ name: "twin" }, { name: "child" }],
  });
});

test("two branches that pass alone and fail together are named", async ({ repo }) => {
  const base = repo.commit([], { readme: "" });
  const branches = ["a", "b", "c", "d"].map((name) => [name, repo.commit(base, { [name]: name })]);
  const batch = repo.batch(base, Object.fromEntries(branches));
  const proof = await proveWith(repo, batch, (paths) => paths.includes("a") && paths.includes("c"));
  expect(proof.failing).toEqual([{ names: ["a", "c"], leftOut: "c", log: "a c readme" }]);
  expect(Object.keys(repo.files(proof.commit))).toEqual(["a", "b", "d", "readme"]);
});

test("with no branches the base is proved, and a missing commit is an error", async ({ repo }) => {
  const base = repo.commit([], { a: "" });
  const batch = repo.batch(base, {});
  expect(await combine(batch)).toMatchObject({ kind: "combined", commit: base, steps: [] });
  expect(await proveWith(repo, batch)).toMatchObject({ passing: [], conflicts: [], commit: base, runs: 1 });
  expect(await proveWith(repo, batch, () => true)).toMatchObject({ baseFails: true, baseLog: "a" });
  await expect(compare(repo.batch(base, { lost: "f".repeat(40) }))).rejects.toThrow("no commit ffff");
});
