import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { openServerSandbox } from "../../src/server/sandbox.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { pinnedProgram } from "../agents/fixtures.js";
import { makeMounts } from "../sandbox/fixtures.js";
import { writeFiles } from "../support/files.js";
import { findingsAbout, test } from "./doctor-fixtures.js";
import { AGENT } from "./harness-fixtures.js";

test("each harness is tried in the sandbox with no secret, and warnings alone leave exit code 0", async ({
  operator,
  directory,
}) => {
  for (const name of ["claude", "codex"]) symlinkSync(pinnedProgram(name), join(operator.bin, name));
  writeFiles(directory, {
    parrot: AGENT,
    newer: `#!/bin/sh\ntest -z "$ANTHROPIC_API_KEY$OWN_KEY" && test ! -e ${operator.file} && echo 99.0.1\n`,
  });
  operator.configure(`prices: { house-model: { input: 1, output: 2 } }
harnesses:
  newer: { type: claude, command: [${join(directory, "newer")}], model: unheard-of, secrets: [OWN_KEY] }
  parrot: { type: acp, command: [${join(directory, "parrot")}], secrets: [OWN_KEY] }
  gone: { type: command, command: [no-such-program], api: anthropic, model: house-model }
  script: { type: command, command: [sh, -c, "exit 1"] }
`);

  const { code, json, stdout } = await operator.run(["doctor", "--json"], {
    ANTHROPIC_API_KEY: "secret-one",
    OWN_KEY: "secret-two",
  });

  const summary = json.findings
    .filter(({ level }) => level !== "fine")
    .map((f) => `${f.level} ${f.subject} ${f.topic}`);
  expect(summary).toEqual([
    "warning sandbox caps",
    "warning tools micromamba",
    "warning tools npm",
    "warning GitHub App credentials",
    "warning newer program",
    "warning newer price",
    "warning parrot program",
    "warning gone program",
    "warning codex sign-in",
  ]);
  expect([code, json.ok]).toEqual([0, true]);
  for (const name of ["claude", "codex"])
    expect(findingsAbout(json, name, "program")).toMatchObject([{ facts: { tested: true } }]);
  expect(findingsAbout(json, "newer", "program")).toMatchObject([
    { facts: { version: "99.0.1", tested: false } },
  ]);
  expect(findingsAbout(json, "parrot", "program")).toMatchObject([{ facts: { version: "1.2.3" } }]);
  expect(findingsAbout(json, "gone", "price")).toMatchObject([{ level: "fine" }]);
  expect(findingsAbout(json, "claude", "sign-in")).toMatchObject([{ facts: { proxied: true } }]);
  expect(findingsAbout(json, "parrot", "sign-in")).toMatchObject([{ facts: { proxied: false } }]);
  expect(findingsAbout(json, "script", "abilities")).toMatchObject([{ facts: { resume: "hand-off" } }]);
  expect(findingsAbout(json, "GitHub App", "credentials")[0].fix).toMatch(/`coppice start`.*setup link/);
  expect(stdout).not.toContain("secret-");
});

test("a harness that cannot run or sign in is a finding, with its fix", async ({ operator, directory }) => {
  writeFiles(directory, { "tools/broken": "#!/bin/sh\necho missing libfoo >&2; exit 127\n" });
  operator.configure(`harnesses:
  broken:
    type: codex
    command: [${join(directory, "tools/broken")}]
    mounts: [${join(directory, "tools")}]
    accounts: { work: { key: WORK_KEY }, plus: { login: ${join(directory, "tools/auth.json")} } }
`);
  const { code, stdout } = await operator.run(["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/! The login .*auth\.json lies in .*\n +Fix: Move it/);
  expect(stdout).toMatch(/✗ .*broken exited with code 127.*\n +missing libfoo\n +Fix: /);
  expect(stdout).toMatch(/✗ broken@work: .*\n +Fix: .*`WORK_KEY` is not set/);
  expect(stdout).toMatch(/this worker can run no agent[^]*4 problems and 5 warnings\.$/);
});

test("with no sandbox to run it in, a harness is not run", async ({ operator, directory }) => {
  rmSync(join(operator.bin, "bwrap"));
  writeFiles(operator.bin, { codex: `#!/bin/sh\n: > ${join(directory, "ran")}\n` });
  const { code, json } = await operator.run(["doctor", "--json"], { OPENAI_API_KEY: "dummy" });
  expect(code).toBe(1);
  expect(findingsAbout(json, "sandbox", "sandbox")).toMatchObject([
    { level: "problem", fix: expect.stringContaining("Install the package `bubblewrap`") },
  ]);
  expect([join(directory, "ran"), operator.home].filter((path) => existsSync(path))).toEqual([]);
});

test("mistakes in server.yml are reported by their lines", async ({ operator }) => {
  operator.configure("concurency: 2\nsandbox: docker\n");
  const { code, stdout } = await operator.run(["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/server\.yml:1: .*concurrency.*\n.*server\.yml:2: /);
});

test("an account's login is hidden even in a mounted folder", async ({ operator, directory }) => {
  const tools = join(directory, "tools");
  writeFiles(tools, { "auth.json": "the login", "readme.txt": "the rest" });
  const accounts = { plus: { login: join(tools, "auth.json") } };
  const config = serverSchema.parse({ mounts: [tools], harnesses: { codex: { type: "codex", accounts } } });
  const sandbox = await openServerSandbox(
    { home: operator.home, variables: { PATH: operator.bin }, secretFiles: [] },
    config,
  );
  const command = ["cat", join(tools, "auth.json"), join(tools, "readme.txt")];
  expect(await sandbox.run({ command, mounts: makeMounts(), limits: { time: 60_000 } })).toMatchObject({
    stdout: "the rest",
  });
});
