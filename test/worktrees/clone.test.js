// A checkout has what a clone has: refs, a remote, and what `setup` did to git.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { FINISH, inside, KINDS, LIMITS, REPO, shell, test } from "./fixture.js";
import { LARGE, fillSetupCache, setUp, makeSpare } from "./spare.js";

const REFS =
  "git rev-parse trunk origin/trunk origin/HEAD | uniq; git describe --tags --abbrev=0 trunk; git tag";

test.for(KINDS)(
  "with the sandbox %s, refs are as in a clone, and follow the remote",
  async (kind, { start }) => {
    const project = await start({ kind });
    await project.commit({ a: "1" });
    const base = await project.commit({ a: "2" }, "git tag -am One v1; git tag wrong");
    const sources = await project.sources();
    const worktree = await project.open(base, { sources });
    const checkout = await project.worktrees.checkout(REPO, base, sources);
    for (const one of [worktree, checkout]) expect(await inside(one, REFS)).toBe(`${base}\nv1\nv1\nwrong`);
    await inside(
      worktree,
      `git switch -q trunk; git pull -q; git switch -q -; git fetch -q --all
    touch b; git add b; git commit -qm B; git branch mine; git pack-refs --all`,
    );
    await expect(inside(worktree, "git push origin HEAD")).rejects.toThrow("Coppice pushes the branch");
    const { work, token } = await worktree.save(FINISH);

    const moved = await project.commit({ c: "" }, "git tag -d wrong; git tag v2");
    const again = await project.open(work, { token, sources: await project.sources() });
    expect(again.reused).toBe(true);
    expect(await inside(again, REFS)).toBe(`${moved}\nv2\nv1\nv2`);
    expect(await inside(again, "git status -s; git diff --name-only trunk...HEAD; git branch -l mine")).toBe(
      "b\n  mine",
    );
  },
);

test("a worktree that the first release made gets its refs at its next run", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const worktree = await project.open(base);
  await inside(worktree, "git config --remove-section includeIf.gitdir:/; touch b");
  const folder = join(worktree.mounts.cwd.source, "..");
  rmSync(join(folder, "origin"), { recursive: true });
  shell(project.origin, "git tag v1");

  const again = await project.open(base, { token: worktree.token, sources: await project.sources() });
  expect(await inside(again, `git fetch -q origin; ${REFS}; git status -s`)).toBe(`${base}\nv1\nv1\n?? b`);
});

test("what setup does to git is there from the cache, in a spare, and after a move", async ({ project }) => {
  const hook = '#!/bin/sh\necho "$0" >> ~/ran';
  const base = await project.commit(
    { "hooks/pre-commit": hook },
    "chmod +x hooks/*; git tag v0 $(git commit-tree -m Old $(git write-tree))",
  );
  const command = `${LARGE.command}; git config alias.save 'commit -q --allow-empty -m "A \\"b\\""'
    cp hooks/pre-commit "$(git rev-parse --git-path hooks)/commit-msg"`;
  const setup = { command, limits: LIMITS };
  const sources = await project.sources();
  await fillSetupCache(project, base, setup, sources);
  const spare = await makeSpare(project, { base, setup, sources });
  const commit = (worktree) => inside(worktree, "git save; git rev-parse origin/trunk; cat ~/ran; rm ~/ran");
  const ran = `${base}\n/coppice/git/hooks/commit-msg`;

  for (const thread of ["2-a", "3-a"]) {
    const worktree = await project.open(base, { thread, setup, sources });
    expect(spare.became(worktree)).toBe(thread === "2-a");
    expect(await setUp(worktree, setup, base)).toEqual({ kind: "copied" });
    expect(await commit(worktree)).toBe(ran);
    const { token } = await worktree.save(FINISH);
    const moved = await project.open(await project.commit({ [thread]: "" }), { thread, token, sources });
    await inside(moved, "test ! -e ~/ran");
    expect(await commit(moved)).toBe(ran);
  }
  expect(project.timesRun(command)).toBe(1);
});
