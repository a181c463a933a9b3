import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BOT, unchanged, inside, KINDS, REPO, shell, test } from "./fixture.js";

describe.for(KINDS)("with the sandbox %s", (kind) => {
  test("an agent finds its branch, the history and an identity", async ({ start }) => {
    const project = await start({ kind });
    await project.commit({ a: "1" });
    const worktree = await project.open(await project.commit({ a: "2" }));
    expect(worktree.reused).toBe(false);
    expect(await inside(worktree, "git status -sb; git rev-list --count HEAD; git config user.name")).toBe(
      "## coppice/12-a\n2\ncoppice[bot]",
    );
    expect(await inside(worktree, "git worktree list | tail -1")).toMatch(
      /\/work(space)? .*\[coppice\/12-a\]$/,
    );
  });

  test("a save whose result was never stored is found again", async ({ start }) => {
    const project = await start({ kind });
    const base = await project.commit({ a: "1" });
    const killed = await project.open(base);
    const { token } = killed;
    await inside(killed, "echo kept > new.txt");
    const lost = await killed.save({ message: "Add a file", clean: unchanged });

    const again = await project.open(base, { token });
    expect(again.reused).toBe(true);
    expect((await again.save({ clean: unchanged })).work).toEqual(lost.work);
  });

  test("after a kill in mid-run, the token brings the worktree back as it stands", async ({ start }) => {
    const project = await start({ kind });
    const base = await project.commit({ a: "1" });
    const killed = await project.open(base);
    await inside(killed, `echo unsaved > b; touch "$(git rev-parse --git-dir)/index.lock"`);

    const restarted = await start({ kind });
    const again = await restarted.open(base, { token: killed.token });
    expect(again.reused).toBe(true);
    expect(await inside(again, "git add b; cat b")).toBe("unsaved");

    const saved = await again.save({ clean: unchanged });
    expect(again.token).toBe(saved.token);
    expect((await restarted.open(saved.work, { token: saved.token })).reused).toBe(true);
    expect((await restarted.open(saved.work, { token: killed.token })).reused).toBe(false);
    await expect(again.save({ clean: unchanged })).rejects.toThrow("replaced or removed");
  });

  test("when a person has pushed, the worktree moves and keeps its ignored files", async ({ start }) => {
    const project = await start({ kind });
    const base = await project.commit({ ".gitignore": "built\n", a: "1", gone: "1" });
    const worktree = await project.open(base);
    await inside(worktree, "echo kept > built; echo draft > b");
    const { token } = await worktree.save({ clean: unchanged });

    const pushed = await project.commit({ a: "2\n" }, "rm gone");
    const moved = await project.open(pushed, { token });
    expect(moved).toMatchObject({ reused: true, needsSetUp: false });
    expect(await inside(moved, "ls; cat a built; git status -s; git rev-parse HEAD")).toBe(
      `a\nbuilt\n2\nkept\n${pushed}`,
    );
  });
});

test("a rebuilt worktree has the saved files as uncommitted changes", async ({ project }) => {
  const base = await project.commit({ ".gitignore": "*.log\n", a: "1", gone: "1" });
  const worktree = await project.open(base);
  await inside(worktree, "echo 2 > a; rm gone; echo new > b; echo x > kept.log; git add -f kept.log");
  const { work } = await worktree.save({ clean: unchanged });

  const rebuilt = await project.open(work, { thread: "12-a-ask" });
  expect(await inside(rebuilt, "git status --short")).toBe(" M a\n D gone\nA  kept.log\n?? b");
  expect((await rebuilt.save({ clean: unchanged })).work).toEqual(work);
});

test("an agent cannot write to the mirror", async ({ project }) => {
  const worktree = await project.open(await project.commit({ a: "1" }));
  await expect(inside(worktree, "touch /coppice/objects/x")).rejects.toThrow("Read-only file system");
});

test("a bad request changes nothing", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const worktree = await project.open(base);
  await inside(worktree, "echo unsaved > b");
  await expect(project.open("1".repeat(40))).rejects.toThrow("nonexistent object");
  await expect(project.open(base, { thread: "../x" })).rejects.toThrow("not the id of a thread");
  await expect(project.worktrees.remove(REPO, "..")).rejects.toThrow("not the id of a thread");
  await expect(project.worktrees.checkout(REPO, "1".repeat(40))).rejects.toThrow("The mirror has no object");
  expect(await inside(worktree, "cat b")).toBe("unsaved");
  expect(readdirSync(join(project.directory, "scratch"))).toEqual([]);
});

test("removal leaves only the mirror on disk, and follows no link", async ({ project }) => {
  const { worktrees, mirror, remote } = project;
  const base = await project.commit({ a: "1" });
  const refs = project.inMirror("git for-each-ref");
  const worktree = await project.open(base);
  await inside(
    worktree,
    `ln -s ${project.origin} link; mkdir -p ~/mod/a; touch ~/mod/a/b; chmod -R a-w ~/mod`,
  );
  const { work } = await worktree.save({ message: "Link", clean: unchanged });
  await mirror.push(remote, work.head, "coppice/12-a", { create: true });
  await mirror.fetch(remote, "refs/heads/coppice/12-a");
  expect(await worktrees.list()).toEqual([{ repo: REPO, thread: "12-a" }]);

  await worktrees.remove(REPO, "12-a");
  // Removing it again is harmless.
  await worktrees.remove(REPO, "12-a");
  expect(await worktrees.list()).toEqual([]);
  expect(shell(project.directory, "find . -path ./repos -prune -o ! -type d -print")).toBe("");
  expect(project.inMirror("git for-each-ref")).toBe(refs);
  expect(shell(project.origin, "cat a")).toBe("1");
});

test("cleaning up removes a dead process's checkouts and locks, and keeps a live checkout", async ({
  start,
}) => {
  const dead = await start();
  const base = await dead.commit({ a: "1" });
  await dead.worktrees.checkout(REPO, base);
  dead.inMirror("for ref in refs/coppice/fetched/*; do touch $ref.lock; done");

  const project = await start();
  const live = await project.worktrees.checkout(REPO, await project.commit({ a: "2" }));
  await project.worktrees.cleanUp();
  expect(readdirSync(join(project.directory, "scratch"))).toHaveLength(1);
  expect(await inside(live, "git status --short; cat a")).toBe("2");
  await live.remove();
  expect(readdirSync(join(project.directory, "scratch"))).toEqual([]);
});

test("git's settings hold any author's name, and are put back after an agent has changed them", async ({
  project,
}) => {
  const author = { ...BOT, name: 'A "B" \\ C #1; D' };
  const worktree = await project.open(await project.commit({ a: "1" }), { author });
  const names = "git config --get-all user.name; git config --get-all gc.auto";
  for (const change of ["touch b", "git config user.name Other; git config gc.auto 1"]) {
    expect(await inside(worktree, names)).toBe(`${author.name}\n0`);
    await inside(worktree, change);
    await worktree.save({ message: "Work", clean: unchanged });
  }
  expect(await inside(worktree, names)).toBe(`${author.name}\n0`);
  expect(await inside(worktree, "git worktree list --porcelain")).toMatch(
    /^worktree \/workspace\nHEAD \w+\nbranch refs\/heads\/coppice\/12-a$/m,
  );
});
