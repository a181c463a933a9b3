import { realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { resolveCommands } from "../../src/environment/detect.ts";
import { provideEnvironment } from "../../src/environment/provide.ts";
import { folder, node, sandboxWith } from "../sandbox/fixtures.js";
import { openTestStore } from "../support/tool-store.js";

const WORKFLOW = `
on: pull_request
jobs:
  e2e:
    runs-on: ubuntu-latest
    steps:
      - run: npx playwright install --with-deps
      - run: npx playwright test
`;

test("a workflow that downloads Playwright's browser gets the system's Chromium, and the verdict is told", async () => {
  const files = {
    read: async (path) => (path === ".github/workflows/e2e.yml" ? WORKFLOW : undefined),
    list: async (path) =>
      ({ "": [".github"], ".github": ["workflows"], ".github/workflows": ["e2e.yml"] })[path] ?? [],
  };
  const commands = await resolveCommands(repositorySchema.parse({}), files);
  expect(commands.verify).toEqual(["npx playwright test"]);

  const sandbox = await sandboxWith();
  const store = openTestStore(sandbox, { folder: folder() });
  const environment = await provideEnvironment({ store, sandbox }, commands, new AbortController().signal);
  expect(environment.substitutes).toMatchObject([{ name: "chromium" }]);

  const script = `
    import { chromium } from "/playwright/index.mjs";
    const page = await (await chromium.launch()).newPage();
    console.log(await page.evaluate("6 * 7"));
    process.exit();`;
  const launch = node(script, { environment, limits: { time: 200_000 } });
  const source = realpathSync(fileURLToPath(new URL("../../node_modules/playwright-core", import.meta.url)));
  launch.mounts.extra.push({ source, target: "/playwright" });
  expect((await sandbox.run(launch)).log).toBe("42\n");
});
