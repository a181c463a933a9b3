import { afterAll, beforeEach, expect } from "vitest";
import { RepoMirror } from "../../src/jobs/repo/repo-mirror.ts";
import { restoreCommit, storeRunWork, storeWork } from "../../src/jobs/work/stored-work.ts";
import { ownRedis } from "../engine/redis.js";
import { KEY } from "../threads/inputs.js";
import { unchanged, BOT, inside, REPO, SAVE, shell } from "../worktrees/fixture.js";
import { fetchSources, test } from "../worktrees/hosted.js";
import { archivedBytes, MB, openEngine } from "./redis.js";

const { server, redis } = await ownRedis(afterAll);
beforeEach(() => redis.flushall());

const LARGE = `head -c ${MB} /dev/urandom >`;
const UNFINISHED = { clean: unchanged };
const stored = () => archivedBytes(redis);

/** Stores and restores the work of thread `12-a`, on the project's worker. */
async function openStore({ mirror, remote }, { limit = 200 * MB, ...more } = {}) {
  const thread = { id: "12-a", branch: "work", base: {}, ...more };
  const engine = await openEngine(server, { archiveLimit: limit });
  const job = {
    engine,
    issue: { key: KEY, threads: [thread] },
    thread,
    archive: engine.archive(KEY, thread.id),
  };
  const repository = { cloneUrl: remote.url, withGitToken: remote.withToken };
  const repo = new RepoMirror(repository, mirror, BOT, new AbortController().signal);
  return {
    save: (work, base) => storeWork(job, repo, work, base),
    saveRun: (work, run) => storeRunWork(job, repo, work, run),
    restore: ({ files }) => restoreCommit(job, repo, files),
  };
}

/** Returns a function that has an agent run a script, and returns the work that is then saved. */
async function openAgent(project, base, request) {
  const worktree = await project.open(base, request);
  return async (script, how = SAVE) => {
    await inside(worktree, script);
    return (await worktree.save(how)).work;
  };
}

/** Each on a worker that has nothing, so that none is helped by another's objects. */
async function expectRestored(start, works) {
  for (const work of works) {
    const other = await start({ worker: work.files });
    await (await openStore(other)).restore(work);
    expect(other.inMirror(`git fsck --no-dangling ${work.files} 2>&1`)).not.toMatch(/missing|broken/);
  }
}

test("a file that is uncommitted, changed, removed and put back is stored once", async ({
  start,
  project,
}) => {
  const base = await project.commit({ a: "1" });
  const [store, run] = [await openStore(project), await openAgent(project, base)];
  const works = [];
  for (const [script, how] of [
    [`${LARGE} large`, UNFINISHED],
    ["echo more >> large", UNFINISHED],
    ["touch small"],
    ["mv large ~"],
    ["mv ~/large again"],
  ]) {
    works.push(await run(script, how));
    await Promise.all([store.save(works.at(-1), base), store.save(works.at(-1), base)]);
  }
  expect(await stored()).toBeLessThan(1.05 * MB);
  await expectRestored(start, works);
});

test("work on a new base needs nothing of the old one, and is still stored once", async ({
  start,
  project,
}) => {
  const root = await project.commit({ a: "1" });
  shell(project.origin, "git checkout -q -b parent");
  const parent = await project.commit({ b: "1" });
  const [store, run] = [await openStore(project), await openAgent(project, parent)];
  const works = [];
  for (const script of [`${LARGE} large`, "touch small"]) {
    works.push(await run(script));
    await store.save(works.at(-1), parent);
  }

  // The parent is squashed, and its own commit is gone for good.
  shell(
    project.origin,
    "git checkout -q trunk; git branch -D parent; git reflog expire --expire=now --all; git gc -q --prune=now",
  );
  const squashed = await project.commit({ b: "1" }, "git commit -q --allow-empty -m Other");
  expect(await project.mirror.mergeBase(parent, squashed)).toBe(root);
  const { commit } = await project.mirror.merge(works[1].head, squashed, "Restack", BOT);
  const restacked = { head: commit, files: commit };
  await store.save(restacked, squashed);
  expect(await stored()).toBeLessThan(1.05 * MB);
  await expectRestored(start, [...works, restacked]);
});

test("bundles of format 1 open, hold up no thread, and go when a later one holds them", async ({
  start,
  project,
}) => {
  const base = await project.commit({ a: "1" });
  const run = await openAgent(project, base);
  const works = [];
  for (const script of [`${LARGE} large`, "touch one", "touch two"]) {
    const work = await run(script);
    works.push(work);
    await redis.hset("coppice:archive:7/12:12-a:commits", work.files, await project.mirror.pack(work, base));
  }
  await expectRestored(start, [works[1]]);

  const next = await run("touch three");
  await (await openStore(project, { limit: 2 * MB })).save(next, base);
  expect(await stored()).toBeLessThan(1.05 * MB);
  await expectRestored(start, [works[0], next]);
});

test("at the limit, what is pushed makes room", async ({ start, project }) => {
  const base = await project.commit({ a: "1" });
  const store = await openStore(project, { limit: 1.5 * MB, pull: { number: 13 } });
  const run = await openAgent(project, base);
  const first = await run(`${LARGE} one`);
  await store.save(first, base);
  const second = await run(`${LARGE} two`);
  await expect(store.save(second, base)).rejects.toThrow("would take 2.0 MB, and `limits.work` is 1.5 MB");

  await project.mirror.push(project.remote, first.head, "work", { create: true });
  await store.save(second, base);
  const third = await run("touch small");
  await store.save(third, base);
  expect(await stored()).toBeLessThan(1.05 * MB);
  await expectRestored(start, [first, second, third]);
});

test("a run that fits only without a file that it removed becomes one commit, and keeps what it merged", async ({
  start,
  project,
}) => {
  const from = await project.commit({ a: "1" });
  const merged = await project.commit({ b: "2" });
  const store = await openStore(project, { limit: MB / 2, base: { branch: "trunk", commit: from } });
  const run = await openAgent(project, from);
  const made = await run(
    `${LARGE} large; git add .; git commit -qm Add; git merge -q --no-edit ${merged}
    git mv large small; echo kept > small; git commit -qam Shrink; touch draft`,
    UNFINISHED,
  );
  const work = await store.saveRun(made, { from });
  expect(project.inMirror(`git log -1 --format='%s %P' ${work.head}`)).toBe(`Shrink ${from} ${merged}`);
  expect(await project.changed(merged, work.head)).toEqual(["added small"]);
  expect(project.inMirror(`git rev-parse ${work.files}^@`)).toBe(work.head);
  expect(await project.changed(made.files, work.files)).toEqual([]);
  await expectRestored(start, [work]);
});

test("LFS content is stored once, and outlives a pruning for as long as it is needed", async ({
  start,
  hosted,
}) => {
  const [project, other, app] = [await start(), await start({ worker: "other" }), await hosted()];
  const base = await app.push("git lfs install --local; git lfs track '*.bin'");
  const run = await openAgent(project, base, { sources: await fetchSources(project, app) });
  const store = await openStore({ ...project, remote: app.remote });
  await store.save(await run(`${LARGE} large.bin`), base);
  const work = await run("echo small > small.bin");
  await store.save(work, base);
  expect(await stored()).toBeLessThan(1.05 * MB);

  const sources = await fetchSources(other, app);
  async function restore() {
    const mirror = await other.worktrees.mirror(REPO);
    await (await openStore({ mirror, remote: app.remote })).restore(work);
  }
  const made = () => other.inMirror("ls lfs-made | wc -l");
  await restore();
  await other.worktrees.prune(REPO, 0);
  expect(made()).toBe("0");
  await restore();
  await other.open(work, { sources });
  await other.worktrees.prune(REPO, 0);
  const mirror = await other.worktrees.mirror(REPO);
  expect(await mirror.push(app.remote, work.head, "work", { create: true })).toEqual({ kind: "pushed" });
  const fetched = "git fetch -q origin work; git checkout -q FETCH_HEAD; wc -c < large.bin; cat small.bin";
  expect(await app.sh(fetched)).toBe(`${MB}\nsmall`);
});
