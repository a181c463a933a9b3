import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { repositoryAt } from "../test/cli/fixtures.js";
import { fileCommand } from "../test/merge/repository.js";
import { PATH } from "../test/support/coppice.js";

/**
 * A repository in `directory`/repo, which is removed when the benchmark ends. Each of `commits` is `{branch, from, files}`,
 * and goes on top of the branch `from`, or else of its own. `tips` has the commit of each branch.
 */
export function importRepository(commits) {
  const directory = mkdtempSync(join(tmpdir(), "bench-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const repo = repositoryAt(join(directory, "repo"));
  mkdirSync(repo.folder);
  repo.git("init", "--object-format=sha1", "--initial-branch=main");
  const stream = commits.flatMap(({ branch, from, files }, index) => [
    `commit refs/heads/${branch}\ncommitter Test <test@example.com> ${1_700_000_000 + index * 60} +0000\ndata 0\n`,
    from ? `from refs/heads/${from}\n` : "",
    ...Object.entries(files).map(fileCommand),
  ]);
  execFileSync("git", ["fast-import", "--quiet"], {
    cwd: repo.folder,
    env: { PATH },
    input: stream.join(""),
  });
  const refs = repo.git("for-each-ref", "--format=%(refname:short) %(objectname)").split("\n");
  return { ...repo, directory, tips: Object.fromEntries(refs.map((line) => line.split(" "))) };
}
