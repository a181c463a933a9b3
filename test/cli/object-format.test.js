import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { PATH } from "../support/coppice.js";
import { writeGitOfOtherDefaults } from "../support/git-defaults.js";
import { repositoryAt, test } from "./fixtures.js";

test("a SHA-256 repository is told how to make a copy, which a git that defaults to SHA-256 verifies", async ({
  directory,
  coppice,
}) => {
  const env = { PATH: `${writeGitOfOtherDefaults()}/bin:${PATH}`, HOME: directory };
  const repo = repositoryAt(join(directory, "my shop"));
  repositoryAt(directory).git("init", "--object-format=sha256", "--initial-branch=trunk", repo.folder);
  repo.commit({ "list.txt": "apples\n" });
  repo.branch("a", { a: "a" });
  const verify = ["verify", "--json", "--base", "trunk", "--run", "git rev-parse a && test -f list.txt", "a"];

  const refused = await coppice(verify.toSpliced(1, 1), { cwd: repo.folder, env });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("uses SHA-256") });
  const [, command] = /`(git .*)`/.exec(refused.stderr);
  execFileSync("sh", ["-ec", command], { cwd: repo.folder, env, stdio: "pipe" });

  const copy = /--repo (\S+)\.$/m.exec(refused.stderr)[1];
  const verified = await coppice([...verify, "--repo", copy], { cwd: repo.folder, env });
  expect(verified).toMatchObject({ code: 0, json: { passing: ["a"] } });
});
