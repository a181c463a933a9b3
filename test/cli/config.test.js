import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../support/files.js";
import { test } from "./fixtures.js";

test("with no file named, it checks the checkout and server.yml, and shows the commands", async ({
  repo,
  directory,
  coppice,
}) => {
  writeFiles(repo.folder, { ".github/coppice.yaml": "setup: make deps\n", Makefile: "test:\n\ttrue\n" });
  // The rest of a project's .env is not Coppice's to judge.
  writeFiles(repo.folder, { "docs/.env": "PORT=${WEB_PORT}\nCOPPICE_HOME=../../data\n" });
  writeFiles(directory, { "data/server.yml": "concurrency: 2\n" });
  const { code, stdout } = await coppice(["config", "check"], { cwd: join(repo.folder, "docs") });
  expect(stdout.split("\n")).toEqual([
    "✓ ../.github/coppice.yaml has no mistakes.",
    "  setup:  make deps",
    "  verify: make test  (detected)",
    "  tools:  make",
    "",
    `✓ ${join(directory, "data/server.yml")} has no mistakes.`,
  ]);
  expect(code).toBe(0);
});

test("tools, services and what is left to CI are shown, with no password", async ({ repo, coppice }) => {
  const steps = [{ run: "npm test" }, { run: "npm publish" }];
  writeFiles(repo.folder, {
    ".github/coppice.yml": "tools: { node: 24 }\nservices: { postgres: { version: 16, password: hidden } }\n",
    ".github/workflows/ci.yml": JSON.stringify({
      on: "pull_request",
      jobs: { a: { "runs-on": "ubuntu-latest", steps } },
    }),
    "package.json": '{"scripts": {"test": "node --test"}}',
  });
  const [{ stdout }, { json }] = await Promise.all(
    [[], ["--json"]].map((flags) => coppice(["config", "check", ...flags])),
  );
  expect(stdout).toMatch(
    /tools: {2}node 24\n {2}services: postgres 16\n {2}left to CI: .*npm publish \(.+\)/,
  );
  const { verify, tools, services, leftToCi } = json.files[0].commands;
  expect({ verify, tools, services, leftToCi }).toEqual({
    verify: ["npm test"],
    tools: { node: "24" },
    services: { postgres: "16" },
    leftToCi: [{ step: expect.stringContaining("npm publish"), reason: expect.any(String) }],
  });
});

test("it shows the time of the next digest", async ({ repo, coppice }) => {
  writeFiles(repo.folder, {
    ".github/coppice.yml": "digest: { cron: 0 8 1 7 *, timezone: Europe/Berlin }\n",
  });
  const [{ stdout }, { json }] = await Promise.all(
    [[], ["--json"]].map((flags) => coppice(["config", "check", ...flags])),
  );
  expect(stdout).toMatch(/\nThe next digest is at \d{4}-07-01 08:00 Europe\/Berlin\./);
  expect(json.files[0].digest.next).toMatch(/-07-01T06:00:00.000Z$/);
});

test("detection sees no ignored file, and no workflow for another base", async ({ repo, coppice }) => {
  writeFiles(repo.folder, {
    ".gitignore": "old/\n.nvmrc\n",
    ".nvmrc": "18",
    "old/go.mod": "",
    ".github/workflows/ci.yml": JSON.stringify({
      on: { pull_request: { branches: ["other"] } },
      jobs: { a: { "runs-on": "ubuntu-latest", steps: [{ run: "npx eslint ." }] } },
    }),
    "package.json": '{"scripts": {"test": "node --test"}}',
  });
  const { verify, tools } = (await coppice(["config", "check", "--json"])).json.files[0].commands;
  expect({ verify, tools }).toEqual({ verify: ["npm test"], tools: { node: "*" } });
});

test("named files are told apart by name, and each mistake has its line", async ({ directory, coppice }) => {
  writeFiles(directory, { "coppice.yml": "label: x\nverfy: y\n", "server.yaml": "sandbox: none\n" });
  const { code, json } = await coppice(["config", "check", "--json", "coppice.yml", "server.yaml"], {
    cwd: directory,
  });
  expect(code).toBe(1);
  expect(json).toMatchObject({
    ok: false,
    files: [
      { kind: "repository", problems: [expect.stringMatching(/^coppice\.yml:2: .*Did you mean `verify`/)] },
      { kind: "server", problems: [] },
    ],
  });
});

test("what cannot be checked gives exit code 2, and --as names a kind", async ({ directory, coppice }) => {
  writeFiles(directory, { "draft.yml": "sandbox: docker\n" });
  const runs = [["draft.yml"], ["server.yml"], ["draft.yml", "--as", "server"]];
  expect(
    await Promise.all(runs.map((args) => coppice(["config", "check", ...args], { cwd: directory }))),
  ).toMatchObject([
    { code: 2, stderr: expect.stringContaining("Add `--as repository` or `--as server`") },
    { code: 2, stderr: expect.stringContaining("There is no server.yml") },
    { code: 1, stdout: expect.stringContaining("\ndraft.yml:1: `sandbox` must be") },
  ]);
});

test("the schema that is printed is the one in schema/", async ({ coppice }) => {
  const { stdout } = await coppice(["config", "schema", "server"]);
  const file = readFileSync(new URL("../../schema/server.schema.json", import.meta.url), "utf8");
  expect(JSON.parse(stdout)).toEqual(JSON.parse(file));
});
