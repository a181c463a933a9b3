import { expect, onTestFinished, vi } from "vitest";
import { writeGitOfOtherDefaults } from "../support/git-defaults.js";
import { inside, SAVE } from "./fixture.js";
import { fetchSources, test } from "./hosted.js";

test("a git that defaults to SHA-256 and reftable makes mirrors, worktrees and submodules that work", async ({
  start,
  hosted,
}) => {
  const [app, lib] = [await hosted(), await hosted()];
  const commit = await lib.push("echo one > lib.txt");
  const modules = `printf '[submodule "lib"]\\npath = lib\\nurl = ../${lib.name}\\n' > .gitmodules`;
  const base = await app.push(modules, { lib: commit });
  const prefix = writeGitOfOtherDefaults();
  vi.stubEnv("PATH", `${prefix}/bin:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const project = await start({ mounts: [prefix] });

  const worktree = await project.open(base, { sources: await fetchSources(project, app) });

  expect(await inside(worktree, "git init -q /tmp/new; git -C /tmp/new rev-parse --show-object-format")).toBe(
    "sha256",
  );
  expect(await inside(worktree, "git -C lib show origin/main:lib.txt")).toBe("one");
  await inside(worktree, "echo new > new.txt; echo two > lib/lib.txt");
  const { work, edits } = await worktree.save(SAVE);
  expect(await project.changed(base, work.files)).toEqual(["added new.txt"]);
  expect(edits).toMatchObject([{ path: "lib", patch: expect.stringContaining("+two"), whole: true }]);
});
