import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { inside, KINDS, LIMITS, REPO, SAVE, test } from "./fixture.js";
import { LARGE, listScratch, fillSetupCache, setUp, makeSpare } from "./spare.js";

const INSTALL = { command: "npm install --offline --no-audit", limits: LIMITS };
const MANY = "mkdir many; cd many; touch $(seq 1000); cd ..";

test.for(KINDS)("with the sandbox %s, a spare follows the base, for one thread", async (kind, { start }) => {
  const project = await start({ kind });
  const first = await project.commit({ "package.json": '{"name":"one"}', old: "1", kept: "1" }, MANY);
  await fillSetupCache(project, first, INSTALL);
  const spare = await makeSpare(project, { base: first, setup: INSTALL });
  await project.worktrees.cleanUp();
  expect(await project.worktrees.list()).toEqual([]);

  const base = await project.commit({ kept: "2", added: "3" }, "rm old");
  const worktree = await project.open(base, { setup: INSTALL });
  expect(spare.became(worktree)).toBe(true);
  const launches = project.scripts.length;
  expect(await setUp(worktree, INSTALL, base)).toEqual({ kind: "copied" });
  expect([project.scripts.length, project.timesRun(INSTALL.command)]).toEqual([launches, 1]);
  const look =
    "test ! -e old -a -e package-lock.json; cat kept added; git status --short --branch; git config --get-all user.name";
  expect(await inside(worktree, look)).toBe("23## coppice/12-a\ncoppice[bot]");

  await inside(worktree, "printf 4 > kept; git commit -qam Mine; touch new");
  const { work, token } = await worktree.save(SAVE);
  expect(await project.changed(base, work.head)).toEqual(["modified kept", "added new"]);
  expect((await project.open(work, { token })).reused).toBe(true);
  expect(listScratch(project)).toEqual([]);
});

test("a spare follows a push to its own branch, unless that changes how it would be made", async ({
  project,
}) => {
  const spare = await makeSpare(project, { base: await project.commit({ old: "1", kept: "1" }, MANY) });
  const follow = (base, branch = "trunk") =>
    project.worktrees.moveSpare({ repo: REPO, branch }, async () => ({ base }));
  const files = () => readdirSync(join(spare.folder, "work")).filter((name) => name !== ".git");

  const base = await project.commit({ kept: "2", added: "3" }, "rm old");
  await follow(base, "another");
  expect(files()).toEqual(["kept", "many", "old"]);
  await follow(base);
  expect(files()).toEqual(["added", "kept", "many"]);
  await follow(await project.commit({ ".gitignore": "x" }));
  expect(files()).toEqual(["added", "kept", "many"]);

  const worktree = await project.open(base);
  expect(spare.became(worktree)).toBe(true);
  expect(await inside(worktree, "cat kept added; git status --short")).toBe("23");
});

test("a spare is not moved past new ignore rules, and a damaged one costs only time", async ({ project }) => {
  const base = await project.commit({ a: "1" }, MANY);
  const spare = await makeSpare(project, { base });
  expect(spare.became(await project.open(await project.commit({ "many/.gitignore": "x" })))).toBe(false);

  rmSync(join(spare.folder, "first-index"));
  const worktree = await project.open(base);
  expect(project.logged.at(-1).text).toBe("Could not keep a spare worktree ready");
  expect(await inside(worktree, "cat a; git status --short")).toBe("1");
  expect(listScratch(project)).toEqual([]);
});

test("a small repository gets no spare, and spares are dropped when the disk is low", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  await fillSetupCache(project, base, LARGE);
  // They are made in the order in which they are asked for.
  await (await project.worktrees.mirror(8)).fetch(project.remote, "refs/heads/trunk");
  await project.worktrees.requestSpare({ repo: 8, base });
  await makeSpare(project, { base, setup: LARGE });
  expect(project.logged).toMatchObject([{ repo: REPO }]);

  project.spares.minFreeBytes = Infinity;
  await project.worktrees.requestSpare({ repo: REPO, base, setup: LARGE });
  await expect.poll(() => listScratch(project)).toEqual([]);
  expect(project.logged).toHaveLength(1);
});
