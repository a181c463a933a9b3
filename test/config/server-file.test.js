import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadServerConfig } from "../../src/config/env/settings.ts";
import { folder } from "../sandbox/fixtures.js";

test("server.yml is optional, but not ignored when it is wrong or unreadable", async () => {
  const cwd = folder();
  const file = join(cwd, "server.yml");
  expect(await loadServerConfig(join(cwd, "not-yet"))).toMatchObject({ sandbox: "bubblewrap" });
  writeFileSync(file, "concurrency: 7\n");
  expect(await loadServerConfig(cwd)).toMatchObject({ concurrency: 7 });
  writeFileSync(file, "\nsandbx: none\n");
  await expect(loadServerConfig(cwd)).rejects.toThrow(`${file}:2: \`sandbx\``);
  rmSync(file);
  mkdirSync(file);
  await expect(loadServerConfig(cwd)).rejects.toThrow(`${file} cannot be read`);
});

test("server.yaml is read too, but not beside server.yml", async () => {
  const cwd = folder();
  writeFileSync(join(cwd, "server.yaml"), "\uFEFFconcurrency: 7\r\n", "utf16le");
  expect(await loadServerConfig(cwd)).toMatchObject({ concurrency: 7 });
  writeFileSync(join(cwd, "server.yml"), "");
  await expect(loadServerConfig(cwd)).rejects.toThrow(/server\.yml and .*server\.yaml exist side by side/);
});
