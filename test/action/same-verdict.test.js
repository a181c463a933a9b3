import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { buildSuite } from "../cli/fixtures.js";
import { MAIN, PATH } from "../support/coppice.js";
import { execute, test } from "./fixtures.js";

const read = (file) => `fs.readFileSync("${file}", "utf8")`;
const PACKAGE = { "package.json": '{"scripts": {"test": "node --test"}}' };

test("with a submodule, an LFS file and env, every way to run the checks gives one verdict", async ({
  directory,
  shop,
  as,
  action,
}) => {
  const env = { PATH, HOME: directory, GIT_CONFIG_NOSYSTEM: "1" };
  writeFileSync(join(directory, ".gitconfig"), "[user]\nname = maintainer\nemail = maintainer@example.com\n");
  async function sh(folder, script) {
    const { code, stderr } = await execute("sh", ["-ec", script], { cwd: join(directory, folder), env });
    expect({ code, stderr }).toMatchObject({ code: 0 });
  }
  const coppice = (folder, ...args) =>
    execute(process.execPath, [MAIN, ...args], { cwd: join(directory, folder), env });
  const { clone_url: library } = await as.maintainer("POST /user/repos", { name: "library" });
  await sh(
    ".",
    `git init --object-format=sha1 -b main library; cd library; printf good > word; git add word; git commit -m Good
    git push ${shop.remote(as.maintainer, library)} main`,
  );
  await sh(
    "checkout",
    `git submodule add -b main ../library.git vendor; git lfs install --local; git lfs track '*.bin'`,
  );
  await shop.push({
    ...buildSuite({
      "reads the submodule": `${read("vendor/word")} === "good"`,
      "reads the LFS file": `${read("data.bin")} === "good"`,
      "reads the variable": `${read("word")} === process.env.WORD`,
    }),
    ".github/coppice.yml":
      "setup: git submodule update --init && git diff --exit-code\nverify: node --test\nenv: { WORD: good }\n",
    "data.bin": "good",
    word: "good",
  });
  await sh("checkout/vendor", "printf bad > word; git commit -am Bad; git push origin HEAD:main");
  const pull = await shop.propose("spoils", { "data.bin": "bad", word: "bad" });
  await sh(".", `git clone ${shop.repo.clone_url} bare-of-both`);

  const own = await coppice("checkout", "evidence", "--json", "--sandbox", "spoils");
  const verdict = JSON.parse(own.stdout);
  expect(verdict).toMatchObject({ verdict: "fails", total: 3, alreadyFailing: [] });
  expect(verdict.failing).toHaveLength(3);
  expect(own.stderr).not.toContain("Fetching");

  const fresh = await coppice("bare-of-both", "evidence", "--json", "--run", "node --test", "origin/spoils");
  expect(fresh.stderr).toMatch(/env: +WORD=good\nFetching Git LFS files\nFetching the submodule vendor\n/);
  expect(JSON.parse(fresh.stdout)).toEqual(verdict);

  const job = await action("pull_request", { pull_request: pull }, {});
  expect(job.stdout).toContain("  verify: node --test\n");
  expect(JSON.parse(job.evidence)).toEqual(verdict);

  await sh(
    "checkout",
    `git checkout -b unpushed; printf lost | tee data.bin > vendor/word; git -C vendor commit -am Lost
    git commit -am Lost; git push --no-verify origin unpushed; git -C ../bare-of-both fetch`,
  );
  const lacking = await coppice("bare-of-both", "verify", "origin/unpushed");
  expect(lacking).toMatchObject({ code: 2, stdout: "" });
  expect(lacking.stderr.split("\n").slice(-6, -1)).toEqual([
    "There is no verdict, because a checkout of origin/unpushed would be incomplete:",
    expect.stringContaining("The Git LFS file data.bin: the LFS server does not give it"),
    expect.stringContaining("The submodule vendor: its repository has no commit"),
    expect.stringContaining("Run `git lfs fetch origin"),
    expect.stringContaining("Run `git submodule update --init --recursive`"),
  ]);
  expect(lacking.stderr).not.toContain("Run 1");
});

test("the Action detects all but its own step, and keeps the tool and the service that the job has set up", async ({
  directory,
  shop,
  action,
}) => {
  const server = createServer((socket) => socket.destroy());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close());
  const bin = join(directory, "cache/bun/bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "bun"), "#!/bin/sh\n", { mode: 0o755 });
  await shop.push({
    ...PACKAGE,
    ...buildSuite({ "has the job's PATH": `process.env.PATH.includes("${bin}")` }),
    ".github/coppice.yml": `tools: { bun: 0.0.1 }\nservices: { redis: { port: ${server.address().port} } }\n`,
    ".github/workflows/verify.yml": `
      on: pull_request
      jobs:
        verify:
          runs-on: ubuntu-latest
          steps:
            - uses: maintainer/coppice/action@main
            - run: npx coppice verify HEAD`,
  });
  const pull = await shop.propose("a", { a: "" });

  const env = { PATH: `${bin}:${PATH}`, RUNNER_TOOL_CACHE: join(directory, "cache") };
  const { code, stdout, summary } = await action("pull_request", { pull_request: pull }, {}, env);
  expect(stdout.match(/^ {2}(verify|left to CI):.*/gm)).toEqual(["  verify: npm test  (detected)"]);
  expect(summary).toMatch(/1 test passes[^]*the job's own bun\.[^]*the job's own redis/);
  expect(code).toBe(0);
});

test("the Action names a missing program, and says what to do when it finds no tests", async ({
  shop,
  action,
}) => {
  const on = ["pull_request", { pull_request: await shop.propose("a", { a: "" }) }];
  const [missing, undetected] = await Promise.all([
    action(...on, { setup: "no-such-installer # a secret", run: "true" }),
    action(...on, {}),
  ]);
  expect(missing.code).toBe(1);
  expect(missing.summary).toContain("is unverified because the program `no-such-installer` was not found.");
  expect(missing.summary).not.toMatch(/secret|base fails/);
  expect(missing.stdout).toContain("::error::The commands cannot run, because the program");
  expect(undetected).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/::error::No tests were detected in trunk.*`run: npm test`/),
  });
});
