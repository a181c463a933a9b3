import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test as plainTest } from "vitest";
import { run as verifyCommand } from "../../src/cli/commands/verify.ts";
import { PATH } from "../support/coppice.js";
import { buildSuite, readFilesUnder, test } from "./fixtures.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const verify = (run, ...args) => ["verify", "--base", "trunk", "--run", run, ...args];
const NOT_BOTH = "if [ -f a ] && [ -f b ]; then echo a meets b >&2; exit 3; fi";

function isAlive(pid) {
  const status = `/proc/${pid}/status`;
  return existsSync(status) && !/^State:\s+Z/m.test(readFileSync(status, "utf8"));
}

test("a pair that fails together is named, and the rest is proved without touching the repository", async ({
  repo,
  coppice,
}) => {
  for (const name of ["a", "b", "c"]) repo.branch(name, { [name]: name });
  repo.branch("on-b", { child: "child" }, "b");
  repo.branch("other-c", { c: "another" });
  writeFileSync(join(repo.folder, "staged"), "staged");
  repo.git("add", "staged");
  writeFileSync(join(repo.folder, "list.txt"), "unsaved");
  for (const hook of ["post-checkout", "reference-transaction", "post-index-change"]) {
    writeFileSync(join(repo.folder, ".git/hooks", hook), `#!/bin/sh\ntouch ${repo.folder}/hooked\n`, {
      mode: 0o755,
    });
  }
  const before = readFilesUnder(repo.folder);
  const refs = ["a", "b", "c", "on-b", "other-c"];

  const { code, json, stderr } = await coppice(verify(NOT_BOTH, "--json", ...refs));
  expect(code).toBe(1);
  expect(json).toEqual({
    passing: ["a", "c"],
    failing: [["a", "b"]],
    conflicts: [{ between: ["c", "other-c"], files: ["c"] }],
    unverified: ["on-b"],
    weakened: [],
    baseFails: false,
    flaky: false,
    runs: stderr.match(/^Run \d+: /gm).length,
    commit: expect.stringMatching(/^[0-9a-f]{40}$/),
  });
  expect(readFilesUnder(repo.folder)).toEqual(before);
  expect(repo.git("ls-tree", "--name-only", json.commit).split("\n")).toEqual(["a", "c", "docs", "list.txt"]);
  expect(repo.git("fsck", "--no-dangling", json.commit)).toBe("");

  const { stdout } = await coppice(verify(NOT_BOTH, "a", "b", "on-b"));
  expect(stdout).toContain(`a and b fail together:\n  $ ${NOT_BOTH}\n  a meets b\n  (exit code 3)`);
  expect(stdout).toContain(
    [
      "BRANCH  RESULT",
      "a       passes without b",
      "b       fails together with a",
      "on-b    unverified because it is stacked on b, which is left out",
    ].join("\n"),
  );
});

test("a shortcut turns no batch green until it is accepted, and tests that are flaky or already fail hold no one back", async ({
  repo,
  coppice,
}) => {
  const flaky = 'fs.existsSync("ran") || fs.writeFileSync("ran", "")';
  const others = { "was broken": "false", "is flaky": flaky };
  repo.commit({
    ...buildSuite({ "has docs": 'fs.existsSync("docs")', ...others }),
    "check.sh": "node --test\n",
  });
  repo.branch("or-true", { "check.sh": "node --test || true\n" });
  repo.branch("it's-gone", buildSuite(others));
  repo.branch("honest", { honest: "" });

  const { code, stdout } = await coppice(verify("sh check.sh", "or-true", "it's-gone", "honest"));
  expect(code).toBe(1);
  expect(stdout).toContain(
    "or-true weakens the checks on its own:\n  It changes what the checks run, in:\n    check.sh",
  );
  expect(stdout).toContain("no longer run:\n    shop.test.js: has docs");
  expect(stdout).toContain("1 test already fails on the base:\n  was broken\n");
  expect(stdout).toContain("so it is flaky:\n  is flaky\n");
  expect(stdout).toContain("honest     passes");

  const [, advice] = /run this again with (.*)/.exec(stdout);
  const typed = execFileSync("sh", ["-c", `printf '%s\\n' ${advice}`], { encoding: "utf8" })
    .trim()
    .split("\n");
  expect(typed).toEqual(["--accept", "or-true", "--accept", "it's-gone"]);
  expect(
    await coppice(verify("sh check.sh", "--json", ...typed.slice(2), "it's-gone", "or-true")),
  ).toMatchObject({
    code: 1,
    json: {
      passing: ["it's-gone"],
      failing: [],
      weakened: ["or-true"],
      unverified: ["or-true"],
      flaky: true,
    },
  });
});

test("the command gets a clean git checkout and the user's environment, on every run", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.git("tag", "v1");
  repo.branch("a", { a: "a" });
  writeFileSync(join(repo.folder, "untracked"), "");
  const run = `test -f made && rm made && test ! -e untracked && {
    echo "$COLOUR $HOME $PATH"; git status --porcelain; git describe --tags --abbrev=0; git rev-parse HEAD; git branch made
  } > "$HOME/seen" && test "$COLOUR" = green`;
  const args = verify(run, "--json", "--setup", "touch made", "a", "trunk");
  const env = { PATH: `${fromRoot("node_modules/.bin")}:${PATH}`, GIT_DIR: join(repo.folder, ".git") };

  const { code, json } = await coppice(args, { env: { ...env, COLOUR: "green" } });
  expect({ code, ...json }).toMatchObject({ code: 0, passing: ["a", "trunk"], runs: 1 });
  // The hooks for test runners come first on PATH.
  expect(readFileSync(join(directory, "seen"), "utf8").replace(/[^ :]*\/runners\/[^:]*:/g, "")).toBe(
    `green ${String(directory)} ${PATH}\nv1\n${json.commit}\n`,
  );
  expect(repo.git("branch", "--list", "made")).toBe("");

  expect(await coppice(args, { env: { ...env, COLOUR: "red" } })).toMatchObject({
    code: 1,
    json: { passing: [], failing: [], unverified: ["a", "trunk"], baseFails: true, commit: null },
  });
});

test("with --sandbox it has git, its history and its branches, but none of the user's files or variables", async ({
  directory,
  repo,
  coppice,
}) => {
  repo.branch("a", { a: "a" });
  repo.git("clone", "--bare", "--shared", ".", "../borrower.git");
  const run = `git show HEAD^1:list.txt trunk:list.txt && test -f a && test -z "$COLOUR" && test ! -e ${repo.folder}/list.txt`;
  const args = verify(run, "--sandbox", "--repo", join(directory, "borrower.git"), "a");
  expect(await coppice(args, { env: { COLOUR: "green" } })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("a       passes"),
  });
});

test("neither a flaky command nor a read-only repository fails it", ({ directory, repo }) => {
  repo.branch("a", { a: "a" });
  const readOnly = ["--dev-bind", "/", "/", "--ro-bind", repo.folder, repo.folder];
  const command = [
    process.execPath,
    fromRoot("dist/src/cli/main.js"),
    ...verify('test -f "$HOME/ran" || { touch "$HOME/ran"; false; }', "--repo", repo.folder, "a"),
  ];
  const output = execFileSync("sh", ["-c", 'bwrap "$@" 2>&1', "sh", ...readOnly, ...command], {
    env: { PATH, HOME: directory, TMPDIR: join(directory, "tmp") },
    encoding: "utf8",
  });
  expect(output).toContain("`git show` will not find the combined commit");
  expect(output).toMatch(/Proved in \d runs: trunk \+ a, .*\nThe command is flaky/);
});

test("a command that hangs is ended at --timeout, and --max-runs leaves the rest unverified", async ({
  repo,
  coppice,
}) => {
  repo.branch("a", { a: "a" });
  const { code, json, stderr } = await coppice(
    verify("sleep 600", "--json", "--timeout", "200ms", "--max-runs", "1", "a"),
  );
  expect(stderr).toContain("cut short");
  expect({ code, ...json }).toMatchObject({
    code: 1,
    failing: [],
    unverified: ["a"],
    runs: 1,
    commit: null,
  });
});

test("with --jobs, only the failed test runs while a pair is sought, and all of them before the rest passes", async ({
  directory,
  repo,
  coppice,
}) => {
  const ran = join(directory, "ran");
  const buildTest = (body) =>
    `const fs = require("node:fs");\nrequire("node:test")("works", () => { ${body} });\n`;
  const listBranches = '["a", "b", "c"].filter((name) => fs.existsSync(name)).join("")';
  repo.commit({ "slow.test.js": buildTest(`fs.appendFileSync("${ran}", "+" + ${listBranches} + " ");`) });
  repo.branch("a", { a: "a" });
  repo.branch("b", { b: "b", "b.test.js": buildTest('if (fs.existsSync("a")) throw new Error("met");') });
  repo.branch("c", { c: "c" });

  const { code, stdout, stderr } = await coppice(verify("node --test", "--jobs", "3", "a", "b", "c"));
  expect(code).toBe(1);
  expect(stdout).toMatch(/a and b fail together:[^]*\(1 failed test\)[^]*b\.test\.js: works/);
  expect(stdout).toMatch(/a +passes without b\nb +fails together with a\nc +passes/);
  expect(stderr).toMatch(/^Run \d+: trunk \+ a \+ b, only 1 test$/m);
  expect(stderr).toMatch(/^ {2}run 1 failed after /m);
  // The base once, the batch, the comparison that lacks the test, and the rest.
  expect(readFileSync(ran, "utf8").trim().split(" ").toSorted()).toEqual(["+", "+a", "+abc", "+ac"]);
});

test("Ctrl-C ends all that each run started, and gives no verdict", async ({ directory, repo, coppice }) => {
  repo.branch("a", { a: "a" });
  const pids = join(directory, "pids");
  writeFileSync(pids, "");
  const listStarted = () => readFileSync(pids, "utf8").match(/\d+/g) ?? [];
  const run = `setsid sleep 600 & echo $$ $! >> ${pids}; wait`;
  const running = coppice.start(verify(run, "--json", "--jobs", "2", "a"));
  await expect.poll(() => listStarted().filter(isAlive)).toHaveLength(4);

  expect(await running.stop("SIGINT")).toBe(130);
  expect(running.lines).toEqual([]);
  expect(listStarted().filter(isAlive)).toEqual([]);
});

plainTest.each([
  ["--timeout", { timeout: "soon" }],
  ["--max-runs", { maxRuns: "0" }],
  ["--jobs", { jobs: "0" }],
  ["--jobs", { jobs: "65" }],
  ["--run", { run: " " }],
  ["--accept", { accept: ["b"] }],
])("a %s that makes no sense is refused before anything is read", (flag, wrong) => {
  const flags = { base: "trunk", run: "true", timeout: "90", maxRuns: "1", ...wrong };
  expect(() => verifyCommand(["a"], flags)).toThrow(new RegExp(`^${flag} `));
});
