import { expect, test } from "vitest";
import { resolveCommands } from "../../src/config/commands.ts";
import { repositorySchema } from "../../src/config/repository.ts";

const tested = { scripts: { test: "vitest" } };
const withDependencies = { ...tested, devDependencies: { vitest: "4" } };
const locked = { "package.json": withDependencies, "package-lock.json": {} };
const placeholder = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
const install = "npm install --no-package-lock";

async function resolve(config, files) {
  const read = [];
  const commands = await resolveCommands(repositorySchema.parse(config), async (path) => {
    read.push(path);
    return typeof files[path] === "string" ? files[path] : JSON.stringify(files[path]);
  });
  return { commands, read };
}

test.each([
  ["a lockfile", locked, "npm ci"],
  ["a shrinkwrap file", { "package.json": withDependencies, "npm-shrinkwrap.json": {} }, "npm ci"],
  ["no lockfile", { "package.json": withDependencies }, install],
  ["only workspaces", { "package.json": { ...tested, workspaces: ["a"] } }, install],
  ["no dependencies", { "package.json": { ...tested, dependencies: {} } }, undefined],
])("an npm project with %s is detected", async (_, files, setup) => {
  expect((await resolve({}, files)).commands).toEqual({ setup, verify: ["npm test"], detected: true });
});

test.each([undefined, {}, placeholder, { scripts: null }, "{ broken", "null"])(
  "a package.json of %j gives nothing to run",
  async (manifest) => {
    const { commands } = await resolve({}, { "package.json": manifest });
    expect(commands).toEqual({ verify: "undetected", detected: false });
  },
);

test.each([
  [{ setup: "make", verify: ["a", "b"] }, { setup: "make", verify: ["a", "b"], detected: false }, 0],
  [{ setup: "none", verify: "none" }, { verify: "none", detected: false }, 0],
  [{ setup: "none" }, { verify: ["npm test"], detected: true }, 1],
  [{ verify: "ci" }, { setup: "npm ci", verify: "ci", detected: true }, 2],
  [{ verify: "make" }, { setup: "npm ci", verify: ["make"], detected: true }, 2],
])("%j wins over detection, and spares its reads", async (config, expected, reads) => {
  const { commands, read } = await resolve(config, locked);
  expect(commands).toEqual(expected);
  expect(read).toHaveLength(reads);
});
