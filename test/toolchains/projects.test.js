import { afterAll, expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { startOperator } from "./registry.js";

const operator = await startOperator();
afterAll(() => operator.close());
const test = testWith({ env: { HOME: operator.home } });

test("with no config, an npm project with a prepare build goes green, and broken source fails in spite of the cache", async ({
  newRepo,
}) => {
  const root = { name: "app", version: "1.0.0", dependencies: { greeting: "1.0.0" } };
  const scripts = { prepare: "mkdir -p dist && cp src/word.js dist", test: "node test.js" };
  const packages = { "": root, "node_modules/greeting": { version: "1.0.0", integrity: operator.integrity } };
  const repo = await newRepo({
    config: null,
    files: {
      "package.json": JSON.stringify({ ...root, scripts }),
      "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
      "src/word.js": 'module.exports = require("greeting");\n',
      "test.js": 'require("node:assert").equal(require("./dist/word.js"), "hello");\n',
    },
  });
  const issue = await repo.labelIssue("Tidy the source");
  await (await issue.turn()).does(`test -f dist/word.js && echo 'module.exports = "wrong";' > src/word.js`);

  // The cache holds the base's build, which passes.
  const fix = await issue.turn();
  expect(fix.prompt).toContain("'wrong' == 'hello'");
  await fix.does(`echo 'module.exports = String(require("greeting"));' > src/word.js`);

  const pull = await issue.pull();
  expect(await issue.shows("Checks passed.")).toContain(
    "| Detected | Setup: `npm ci`. Verify: `npm test`. |",
  );
  expect(await pull.check()).toMatchObject({ conclusion: "success" });
  expect(await pull.files()).toEqual(["src/word.js"]);
  expect(operator.requests.map(({ url }) => url)).toContain("/npm/greeting/-/greeting-1.0.0.tgz");
  expect(operator.requests.filter(({ authorization }) => authorization)).toEqual([]);
});
