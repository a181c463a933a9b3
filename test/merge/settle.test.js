import { expect } from "vitest";
import { combine } from "../../src/merge/combine.ts";
import { compare, withoutSettled } from "../../src/merge/compare.ts";
import { update } from "../../src/merge/update/update.ts";
import { author, lines, page, test } from "./repository.js";

const log = (...entries) => ({
  "CHANGELOG.md": lines("## Unreleased", "", "- old", ...entries.map((entry) => `- ${entry}`)),
});
const manifest = (...names) => ({
  "package.json": JSON.stringify(
    { dependencies: Object.fromEntries(names.map((name) => [name, "1"])) },
    null,
    2,
  ),
});
const settling = (repo, base, branches, locker) => ({ ...repo.batch(base, branches), settle: { locker } });
const mergeInto = (repo, ours, theirs, more) =>
  update({ mirror: repo.mirror, ours, theirs, message: "Merge", author, settle: { base: theirs }, ...more });
const BOTH = { path: "CHANGELOG.md", how: "both" };

test("a batch settles in the branches' order, and a branch that merges its base gets the same tree", async ({
  repo,
}) => {
  const odd = 'd \xc3\xa9/"x"\n.txt';
  const main = repo.commit([], { ...log(), ...manifest("m"), [odd]: "x\n" });
  const a = repo.commit(main, { ...log("a"), ...manifest("m", "z"), [odd]: "x\na\n" });
  const b = repo.commit(main, { ...log("b"), ...manifest("m", "n"), [odd]: "x\nb\n" });
  const c = repo.commit(main, { other: "c" });
  const settled = [BOTH, { path: 'd é/"x"\n.txt', how: "both" }, { path: "package.json", how: "keys" }];

  const { steps, commit } = await combine(settling(repo, main, { a, b, c }));
  expect(steps.map((step) => step.settled)).toEqual([[], settled, []]);
  expect(repo.files(commit)).toEqual({
    ...log("a", "b"),
    ...manifest("m", "n", "z"),
    [odd]: "x\na\nb\n",
    other: "c",
  });
  const updated = await mergeInto(repo, b, a);
  expect([updated.settled, await repo.mirror.tree(updated.commit)]).toEqual([settled, steps[1].tree]);
  expect(await combine(repo.batch(main, { a, b }))).toMatchObject({ kind: "conflict", name: "b" });
});

test("a comparison tells mechanical conflicts from real ones, and a changelog is no overlap", async ({
  repo,
}) => {
  const old = repo.commit([], { ...log(), ...manifest("m"), code: page() });
  const main = repo.commit(old, log("landed"));
  const a = repo.commit(old, { ...log("a"), ...manifest("m", "z"), code: page({ 1: "a" }) });
  const b = repo.commit(main, { ...log("landed", "b"), ...manifest("m", "n") });
  const c = repo.commit(main, { ...log("landed", "c"), code: page({ 1: "c" }) });

  const comparison = await compare(settling(repo, main, { a, b, c }));
  expect(
    comparison.conflicts.map(({ between, files, mechanical }) => [between.join(), files.join(), mechanical]),
  ).toEqual([
    ["main,a", "CHANGELOG.md", true],
    ["a,b", "CHANGELOG.md,package.json", true],
    ["a,c", "CHANGELOG.md,code", false],
    ["b,c", "CHANGELOG.md", true],
  ]);
  expect(withoutSettled(comparison)).toEqual({
    conflicts: [{ between: ["a", "c"], files: ["code"] }],
    overlaps: [{ between: ["a", "b"], files: ["package.json"] }],
  });

  const updated = await mergeInto(repo, c, a);
  expect([updated.files.map(({ path }) => path), updated.settled]).toEqual([["code"], [BOTH]]);
  expect(new Set(updated.versions.map(({ path }) => path))).toEqual(new Set(["code"]));
  expect(repo.files(updated.marked)).toMatchObject({
    ...log("a", "landed", "c"),
    code: expect.stringContaining("<<<<<<< ours"),
  });
  const chosen = await mergeInto(repo, c, a, { choices: [{ side: "ours", path: "code" }] });
  expect(repo.files(chosen.commit)).toMatchObject({ ...log("a", "landed", "c"), code: page({ 1: "c" }) });
});

test("only the base's attributes choose a union merge, or forbid a merge", async ({ repo }) => {
  const files = (text) => ({
    "d/union": `${text}\n`,
    own: `${text}\n`,
    "d/never": `x\n${text === "x" ? "" : `${text}\n`}`,
  });
  const main = repo.commit([], { ...files("x"), "d/.gitattributes": "union merge=union\nnever -merge\n" });
  const a = repo.commit(main, { ...files("a"), ".gitattributes": "own merge=union\n" });
  const b = repo.commit(main, files("b"));

  const { conflicts } = await compare(settling(repo, main, { a, b }));
  expect(conflicts).toMatchObject([{ mechanical: false, settled: [{ path: "d/union", how: "union" }] }]);
  const updated = await mergeInto(repo, b, a, { settle: { base: main } });
  expect(updated.files.map(({ path }) => path)).toEqual(["d/never", "own"]);
  expect(repo.files(updated.marked)["d/union"]).toBe("a\nb\n");
});

test("a lockfile is settled by the locker alone, which a comparison does not run", async ({ repo }) => {
  const main = repo.commit([], { ...manifest("m"), "yarn.lock": "m\n", ".gitattributes": "* merge=union\n" });
  const a = repo.commit(main, { ...manifest("m", "z"), "yarn.lock": "m\nz\n" });
  const b = repo.commit(main, { ...manifest("m", "n"), "yarn.lock": "m\nn\n" });
  const asked = [];
  const lockAs = (answer) => ({
    canLock: (path) => path === "yarn.lock",
    async lock({ commit, lockfiles: [{ ancestor, older, newer }] }) {
      asked.push([repo.files(commit), [ancestor, older, newer].map(String)]);
      return answer && new Map([["yarn.lock", Buffer.from(answer)]]);
    },
  });

  expect((await compare(settling(repo, main, { a, b }, lockAs()))).conflicts).toMatchObject([
    { mechanical: true },
  ]);
  expect(asked).toEqual([]);
  const { commit, steps } = await combine(settling(repo, main, { a, b }, lockAs("locked\n")));
  expect([repo.files(commit)["yarn.lock"], steps[1].settled.map(({ how }) => how)]).toEqual([
    "locked\n",
    ["keys", "locked"],
  ]);
  const updated = await mergeInto(repo, b, a, { settle: { base: main, locker: lockAs("locked\n") } });
  expect(repo.files(updated.commit)).toEqual(repo.files(commit));
  const question = [
    expect.objectContaining({ ...manifest("m", "n", "z"), "yarn.lock": "m\nz\n" }),
    ["m\n", "m\nz\n", "m\nn\n"],
  ];
  expect(asked).toEqual([question, question]);

  for (const locker of [undefined, lockAs()]) {
    expect(await combine(settling(repo, main, { a, b }, locker))).toEqual({
      kind: "conflict",
      name: "b",
      files: ["yarn.lock"],
    });
    const declined = await mergeInto(repo, b, a, { settle: { base: main, locker } });
    expect(repo.files(declined.marked)["yarn.lock"]).toContain("<<<<<<< ours");
  }
});

test("two merge bases that conflict are settled, unless a side took back the line of one", async ({
  repo,
}) => {
  const first = repo.commit([], log());
  const a = repo.commit(first, log("a"));
  const main = repo.commit(first, log("x"));
  const b = repo.commit([repo.commit(main, log("x", "b")), a], log("x", "a", "b"));
  const y = repo.commit(main, log("x", "y"));

  const { commit } = await combine(settling(repo, main, { a, y, b }));
  expect(repo.files(commit)).toEqual(log("x", "a", "y", "b"));
  const squashed = repo.commit(main, log("x", "a", "y"));
  expect(repo.files((await mergeInto(repo, b, squashed, { oldTip: a })).commit)).toEqual(
    log("x", "a", "y", "b"),
  );
  const early = repo.commit(y, log("x", "y", "a"));
  expect(repo.files((await mergeInto(repo, b, early, { oldTip: a })).commit)).toEqual(
    log("x", "y", "a", "b"),
  );
  const without = repo.commit(b, log("a", "b"));
  expect(await mergeInto(repo, without, squashed, { oldTip: a })).toMatchObject({ kind: "conflicts" });
});

test("after a release, entries stay unreleased, even one that git would merge cleanly", async ({ repo }) => {
  const first = repo.commit([], log());
  const released = (...entries) => ({
    "CHANGELOG.md": lines("## Unreleased", "", ...entries, "## 1.0", "", "- old"),
  });
  const main = repo.commit(first, released());
  const [a, b] = ["a", "b"].map((entry) => repo.commit(first, log(entry)));

  const { commit, steps } = await combine(settling(repo, main, { a, b }));
  expect(repo.files(commit)).toEqual(released("- a", "- b", ""));
  expect(steps.map(({ settled }) => settled)).toEqual([a, b].map(() => [{ ...BOTH, how: "unreleased" }]));
  expect(await repo.mirror.tree((await mergeInto(repo, a, main)).commit)).toBe(steps[0].tree);
  expect((await compare(settling(repo, main, { a }))).conflicts).toEqual([]);
});

test("a link, and a file that one side deleted, are never settled", async ({ repo }) => {
  const main = repo.commit([], { link: { symlink: "x\n" }, ...log(), ".gitattributes": "* merge=union\n" });
  const a = repo.commit(main, { link: { symlink: "x\na\n" }, "CHANGELOG.md": null });
  const b = repo.commit(main, { link: { symlink: "x\nb\n" }, ...log("b") });
  expect(await combine(settling(repo, main, { a, b }))).toEqual({
    kind: "conflict",
    name: "b",
    files: ["CHANGELOG.md", "link"],
  });
});
