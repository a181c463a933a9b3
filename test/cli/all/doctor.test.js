import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../../support/files.js";
import { fault, getFaults, test } from "../doctor-app-fixtures.js";
import { withoutPrograms } from "../doctor-fixtures.js";

test("a wrong clock is not taken for a wrong key", async ({ app, operator, directory }) => {
  const { github } = app;
  writeFiles(directory, { "ahead.cjs": "const { now } = Date; Date.now = () => now() + 900_000;" });
  const { json } = await operator.run(["doctor", "--json"], {
    APP_ID: String(github.appId),
    PRIVATE_KEY: github.privateKey,
    WEBHOOK_SECRET: github.webhookSecret,
    GITHUB_API_URL: github.apiUrl,
    NODE_OPTIONS: `--require ${join(directory, "ahead.cjs")}`,
  });
  expect(github.exchanges.slice(0, 2).map(({ status }) => status)).toEqual([401, 200]);
  expect(getFaults(json.findings.filter(({ subject }) => subject === "GitHub App"))).toMatchObject([
    fault("warning", /clock is 9\d\d s ahead/),
  ]);
});

test("an install that fails is said to have, and the fixes stay", async ({ operator }) => {
  withoutPrograms(operator, "exit 100");
  const { code, stdout, stderr } = await operator.run(["doctor", "--fix"]);
  expect(code).toBe(1);
  expect(stderr).toContain("That failed, with exit code 100.");
  expect(stdout).toMatch(/✗ .*found no git on PATH\.\n +Fix: Install it with `.*apt-get install -y git`/);
});
