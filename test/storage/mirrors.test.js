import { join } from "node:path";
import { afterAll, beforeEach, expect, onTestFinished } from "vitest";
import { Janitor } from "../../src/worker/janitor.ts";
import { ownRedis } from "../engine/redis.js";
import { unchanged, inside, REPO, SAVE, shell, test } from "../worktrees/fixture.js";
import { LARGE, listScratch, fillSetupCache, makeSpare } from "../worktrees/spare.js";
import { log, openEngine } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);
beforeEach(() => redis.flushall());

const DAY = 24 * 3600_000;
const has = async ({ worktrees }, commit) => (await worktrees.mirror(REPO)).has(commit);
const prune = ({ worktrees }) => worktrees.prune(REPO, DAY);

/** Makes a commit on top of the base, and forces it off again. */
async function purge(project, files) {
  const commit = await project.commit(files);
  shell(project.origin, "git reset -q --hard HEAD^");
  await project.mirror.fetch(project.remote, "refs/heads/trunk");
  return commit;
}

test("a purged commit goes once the refs that hold it are stale, and the base stays", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const purged = await project.commit({ secret: "hunter2" });
  shell(project.origin, "git branch old; git reset -q --hard HEAD^");
  for (const branch of ["old", "trunk"]) await project.mirror.fetch(project.remote, `refs/heads/${branch}`);
  project.inMirror("touch -d '9 days ago' HEAD refs/coppice/fetched/*");
  await prune(project);
  expect(await has(project, purged)).toBe(true);

  await (await project.worktrees.mirror(REPO)).fetch(project.remote, "refs/heads/trunk");
  await prune(project);
  expect([await has(project, base), await has(project, purged)]).toEqual([true, false]);
  expect(project.inMirror("git fsck; git cat-file --batch-all-objects --batch")).not.toContain("hunter2");
});

test.for(["bubblewrap", "none"])("with %s, a worktree keeps all that it borrows", async (kind, { start }) => {
  const project = await start({ kind });
  const base = await project.commit({ a: "1" });
  const names = ["branch", "stash", "reflog", "index", "merge"];
  const borrowed = {};
  for (const name of names) borrowed[name] = await purge(project, { [name]: `${name}\n` });
  const unused = await purge(project, { unused: "unused" });
  const worktree = await project.open(base);
  await inside(worktree, "echo draft > draft");
  const { work, token } = await worktree.save({ clean: unchanged });
  await inside(
    worktree,
    `git checkout -q -b side ${borrowed.branch}; git commit -q --allow-empty -m Side
    git checkout -q ${borrowed.stash}; echo aside >> stash; git stash -q
    git checkout -q ${borrowed.reflog}; git checkout -q coppice/12-a
    git merge -q --no-commit --no-ff -s ours ${borrowed.merge}; git checkout ${borrowed.index} -- index`,
  );

  await prune(project);
  expect([await has(project, unused), await has(project, work.files)]).toEqual([false, true]);
  const again = await project.open(work, { token });
  expect(again.reused).toBe(true);
  const shown =
    "git fsck --no-dangling 2>/dev/null; git show side:branch stash^:stash HEAD@{1}:reflog :index MERGE_HEAD:merge";
  expect(await inside(again, shown)).toBe(names.join("\n"));

  await project.worktrees.remove(REPO, "12-a");
  await prune(project);
  for (const commit of [...Object.values(borrowed), work.files])
    expect(await has(project, commit)).toBe(false);
});

test("work that only a worktree holds is kept", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const worktree = await project.open(base);
  const { token } = worktree;
  await inside(worktree, "echo draft > draft");
  const { work } = await worktree.save({ clean: unchanged });
  // Redis never heard of that save, so the thread is opened as it was before.
  await project.open(base, { token });
  await prune(project);
  expect(await has(project, work.files)).toBe(true);
  const { work: last } = await (await project.open(base, { token })).save(SAVE);
  expect(await project.changed(base, last.head)).toEqual(["added draft"]);
});

test("nothing goes under a job, a clean checkout, or a job that begins meanwhile", async ({ project }) => {
  const { worktrees } = project;
  await project.commit({ a: "1" });
  const commit = await purge(project, { b: "2" });
  const clean = () => Promise.all([prune(project), worktrees.removeMirror(REPO)]);
  await worktrees.using(REPO, clean);
  const checkout = await worktrees.checkout(REPO, commit);
  await clean();
  expect(await inside(checkout, "git show HEAD:b")).toBe("2");
  await checkout.remove();
  await Promise.all([clean(), worktrees.using(REPO, async () => {})]);
  expect(project.inMirror(`git show ${commit}:b; ls | grep tmp_ || true`)).toBe("2");

  await prune(project);
  expect(await has(project, commit)).toBe(false);
});

test("no spare is left on a commit that has gone", async ({ project }) => {
  await project.commit({ a: "1" });
  const base = await purge(project, { b: "2" });
  await fillSetupCache(project, base, LARGE);
  await makeSpare(project, { base, setup: LARGE });
  await prune(project);
  expect([await has(project, base), listScratch(project)]).toEqual([false, []]);
});

test("pruning that a crash interrupted is finished before the mirror is used", async ({ start, project }) => {
  const base = await project.commit({ a: "1" });
  const purged = project.inMirror(`echo ${base} | git pack-objects -q --revs objects/pack/pack > pruning
    blob=$(echo 2 | git hash-object -w --stdin)
    git commit-tree -m Purged $(printf '100644 blob %s\\tb\\n' $blob | git mktree)
    rm objects/$(echo $blob | sed 's,..,&/,')`);
  const restarted = await start();
  expect([await has(restarted, purged), await restarted.mirror.read(base, "a")]).toEqual([false, "1"]);
});

test("a mirror goes when it is long unused, and with its worktrees when its threads have expired", async ({
  project,
}) => {
  const { worktrees, directory, remote } = project;
  await project.open(await project.commit({ a: "1" }));
  for (const repo of [8, 9]) await (await worktrees.mirror(repo)).fetch(remote, "refs/heads/trunk");
  shell(
    join(directory, "repos"),
    "touch -d '31 days ago' [78]/mirror.git/HEAD [78]/mirror.git/refs/coppice/fetched/*",
  );
  const left = () => shell(join(directory, "repos"), "echo *");
  const engine = await openEngine(server);
  await engine.knownRepositories.setLost(REPO, "removed");
  onTestFinished(new Janitor(engine, worktrees, { idle: 100, "retention-days": 90 }, log).start());
  await expect.poll(left).toBe("7 9");
  expect(await worktrees.list()).toHaveLength(1);

  await engine.knownRepositories.record({ id: REPO, installation: 1, name: "maintainer/project" });
  await redis.hset("coppice:directory:lost-at", REPO, Date.now() - 91 * DAY);
  await expect.poll(left).toBe("9");
  expect(await worktrees.list()).toEqual([]);
});
