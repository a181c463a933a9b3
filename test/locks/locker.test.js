import { dirname } from "node:path";
import { assert, expect, test } from "vitest";
import { createRedactor } from "../../src/text/redact.ts";
import { sandboxWith } from "../sandbox/fixtures.js";
import { startRegistry } from "./registry.js";
import { lockAgain, lockBranches, packageJson } from "./scenario.js";

test("npm keeps a bump that is only in the lockfile, upgrades nothing, and runs no script", async () => {
  const registry = await startRegistry("npm");
  const worker = { sandbox: await sandboxWith({}, { HOME: registry.home, PATH: dirname(process.execPath) }) };
  const folder = "-web $(app)";
  const path = `${folder}/package-lock.json`;
  const { ancestor, plain, bumped, wanted, files } = await lockBranches(worker, registry, {
    path,
    manifest: (names) => ({
      [`${folder}/package.json`]: packageJson(names, { scripts: { prepare: "exit 1" } }),
    }),
    command: "cd ./-web* && npm install --package-lock-only --ignore-scripts --no-audit",
  });
  const { text, log } = await lockAgain(worker, files, path, { ancestor, older: plain, newer: bumped });
  assert.strictEqual(text, wanted, log);
  expect(JSON.parse(text).packages).toMatchObject({
    "node_modules/money": { version: "1.1.0" },
    "node_modules/photos": { version: "1.0.0" },
  });

  // Here neither side has locked `prices`, so npm takes its newest release.
  expect(await lockAgain(worker, files, path, { ancestor, older: plain, newer: ancestor })).toEqual({
    log: expect.stringContaining("for prices it locks 1.2.0, where the two sides together lock nothing"),
  });
});

test.for([
  ["fails", "echo 'No answer for hunter22'; exit 7", /failed with exit code 7:\nNo answer for \[\w+\]/],
  ["leaves a link", "mv pnpm-lock.yaml other; ln -s other pnpm-lock.yaml", /failed with exit code 1/],
  ["writes too much", "truncate -s 17M pnpm-lock.yaml", /larger than 16 MB/],
  ["writes a secret", "echo 'token: hunter22' >> pnpm-lock.yaml", /holds a secret/],
])("the conflict stays if the package manager %s", async ([, script, why]) => {
  const environment = {
    apply: async (launch) => ({ ...launch, path: ["/workspace/bin"] }),
  };
  const worker = { sandbox: await sandboxWith(), environment, redact: createRedactor(["hunter22"]) };
  const files = { "bin/pnpm": `#!/bin/sh\n${script}\n` };
  const { text, log } = await lockAgain(worker, files, "pnpm-lock.yaml", {
    older: "a: 1\n",
    newer: "b: 1\n",
  });
  expect(text).toBeUndefined();
  expect(log).toMatch(why);
  expect(log).toContain("pnpm-lock.yaml stays in conflict, because");
});
