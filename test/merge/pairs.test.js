import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { compare } from "../../src/merge/compare.ts";
import { openMirror } from "../../src/worktrees/mirror/mirror.ts";
import { memoryCache, page, test, watchMerges } from "./repository.js";

const text = (path) => page({ 0: path }).replaceAll("line", path);
const filesAt = (...paths) => Object.fromEntries(paths.map((path) => [path, text(path)]));
const moved = (from, to) => ({ [from]: null, [to]: text(from) });
const pairNames = (pairs) => pairs.map(({ between }) => between.join(" "));

test("the pairs that are skipped hide no conflict, through renames and folders", async ({ repo }) => {
  const base = repo.commit([], filesAt("top", "a/x", "a/y", "a/in/z", "b/x", "c/only"));
  const changes = {
    nothing: {},
    edit: { "a/x": "edited\n" },
    editDeep: { "a/in/z": "edited\n" },
    remove: { "a/x": null },
    rename: moved("a/x", "a/w"),
    renameOnto: moved("top", "a/w"),
    renameInto: moved("b/x", "c/x"),
    add: filesAt("a/new"),
    addDeep: filesAt("a/in/new"),
    addFolder: filesAt("a/sub/new"),
    addAtTarget: filesAt("d/new"),
    fileAtTarget: filesAt("d"),
    moveFolder: { ...moved("a/x", "d/x"), ...moved("a/y", "d/y"), ...moved("a/in/z", "d/in/z") },
    splitFolder: { ...moved("a/x", "e/x"), ...moved("a/y", "f/y"), "a/in/z": null },
    moveInner: moved("a/in/z", "b/z"),
    moveToRoot: moved("c/only", "only"),
    folderToFile: { "c/only": null, ...filesAt("c") },
    fileToFolder: { top: null, ...filesAt("top/inner") },
    link: { d: { symlink: "a" } },
    module: { e: { submodule: "1".repeat(40) } },
  };
  const tips = Object.entries(changes).map(([name, files]) => [name, repo.commit(base, files)]);
  const pairs = tips.flatMap((newer, index) => tips.slice(0, index).map((older) => [older, newer]));
  const merged = await repo.mirror.plumbing.mergePairs(pairs.map((pair) => pair.map(([, commit]) => commit)));
  const truth = pairs.filter((_, index) => !merged[index].clean).map(([[one], [other]]) => `${one} ${other}`);
  expect(truth).toEqual(
    expect.arrayContaining(["add moveFolder", "addAtTarget fileAtTarget", "renameInto moveToRoot"]),
  );

  const merges = watchMerges(repo.mirror);
  expect(pairNames((await compare(repo.batch(base, Object.fromEntries(tips)))).conflicts)).toEqual(truth);
  expect(merges.length - tips.length).toBeLessThan(pairs.length / 2);
});

test("two branches that share commits conflict where one undoes what the other builds on", async ({
  repo,
}) => {
  const base = repo.commit([], filesAt("readme"));
  const shared = repo.commit(base, filesAt("new"));
  const undoes = repo.commit(shared, { new: null });
  const builds = repo.commit(shared, { new: "more\n" });
  expect((await compare(repo.batch(base, { undoes, builds }))).conflicts).toEqual([
    { between: ["undoes", "builds"], files: ["new"] },
  ]);
});

test("with a cache, only what moved is merged again, and another mirror gets the same answer", async ({
  repo,
}) => {
  const base = repo.commit([], { list: page() });
  const editing = (line, word) => repo.commit(base, { list: page({ [line]: word }) });
  const tips = {
    a: editing(0, "a"),
    b: editing(0, "b"),
    c: editing(9, "c"),
    far: repo.commit(base, { far: "mine\n" }),
  };
  const comparisonCache = { branches: memoryCache(), pairs: memoryCache() };
  const { directory } = repo.mirror.git;

  /** In a mirror that remembers nothing by itself. */
  async function again(at, branches, folder = directory) {
    const mirror = await openMirror(folder);
    const merges = watchMerges(mirror);
    const { conflicts } = await compare({
      ...repo.batch(at, branches),
      mirror,
      comparisonCache: comparisonCache,
    });
    return [pairNames(conflicts), merges.length];
  }
  expect(await again(base, tips)).toEqual([["a b"], 4 + 3]);
  expect(await again(base, tips)).toEqual([["a b"], 0]);
  tips.c = editing(0, "c");
  expect(await again(base, tips)).toEqual([["a b", "a c", "b c"], 1 + 2]);
  const later = repo.commit(base, { far: "taken\n" });
  expect(await again(later, tips)).toEqual([["main far", "a b", "a c", "b c"], 4 + 3]);

  tips.a = editing(19, "a");
  const other = join(directory, "other.git");
  execFileSync("git", ["clone", "--quiet", "--bare", "--no-local", directory, other], {
    env: { PATH: process.env.PATH },
  });
  expect(await again(base, tips, other)).toEqual([["b c"], 1 + 2 + 2]);
});
