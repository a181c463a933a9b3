import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/fixtures.js";
import { openOutsiderPull } from "../together/batches.js";

const TOKEN = "s3cr3t-of-the-shop";

async function writeOperatorsEnv({ testbed, name }) {
  const folder = join(testbed.home, "files", name);
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, ".env"), `API_TOKEN=${TOKEN}\n`);
}

async function addSubmodule(repo, lib) {
  await repo.push({ ".gitmodules": `[submodule "lib"]\npath = lib\nurl = ../${lib.at.repo}.git\n` });
  await repo.git("update-index", "--add", "--cacheinfo", `160000,${await lib.tip()},lib`);
  await repo.git("commit", "--message", "Add the library");
  await repo.git("push", "origin", "HEAD:main");
}

test("a private submodule, LFS and the operator's files reach the agent and the check, and no further", async ({
  newRepo,
  testbed,
}) => {
  const lib = await newRepo({ private: true, files: { "lib.txt": "library\n" } });
  const repo = await newRepo({
    private: true,
    config: { verify: "grep -qx library lib/lib.txt && grep -qx picture logo.bin && test -s .env" },
    files: { ".gitattributes": "*.bin filter=lfs -text\n", ".worktreeinclude": ".env\nlocal.json\n" },
  });
  await addSubmodule(repo, lib);
  await writeOperatorsEnv(repo);

  const issue = await repo.labelIssue("Add a logo");
  const turn = await issue.turn();
  expect(await issue.reply()).toContain(`names \`local.json\`, which the folder \`files/${repo.name}\``);
  await turn.does("cp .env logo.bin; echo edited >> lib/lib.txt");
  expect(await issue.reply()).toMatch(/inside the submodule `lib`[^]*\+edited/);
  expect(await issue.reply()).toMatch(/logo\.bin.* contains the secret `\.env`/);

  const writes = [];
  const stop = testbed.github.intercept(({ method, path }, next) => {
    if (method === "PUT" && path.startsWith(`/lfs-storage/${repo.id}/`)) writes.push("upload");
    if (path === `/${repo.name}.git/git-receive-pack`) writes.push("push");
    return next();
  });
  await issue.comment("/agent Use a picture");
  await (await issue.turn()).does("echo picture > logo.bin", `Added a logo, with ${TOKEN}.`);
  const pull = await issue.pull();
  expect((await pull.check()).conclusion).toBe("success");
  stop();
  expect(writes).toEqual(["upload", "push"]);
  expect(await pull.files()).toEqual(["logo.bin"]);
  expect(await pull.file("logo.bin")).toMatch(/^version .*\noid sha256:\w{64}\nsize 8\n$/);
  expect(await issue.reply()).toContain("Added a logo, with [hidden].");
  expect((await pull.get()).body).not.toContain(TOKEN);

  const publicRepo = await newRepo();
  await addSubmodule(publicRepo, lib);
  expect(await (await publicRepo.labelIssue("Show the library")).reply()).toMatch(
    /The checkout is incomplete[^]*The submodule `lib`: its repository does not exist or may not be read/,
  );
  const forLib = testbed.github.exchanges.filter(
    ({ requestBody }) => requestBody?.repository_ids?.includes(lib.id) && requestBody.permissions,
  );
  expect(forLib[0].requestBody).toEqual({ repository_ids: [lib.id], permissions: { contents: "read" } });
});

test("an outsider's code runs without the operator's files, alone, in a batch and in a review", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { verify: "cat .env || ! test -e theirs.txt", together: {}, autofix: { rounds: 0 } },
    files: { ".worktreeinclude": ".env\n" },
  });
  await writeOperatorsEnv(repo);
  const pull = await openOutsiderPull(repo, "theirs.txt");
  await pull.ask("/verify");
  await pull.until("the batch to fail", async () => {
    const { output } = await pull.check("together");
    expect(JSON.stringify(output)).toMatch(/\.env: No such file.*holds code from outside the repository/);
    return true;
  });

  await pull.comment("/review");
  const reviewer = await repo.turn();
  expect(reviewer.prompt).toMatch(/# The evidence[^]*`cat \.env .*\*\*failed/);
  expect(reviewer.prompt).not.toContain(TOKEN);
  expect(await reviewer.sh("ls -A")).not.toContain(".env");
  await reviewer.finish("No findings.");

  expect(await pull.ask("/fork Go on")).toContain("Forked");
  const turn = await repo.turn();
  expect(turn.prompt).toContain("The files of .worktreeinclude are not in this checkout");
  expect(await turn.sh("ls -A")).not.toContain(".env");
});

test("an LFS pointer with no content fails the check, and the agent is told and fixes it", async ({
  newRepo,
}) => {
  const repo = await newRepo({ files: { ".gitattributes": "*.bin filter=lfs -text\n" } });
  const issue = await repo.labelIssue("Add a logo");
  const pointer = `version https://git-lfs.github.com/spec/v1\\noid sha256:${"a".repeat(64)}\\nsize 9\\n`;
  await (await issue.turn()).does(`printf '${pointer}' > logo.bin`);

  const again = await issue.turn();
  expect(again.prompt).toContain("`git checkout` ended with files missing");
  expect(again.prompt).toContain("The Git LFS file logo.bin: the LFS server does not give it");
  await again.does("echo picture > logo.bin");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  expect((await pull.check()).conclusion).toBe("success");
});
