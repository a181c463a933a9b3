import { join } from "node:path";
import { expect } from "vitest";
import { chooseBase, findDefaultBranch } from "../../src/worktrees/local/default-branch.ts";
import { findRepository } from "../../src/worktrees/local/repository.ts";
import { MAIN } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";
import { TOOL_STORE } from "../support/tool-store.js";
import { buildSuite, repositoryAt, test } from "./fixtures.js";

async function findBase(folder, ...revisions) {
  const repository = await findRepository(folder);
  return chooseBase(repository, await findDefaultBranch(repository), revisions);
}

test("the base is origin's default branch, or the local one where that is ahead and is not the change", async ({
  directory,
  repo,
}) => {
  repo.git("branch", "--move", "develop");
  expect(await findBase(repo.folder)).toBe("refs/heads/develop");
  repo.git("branch", "other");
  await expect(findBase(repo.folder)).rejects.toThrow(/cannot be told.*--base main/);
  repo.git("branch", "main");
  expect(await findBase(repo.folder)).toBe("refs/heads/main");
  repo.git("clone", "--bare", ".", "../bare.git");
  expect(await findBase(join(directory, "bare.git"))).toBe("refs/heads/develop");

  repo.git("clone", ".", "../clone");
  const clone = repositoryAt(join(directory, "clone"));
  clone.commit({ unpushed: "" });
  expect(await findBase(clone.folder)).toBe("refs/heads/develop");
  expect(await findBase(clone.folder, "HEAD")).toBe("refs/remotes/origin/develop");
  repo.commit({ newer: "" });
  clone.git("fetch");
  expect(await findBase(clone.folder)).toBe("refs/remotes/origin/develop");
});

test("verify needs no flag: it says what it detected, and a tool of the config comes before the user's own", async ({
  directory,
  repo,
  coppice,
}) => {
  writeFiles(directory, { "home/server.yml": JSON.stringify({ tools: { folder: TOOL_STORE } }) });
  repo.commit({
    ...buildSuite({
      "runs on the Node that it asks for": 'process.version.startsWith("v22.")',
      "is led to the Python that it asks for": 'process.env.UV_PYTHON.startsWith("3.")',
    }),
    "package.json": '{"scripts": {"test": "node --test"}}',
    ".github/coppice.yml": "tools: { node: 22, python: 3 }\n",
  });
  repo.branch("a", { a: "" });
  const { code, stdout, stderr } = await coppice(["verify", "a"], {
    env: { COPPICE_HOME: join(directory, "home"), NODE_DISABLE_COMPILE_CACHE: "1", UV_PYTHON: "mine" },
  });
  expect(stderr).toMatch(
    /on trunk\n.*\n {2}verify: npm test {2}\(detected\)\n {2}tools: {2}node 22, python 3\n[^]*Run 1/,
  );
  expect(stdout).toContain("Proved in 1 run: trunk + a");
  expect(code).toBe(0);
});

test("a failed setup, a missing program, a missing tool and a call of itself are not blamed on the base", async ({
  directory,
  repo,
  coppice,
}) => {
  writeFiles(directory, { ".local/share/coppice/server.yml": "tools: { install: false }\n" });
  repo.branch("needs-tool", { ".github/coppice.yml": "tools: { just: 1 }\nverify: just test\n" });
  repo.branch("calls-itself", { ".github/coppice.yml": `verify: node ${MAIN} verify --base HEAD HEAD\n` });
  repo.commit({ ".github/coppice.yml": "setup: exit 3\n" });
  repo.branch("a", { a: "" });
  const [setup, program, tool, itself] = await Promise.all([
    coppice(["verify", "--run", "true", "a"]),
    coppice(["verify", "--setup", "none", "--run", "no-such-runner", "a"]),
    coppice(["verify", "--base", "needs-tool", "a"]),
    coppice(["verify", "--base", "calls-itself", "calls-itself"]),
  ]);
  expect(setup.stdout).toContain("a       unverified because `setup` failed");
  expect(program.stdout).toContain(
    "The checks cannot run, because the program `no-such-runner` was not found.",
  );
  expect(setup.stdout + program.stdout).not.toMatch(/trunk fails|base fails/);
  expect(tool).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/\nThis project needs just, but .*\n$/),
  });
  expect(itself.stdout).toContain("would start them again without end");
});

test("nested submodules come from the clone, and an address that only a change names is never fetched", async ({
  directory,
  repo,
  coppice,
}) => {
  const asLocal = (one, ...args) => one.git("-c", "protocol.file.allow=always", "submodule", ...args);
  const [inner, outer] = ["inner", "outer"].map((name) => {
    repo.git("init", join(directory, name));
    return repositoryAt(join(directory, name));
  });
  inner.commit({ word: "deep" });
  asLocal(outer, "add", inner.folder, "in ner");
  outer.commit({ outer: "" });
  repo.git("checkout", "-b", "adds");
  asLocal(repo, "add", outer.folder, "vendor/outer");
  asLocal(repo, "update", "--init", "--recursive");
  repo.commit({ adds: "" });
  asLocal(repo, "deinit", "--all", "--force");
  repo.git("clone", "--bare", ".", "../bare.git");

  const verify = (...args) =>
    coppice(["verify", "--run", "grep deep vendor/outer/in?ner/word", ...args, "adds"]);
  const [own, undeclared, onDisk] = await Promise.all([
    verify(),
    verify("--repo", "../bare.git", "--base", "trunk"),
    verify("--repo", "../bare.git", "--base", "adds"),
  ]);
  expect(own.stdout).toContain("Proved in 1 run: trunk + adds");
  expect([undeclared, onDisk]).toMatchObject([
    { code: 2, stderr: expect.stringContaining("the base names no address") },
    { code: 2, stderr: expect.stringContaining("transport 'file' not allowed") },
  ]);
});
