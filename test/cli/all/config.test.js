import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { writeFiles } from "../../support/files.js";
import { test } from "../fixtures.js";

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
  const file = readFileSync(new URL("../../../schema/server.schema.json", import.meta.url), "utf8");
  expect(JSON.parse(stdout)).toEqual(JSON.parse(file));
});
