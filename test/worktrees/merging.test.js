import { expect } from "vitest";
import { update } from "../../src/merge/update/update.ts";
import { BOT, FINISH, inside, test } from "./fixture.js";

/** Git renews the time of an object that it finds instead of writing it again. */
const EVERYTHING = `find /workspace /coppice/git -type f -printf '%p %s ' \\
  '(' -path '*/objects/*' -printf '\\n' -o -printf '%T@\\n' ')' | sort`;

test("a snapshot has the files as they stand, and leaves the worktree as it is", async ({ project }) => {
  const head = await project.commit({ a: "1", "left/out": "1", ".gitignore": "ignored\n" });
  const files = await project.commit({ begun: "1" });
  const worktree = await project.open({ head, files });
  const { token } = worktree;
  expect(await worktree.snapshot()).toBe(files);

  await inside(
    worktree,
    `echo 2 > a; git commit -qam A; git sparse-checkout set elsewhere
    echo new > b; echo x > ignored; touch /coppice/git/worktrees/workspace/index.lock`,
  );
  const before = await inside(worktree, EVERYTHING);
  const snapshot = await worktree.snapshot();
  expect(await project.changed(head, snapshot)).toEqual(["modified a", "added b", "added begun"]);
  expect(project.inMirror(`git rev-parse ${snapshot}^@`)).toBe(head);
  expect(await worktree.snapshot()).toBe(snapshot);
  expect(await inside(worktree, EVERYTHING)).toBe(before);
  expect(worktree.token).toBe(token);

  const { work } = await worktree.save(FINISH);
  expect(await project.changed(snapshot, work.head)).toEqual([]);
});

test("a worktree opened on a conflict is unfinished until the markers are gone", async ({ project }) => {
  const { mirror } = project;
  const base = await project.commit({ a: "0\n" });
  const ours = await project.commit({ a: "ours\n" });
  const theirs = await project.commit({}, `git checkout -qb other ${base}; echo theirs > a; echo new > b`);
  const { marked } = await update({ mirror, ours, theirs, message: "Sync", author: BOT });
  const worktree = await project.open({ head: ours, files: marked });
  expect(await worktree.save(FINISH)).toMatchObject({
    work: { head: ours, files: marked },
    unfinished: "Conflict markers are left in a.",
  });

  await inside(worktree, "git add -A; git commit -qm Marked; echo both > a");
  const saved = await worktree.save(FINISH);
  expect(saved.unfinished).toBeUndefined();
  expect(await project.changed(ours, saved.work.head)).toEqual(["modified a", "added b"]);
  expect(await mirror.read(saved.work.head, "a")).toBe("both\n");
  expect(project.inMirror(`git log -p ${ours}..${saved.work.head}`)).not.toContain("<<<<<<<");
});

test("a merge that an agent is given looks like git's own, with conflicts of any kind", async ({
  project,
}) => {
  const { mirror } = project;
  const base = await project.commit({ binary: "\0base", moved: "1\n2\n3\n", run: "0\n" });
  const ours = await project.commit(
    { binary: "\0ours", both: "ours\n", run: "ours\n", thing: "file" },
    "mv moved left",
  );
  const theirs = await project.commit(
    {},
    `git checkout -qb other ${base}; printf '\\0theirs' > binary; echo theirs | tee both run; chmod +x run
    mv moved right; mkdir thing; touch thing/inside`,
  );
  const { marked, versions } = await update({ mirror, ours, theirs, message: "Sync", author: BOT });
  const merge = { theirs, merged: marked, versions, message: "Merge other" };
  const files = await mirror.commit(marked, [ours, theirs], "Unresolved", BOT);
  const look = "git status -s | sed 's/~.*//'; git ls-files -u | cut -f1";

  const aborted = await project.open({ head: ours, files }, { merge, thread: "12-b" });
  const given = await inside(aborted, look);
  expect(await inside(aborted, "git merge --abort; git status -s")).toBe("");
  expect(await inside(aborted, `git merge -q ${theirs} >/dev/null 2>&1 || true; ${look}`)).toBe(given);

  const worktree = await project.open({ head: ours, files }, { merge });
  await inside(worktree, "git checkout -q --theirs binary both; echo both > run; rm left thing~ours");
  const { work } = await worktree.save({ ...FINISH, merging: merge });
  expect(project.inMirror(`git log -1 --format='%P %s' ${work.head}`)).toBe(`${ours} ${theirs} Finish`);
  expect(project.inMirror(`git diff --summary --name-only ${theirs} ${work.head}`)).toBe("run");
  expect(project.inMirror(`git ls-tree ${work.head} run`)).toMatch(/^100755/);
});
