import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { LIMITS, REPO } from "./fixture.js";

/** Its result is large enough for a spare, in a repository of any size. */
export const LARGE = { command: "head -c 11000000 /dev/zero > large", limits: LIMITS };

export const setUp = (worktree, setup, base) =>
  worktree.setUp({ ...setup, base, signal: new AbortController().signal });
export const listScratch = ({ directory }) =>
  !existsSync(join(directory, "scratch"))
    ? []
    : readdirSync(join(directory, "scratch")).map((name) => join(directory, "scratch", name));
const readFolderId = (folder) => `${statSync(folder).ino} ${statSync(folder).birthtimeMs}`;

/** Gives the spare's folder, and a way to tell whether a worktree is that spare. */
export async function makeSpare(project, request) {
  onTestFinished(() => project.worktrees.close());
  const [logged, others] = [project.logged.length, listScratch(project)];
  await project.worktrees.requestSpare({ repo: REPO, branch: "trunk", ...request });
  await expect.poll(() => project.logged.length).toBeGreaterThan(logged);
  expect(project.logged.at(-1)).toMatchObject({ text: "A spare worktree is ready" });
  const folder = listScratch(project).find((one) => !others.includes(one));
  const id = readFolderId(join(folder, "work"));
  return { folder, became: (worktree) => readFolderId(worktree.mounts.cwd.source) === id };
}

/** A first thread's setup, which fills the cache. */
export async function fillSetupCache(project, base, setup, sources) {
  const worktree = await project.open(base, { thread: "1-a", sources });
  await setUp(worktree, setup, base);
  await project.worktrees.remove(REPO, "1-a");
}
