import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test as base, expect } from "vitest";
import { PATH, runCoppice } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";

/** Git with no settings of the machine's, and ways to make branches quickly. */
export function repositoryAt(folder) {
  const env = { PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1", GIT_DEFAULT_HASH: "sha1" };
  const settings = [
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "maintenance.auto=false",
  ];
  const git = (...args) =>
    execFileSync("git", [...settings, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trim();

  function commit(files) {
    writeFiles(folder, files);
    git("add", "--all");
    git("commit", "--message", `Write ${Object.keys(files)[0]}`);
  }
  return {
    folder,
    git,
    commit,
    branch(name, files, from = "trunk") {
      git("checkout", "-b", name, from);
      commit(files);
      git("checkout", "trunk");
    },
  };
}

/** A file of node:test, with one line for each test from its second on. Each test is an expression that must be true. */
export function buildSuite(tests) {
  const lines = Object.entries(tests).map(
    ([name, holds]) => `test(${JSON.stringify(name)}, () => assert.ok(${holds}));\n`,
  );
  const imports =
    'const test = require("node:test"), assert = require("node:assert"), fs = require("node:fs");\n';
  return { "shop.test.js": [imports, ...lines].join("") };
}

/** The content of every file under a folder, but for git's objects. */
export function readFilesUnder(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter(
    (path) => !path.includes("objects/") && statSync(join(folder, path)).isFile(),
  );
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path), "latin1")]));
}

export const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  async directory({}, use) {
    const directory = realpathSync(mkdtempSync(join(tmpdir(), "cli-")));
    for (const name of ["tmp", "repo"]) mkdirSync(join(directory, name));
    await use(directory);
    const left = readdirSync(join(directory, "tmp"));
    rmSync(directory, { recursive: true });
    expect(left, "scratch files that were left behind").toEqual([]);
  },

  async repo({ directory }, use) {
    const repo = repositoryAt(join(directory, "repo"));
    repo.git("init", "--initial-branch=trunk");
    repo.commit({ "list.txt": "apples\n1\n2\n3\n4\ncheese\n", "docs/notes.txt": "notes\n" });
    await use(repo);
  },

  /** `coppice(args)` waits for the end; `coppice.start(args)` does not. */
  async coppice({ directory, repo }, use) {
    const started = [];
    function start(args, { cwd = repo.folder, env } = {}) {
      const own = {
        HOME: directory,
        TMPDIR: join(directory, "tmp"),
        GIT_CEILING_DIRECTORIES: dirname(directory),
      };
      started.push(runCoppice(args, { cwd, env: { ...own, ...env } }));
      return started.at(-1);
    }
    async function run(args, options) {
      const running = start(args, options);
      const code = await running.ended;
      const stdout = running.lines.join("\n");
      const json = args.includes("--json") && stdout ? JSON.parse(stdout) : undefined;
      return { code, stdout, stderr: running.stderr, json };
    }
    await use(Object.assign(run, { start }));
    await Promise.all(started.map((running) => running.stop()));
  },
});
