import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("with no config, an npm project with a prepare build goes green, and broken source fails in spite of the cache", async ({
  newRepo,
}) => {
  const root = { name: "app" };
  const scripts = { prepare: "mkdir -p dist && cp src/word.js dist", test: "node test.js" };
  const repo = await newRepo({
    config: null,
    files: {
      ".npmrc": "offline=true\naudit=false\n",
      "package.json": JSON.stringify({ ...root, scripts }),
      "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages: { "": root } }),
      "src/word.js": 'module.exports = "hello";\n',
      "test.js": 'require("node:assert").equal(require("./dist/word.js"), "hello");\n',
    },
  });
  const issue = await repo.labelIssue("Tidy the source");
  await (await issue.turn()).does(`test -f dist/word.js && echo 'module.exports = "wrong";' > src/word.js`);

  // The cache holds the base's build, which passes.
  const fix = await issue.turn();
  expect(fix.prompt).toContain("'wrong' == 'hello'");
  await fix.does(`echo 'module.exports = String("hello");' > src/word.js`);

  const pull = await issue.pull();
  expect(await issue.shows("Checks pass.")).toContain("| Detected | Setup: `npm ci`. Verify: `npm test`. |");
  expect(await pull.check()).toMatchObject({ conclusion: "success" });
  expect(await pull.files()).toEqual(["src/word.js"]);
});
