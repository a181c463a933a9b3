// Whatever an agent does with git, what is saved is what it made.
import { expect } from "vitest";
import { unchanged, FINISH, inside, shell, test as plain, withProjects } from "./fixture.js";

const FIX = "echo fixed > code; git commit -qam Fix";
const FIXED = ["modified code"];
const MOVE_FIX = `${FIX}; git branch fix; git reset -q --hard HEAD~1`;
const TRY = "git switch -qc try; touch junk; git add junk; git commit -qm Try";
const TAKE_OUT_FIX = `${FIX}; git checkout HEAD~1 -- code`;

const test = plain.extend({
  /** Four commits. The last three each add a file, and ignore or change one more. Each test gets a copy. */
  template: [
    // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs
    ({}, use) =>
      withProjects(async (start) => {
        const project = await start();
        shell(
          project.origin,
          `echo broken > code; seq 9 > list; mkdir sub; touch sub/a; git add -A; git commit -qm First; git tag v1
          touch one; echo built > sub/.gitignore; git add -A; git commit -qm One
          touch two; sed -i.old s/1/one/ list; rm list.old; git add -A; git commit -qm Two`,
        );
        const base = await project.commit({ three: "" }, "echo 3 >> sub/a");
        await use({ root: project.root, base, sources: await project.sources() });
      }),
    { scope: "file" },
  ],
  opened: ({ template: { root, base, ...shared } }, use) =>
    withProjects(async (start) => {
      const project = await start();
      const sources = { ...shared.sources, remote: project.remote };
      await use({ project, base, sources, worktree: await project.open(base, { sources }) });
    }, root),
});

const describeAside = ({ aside = [] }) => aside.map(({ kind, paths }) => `${kind} ${paths.join(" ")}`);

test.for([
  ["an older commit", `${FIX}; touch sub/built; git checkout -q HEAD~4`, FIXED],
  ["a tag, with a new file", `${FIX}; git checkout -q v1; touch test`, [...FIXED, "added test"]],
  ["the base branch", `${FIX}; git checkout -q trunk`, FIXED],
  ["a bisection", `${FIX}; git bisect start HEAD v1`, FIXED],
  ["a branch with no commit", `${FIX}; git switch -q --orphan empty`, FIXED],
  ["a commit on the base branch", `git checkout -q trunk; ${FIX}`, FIXED],
  ["a commit on an older one", `git checkout -q v1; ${FIX}; touch test`, [...FIXED, "added test"]],
  ["an older commit, after a fix on another branch", `git switch -qc fix; ${FIX}; git checkout -q v1`, FIXED],
  [
    "a squash that took in the base's commits",
    `echo uno > list; git reset -q --soft v1; ${FIX}`,
    [...FIXED, "modified list"],
  ],
  [
    "a backup of a commit that it added to",
    `${FIX}; git branch old; touch test; git add test; git commit -qm Fix --amend`,
    [...FIXED, "added test"],
  ],
  [
    "an amended commit that it had looked at",
    `${FIX}; git checkout -q --detach; git checkout -q -; echo 2 > code; git commit -qam Fix --amend`,
    FIXED,
  ],
  [
    "a fix that it moved to another branch",
    `${MOVE_FIX}; git checkout -q fix; touch test`,
    [...FIXED, "added test"],
  ],
  ["a fix that it moved away and left", `${MOVE_FIX}; touch test`, ["added test"], ["branch code"]],
  [
    "a dropped fix, checked out by its id",
    `${FIX}; git reset -q --hard HEAD~1; git checkout -q ORIG_HEAD`,
    FIXED,
  ],
  [
    "an edit, after an experiment that it left",
    `${TRY}; git checkout -q trunk; echo fixed > code`,
    FIXED,
    ["branch junk"],
  ],
  [
    "a committed line deleted again",
    `echo DEBUG >> list; ${FIX}; sed -i.old /DEBUG/d list; rm list.old`,
    FIXED,
  ],
  [
    "a patch of the base applied in reverse",
    "git diff v1 HEAD -- list sub/a | git apply -R",
    ["modified list", "modified sub/a"],
  ],
  [
    "its whole fix overwritten to see a test fail",
    `${FIX}; git show HEAD~1:code > code`,
    FIXED,
    ["branch code"],
  ],
  [
    "a file put back after it committed its deletion",
    `rm list; ${FIX}; git restore --source=HEAD~1 list`,
    [...FIXED, "deleted list"],
    ["branch list"],
  ],
  [
    "edits in a worktree inside",
    "touch test; git worktree add -q .worktrees/fix -b fix; cd .worktrees/fix; echo fixed > code; touch new",
    ["added test"],
    ["branch code new"],
  ],
  [
    "edits in a worktree in its home",
    "git worktree add -q ~/fix; echo fixed > ~/fix/code",
    [],
    ["branch code"],
  ],
  [
    "a commit in a worktree that is gone",
    `git worktree add -q --detach ~/fix; cd ~/fix; ${FIX}; rm -r ~/fix`,
    [],
    ["branch code"],
  ],
  [
    "its test copied to a worktree of an older commit",
    "touch test; git worktree add -q before v1; cp test before",
    ["added test"],
  ],
  [
    "a stash that it applied",
    "echo fixed > code; touch test; git stash -qu; git stash apply -q",
    [...FIXED, "added test"],
  ],
  ["a revert that is not committed", "git revert -n HEAD", ["modified sub/a", "deleted three"]],
  ["one file as it once was", "git checkout v1 -- list", ["modified list"]],
  [
    "a collected and cleaned repository",
    `${FIX}; git tag mine; git gc -q --prune=now; git clean -qfdx`,
    FIXED,
  ],
  [
    "a mode that only the index has",
    "touch run; git add --chmod=+x run code; git commit -qm Run",
    [...FIXED, "added run"],
  ],
  [
    "a file that it stopped tracking",
    "git rm -q --cached list; git commit -qm Untrack",
    ["deleted list"],
    ["branch list"],
  ],
  [
    "a file that it stopped tracking and ignored",
    "git rm -q --cached list; echo list > .gitignore; git commit -qm Untrack",
    ["added .gitignore", "deleted list"],
  ],
  [
    "a file that it ignored for itself",
    `${FIX}; touch notes; echo notes >> "$(git rev-parse --git-path info/exclude)"`,
    FIXED,
  ],
  ["a worktree inside", "git worktree add -q .worktrees/before v1; echo fixed > code", FIXED],
  ["a clone inside", `git clone -q . copy; ${FIX}`, FIXED],
  [
    "tools' caches",
    `mkdir -p sub/__pycache__ node_modules; touch sub/__pycache__/a.pyc node_modules/a; git add -A; ${FIX}`,
    FIXED,
  ],
  [
    "a fix in a stash",
    "echo fixed > code; touch new; git stash -qu; touch test",
    ["added test"],
    ["stash code new"],
  ],
  ["a fix on a branch that it left", `git switch -qc fix; ${FIX}; git switch -q -`, [], ["branch code"]],
  [
    "an experiment beside its fix",
    `${FIX}; git checkout -q v1; touch try; git add try; git commit -qm Try`,
    FIXED,
    ["branch try"],
  ],
  [
    "an edit that fits only an older commit",
    `${FIX}; git checkout -q v1; echo other > code`,
    FIXED,
    ["branch code"],
  ],
  [
    "an older tree checked out over its own",
    `${FIX}; git checkout v1 -- .; touch test`,
    [...FIXED, "added test"],
    ["branch code list sub/a"],
  ],
  ["its fix taken out to see a test fail", `${FIX}; git checkout HEAD~1 -- code`, FIXED, ["branch code"]],
  [
    "a hard reset into the base's history",
    `git reset -q --hard HEAD~2; ${FIX}`,
    FIXED,
    ["reset list sub/a three two"],
  ],
])("the agent ends with %s", async ([, script, changes, aside = []], { opened }) => {
  const { project, base, worktree } = opened;
  await inside(worktree, script);
  const checkpoint = await worktree.checkpoint({ clean: unchanged });
  expect(await project.changed(base, checkpoint.files)).not.toContain("deleted two");

  const saved = await worktree.save(FINISH);
  expect(saved.unfinished).toBeUndefined();
  expect(await project.changed(base, saved.work.head)).toEqual(changes);
  expect(describeAside(saved)).toEqual(aside);
  expect(
    await inside(worktree, "git status -sb; git rev-parse HEAD; git bisect log 2>/dev/null || true"),
  ).toBe(`## coppice/12-a\n${saved.work.head}`);
  // A run that does nothing changes nothing.
  const next = await worktree.save(FINISH);
  expect(next.work).toEqual(saved.work);
  expect(describeAside(next)).toEqual(aside.filter((one) => !one.startsWith("reset")));
});

test.for([
  [
    "looks at the base, with older files aside",
    TAKE_OUT_FIX,
    "git checkout -q trunk",
    FIXED,
    ["branch code"],
  ],
  [
    "looks at what is aside",
    TAKE_OUT_FIX,
    "git checkout -q $(git branch --list 'set-aside-*')",
    FIXED,
    ["branch code"],
  ],
  [
    "bisects, with an experiment aside",
    `${TRY}; git switch -q -`,
    "git bisect start HEAD v1",
    [],
    ["branch junk"],
  ],
  [
    "moves its work to another branch",
    FIX,
    "git branch fix; git reset -q --hard trunk; git checkout -q fix",
    FIXED,
  ],
  ["changes what it has a backup of", `${FIX}; git branch old`, "echo better > code", FIXED],
  [
    "undoes two of its files",
    "touch new; echo x | tee -a list code",
    "git checkout trunk -- list code",
    ["added new"],
  ],
  [
    "checks out the same older files again",
    "git checkout v1 -- .",
    "git checkout v1 -- .",
    ["modified list", "modified sub/a"],
  ],
  [
    "puts a deleted file back again",
    `rm list; ${FIX}; git restore --source=HEAD~1 list`,
    "git restore --source=trunk list",
    FIXED,
  ],
  [
    "leaves the same edit on an older commit again",
    `${FIX}; git checkout -q v1; echo other > code`,
    "git checkout -q v1; echo other > code",
    FIXED,
    ["branch code"],
  ],
])("a second run %s", async ([, first, second, changes, aside = []], { opened }) => {
  const { project, base, worktree } = opened;
  await inside(worktree, first);
  const { work, token } = await worktree.save(FINISH);
  const again = await project.open(work, { token, sources: opened.sources });
  await inside(again, second);
  expect(await project.changed(base, (await again.checkpoint({ clean: unchanged })).files)).toEqual(changes);
  const saved = await again.save(FINISH);
  expect([await project.changed(base, saved.work.head), describeAside(saved)]).toEqual([changes, aside]);
});

test("a stacked thread's reset does not undo commits of the default branch", async ({ project }) => {
  await project.commit({ code: "broken\n" });
  const parent = await project.commit({ parent: "1\n" }, "git switch -qc parent");
  shell(project.origin, "git switch -q trunk");
  const trunk = await project.commit({ news: "1\n" });
  const sources = await project.sources();
  sources.refs.base = "parent";
  sources.refs.branches.set("parent", parent);
  const worktree = await project.open(parent, { sources });
  await inside(worktree, `${FIX}; git reset -q --soft trunk; git commit -qm Squashed`);
  const saved = await worktree.save(FINISH);
  expect(await project.mirror.isAncestor(trunk, saved.work.head)).toBe(false);
  expect([await project.changed(parent, saved.work.head), describeAside(saved)]).toEqual([
    FIXED,
    ["reset news"],
  ]);
});

test("a commit on the base branch survives a run that was not saved", async ({ opened }) => {
  const { project, base, worktree } = opened;
  await inside(worktree, `git checkout -q trunk; ${FIX}; git checkout -q v1`);
  const trunk = await project.commit({ news: "" });
  const again = await project.open(base, { token: worktree.token, sources: await project.sources() });
  const { work, token } = await again.save({ clean: unchanged });
  expect(await project.changed(base, work.files)).toEqual(FIXED);
  const next = await project.open(work, { token, sources: await project.sources() });
  expect(await inside(next, "git rev-parse trunk")).toBe(trunk);
});

test("a clean worktree of the base branch is not set aside when that branch moves", async ({ opened }) => {
  const { project, worktree } = opened;
  await inside(worktree, "git worktree add -q before trunk");
  const { work, token } = await worktree.save(FINISH);
  await project.commit({ code: "newer\n" });
  const again = await project.open(work, { token, sources: await project.sources() });
  await inside(again, "git merge -q trunk");
  expect(describeAside(await again.save(FINISH))).toEqual([]);
});

test("a worktree that `git add` took for a submodule is in no commit", async ({ opened }) => {
  const { project, base, worktree } = opened;
  await inside(worktree, `git worktree add -q before v1; git add -A; ${FIX}; touch test`);
  const { work } = await worktree.save(FINISH);
  expect(project.inMirror(`git log --format= --name-only ${base}..${work.head}`)).toBe("test\ncode");
});

test.for([
  ["git add --renormalize", "echo '* text=auto' > .gitattributes; git add .; git add --renormalize ."],
  [
    "a filter of its own",
    `git config filter.x.clean "tr -d '\\r'"; echo 'a filter=x' > .gitattributes; touch a; git add .`,
  ],
])("what the agent committed through %s stays as it is", async ([, script], { project }) => {
  const worktree = await project.open(await project.commit({ a: "1\r\n" }));
  const tree = await inside(worktree, `${script}; git commit -qm Normalize; git rev-parse HEAD^{tree}`);
  const { work } = await worktree.save(FINISH);
  expect(await project.mirror.tree(work.head)).toBe(tree);
  expect(await project.mirror.read(work.head, "a")).toBe("1\n");
  expect((await worktree.save(FINISH)).work).toEqual(work);
});

test("a mode that was changed and not committed survives the worktree", async ({ project }) => {
  const base = await project.commit({ run: "1" }, "chmod +x run");
  const worktree = await project.open(base);
  await inside(worktree, "chmod -x run");
  const rebuilt = await project.open((await worktree.save({ clean: unchanged })).work, { thread: "12-b" });
  expect(await project.changed(base, (await rebuilt.save(FINISH)).work.head)).toEqual(["modified run"]);
});

test("tools' output is ignored, and a project's own files of the same names are not", async ({ project }) => {
  const base = await project.commit({ "rust/Cargo.toml": "", "test/node_modules/a": "" });
  const worktree = await project.open(base);
  await inside(worktree, "mkdir target rust/target; touch target/a rust/target/a test/node_modules/b");
  const { work } = await worktree.save(FINISH);
  expect(await project.changed(base, work.head)).toEqual(["added target/a", "added test/node_modules/b"]);
});

test("a later run can squash what was pushed, and no reset undoes commits of the base", async ({
  opened,
}) => {
  const { project, worktree } = opened;
  await inside(worktree, `${FIX}; touch test`);
  let { work, token } = await worktree.save(FINISH);
  const trunk = await project.commit({ news: "1\n2\n", two: "2\n" });
  const sources = await project.sources();
  for (const script of [
    "git reset -q --soft trunk; git commit -qm Squashed",
    "git reset -q HEAD~2",
    "git checkout -q trunk -- .",
    "git merge -q trunk",
    "git reset -q --hard HEAD~1",
    "git reset -q --soft trunk; git commit -qm Squashed",
  ]) {
    const again = await project.open(work, { token, sources });
    await inside(again, script);
    const before = work.head;
    ({ work, token } = await again.save(FINISH));
    expect(await project.changed(await project.mirror.mergeBase(trunk, work.head), work.head)).toEqual([
      ...FIXED,
      "added test",
    ]);
    expect(await project.mirror.isAncestor(before, work.head)).toBe(true);
  }
  expect(await project.mirror.isAncestor(trunk, work.head)).toBe(true);
});

test("a new worktree gets what was set aside, and a branch that was taken is not set aside later", async ({
  opened,
}) => {
  const { project, base, worktree } = opened;
  await inside(worktree, `touch test; git stash -qu -m 'A test'; git switch -qc fix; ${FIX}`);
  const { work, aside } = await worktree.save(FINISH);
  expect(aside).toMatchObject([{ name: "On coppice/12-a: A test" }]);
  await inside(worktree, "git stash drop -q; echo better > code");
  expect(describeAside(await worktree.save(FINISH))).toEqual([]);

  const elsewhere = await project.open(work, { thread: "12-b", aside });
  await inside(elsewhere, "git stash pop -q");
  const saved = await elsewhere.save(FINISH);
  expect([await project.changed(base, saved.work.head), describeAside(saved)]).toEqual([
    [...FIXED, "added test"],
    [],
  ]);
});
