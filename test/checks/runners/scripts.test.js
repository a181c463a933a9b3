import { expect } from "vitest";
import { test } from "../projects.js";
import { byFile, checkOut, wholeFiles } from "./javascript.js";

const script = (name, command) => JSON.stringify({ name, scripts: { test: command } });
const FAILS = 'it("fails", () => { throw new Error("wrong sum"); });';
const NODE_TEST = 'const { it } = require("node:test");';

test("each workspace of npm reports, whatever its script puts before the runner", async ({ project }) => {
  const { collect } = await checkOut(project, {
    "package.json": JSON.stringify({
      workspaces: ["packages/*"],
      scripts: { test: "npm test --workspaces" },
    }),
    "packages/a/package.json": script(
      "a",
      "NODE_OPTIONS=--experimental-vm-modules jest --transform={} --testRegex=mjs",
    ),
    "packages/a/a.test.mjs": `import "node:fs"; ${FAILS}
      it("keeps the options", () => expect(process.env.NODE_OPTIONS).toBe("--experimental-vm-modules"));`,
    "packages/b/package.json": script("b", "c8 npx mocha"),
    "packages/b/test/b.js": FAILS,
    "packages/c/package.json": script("c", "env NODE_OPTIONS= c8 node --test"),
    "packages/c/test/c.js": `${NODE_TEST} ${FAILS}`,
    "packages/d/package.json": script("d", "NODE_OPTIONS=--no-warnings vitest run --globals"),
    "packages/d/d.test.js": FAILS,
  });
  const result = await collect("npm test", { keepGoing: true });
  expect(result).toMatchObject({ passed: true, runners: ["jest", "mocha", "node:test", "vitest"] });
  expect(byFile(result)).toEqual({
    "packages/a/a.test.mjs": ["failed fails:1", "passed keeps the options:2"],
    "packages/b/test/b.js": ["failed fails:1"],
    "packages/c/test/c.js": ["failed fails:1"],
    "packages/d/d.test.js": ["failed fails:1"],
  });
});

test("c8 asks for its coverage of all tests, and not of a part", async ({ project }) => {
  const { collect } = await checkOut(project, {
    "sum.js": "exports.unused = () => {\n  return 1;\n};",
    "test/a.js": `${NODE_TEST} it("loads", () => require("../sum.js"));`,
    "test/b.js": `${NODE_TEST} ${FAILS}`,
  });
  const command = "node_modules/.bin/c8 --100 node --test";
  expect(await collect(command, { keepGoing: true })).toMatchObject({ passed: false });
  expect(await collect(command, { only: wholeFiles("test/a.js") })).toMatchObject({ passed: true });
  expect(await collect(command, { only: wholeFiles("test/b.js") })).toMatchObject({ passed: false });
});

test("a package manager's own `node` does not hide a runner", async ({ project }) => {
  const { collect } = await checkOut(project, {
    "test/a.js": `${NODE_TEST} it("passes", () => {});`,
    // As Yarn does, it puts a fixed `node` first on the PATH of a script.
    "manager.js": `const { writeFileSync, mkdirSync } = require("fs");
      mkdirSync("fixed");
      writeFileSync("fixed/node", '#!/bin/sh\\nexec ' + process.execPath + ' "$@"', { mode: 0o755 });
      const env = { ...process.env, PATH: "fixed:" + process.env.PATH };
      require("child_process").spawn("NODE_OPTIONS= node --test", { shell: true, env, stdio: "inherit" });`,
  });
  expect(byFile(await collect("node manager.js"))).toEqual({ "test/a.js": ["passed passes:1"] });
});
