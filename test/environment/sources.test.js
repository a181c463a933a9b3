import { expect, test } from "vitest";
import { resolve } from "./resolve.js";

const node = {
  "package.json": {
    scripts: { test: "vitest", lint: "eslint ." },
    dependencies: { a: "1" },
    engines: { node: ">=18" },
  },
  "package-lock.json": {},
};
const workflow = (steps, job = {}) => ({
  ".github/workflows/ci.yml": {
    on: "pull_request",
    jobs: { test: { "runs-on": "ubuntu-latest", ...job, steps } },
  },
});
const run = (...commands) => commands.map((command) => ({ run: command }));
const setupNode = (version) => ({
  uses: "actions/setup-node@v4",
  with: version && { "node-version": version },
});

const credentials = { user: "app", password: "secret", database: "shop", port: 5433 };
const full = {
  ...node,
  ...workflow(
    [setupNode("22"), ...run("npm install", "npm run lint", "npm test", "sudo npm run test:root")],
    {
      env: { MODE: "ci", URL: "from-ci" },
      services: {
        db: {
          image: "postgres:15",
          env: { POSTGRES_USER: "app", POSTGRES_PASSWORD: "secret", POSTGRES_DB: "shop" },
          ports: ["5433:5432"],
        },
      },
    },
  ),
};

test("with no config, the workflow's commands, tools and services are used", async () => {
  const verify = ["npm run lint", "npm test"];
  expect(await resolve({}, { ...full, ".python-version": "3.12" })).toEqual({
    setup: "npm install",
    verify,
    fromCi: verify,
    leftToCi: [expect.objectContaining({ reason: expect.stringContaining("sudo") })],
    env: { MODE: "ci", URL: "from-ci" },
    tools: { node: "22", python: "3.12" },
    services: { postgres: { version: "15", ...credentials } },
    required: ["node", "postgres"],
    detected: {
      setup: "npm install",
      verify,
      tools: { node: "22", python: "3.12" },
      services: { postgres: "15" },
    },
  });
});

test("the config outranks the workflow, and what it leaves out of a service is kept", async () => {
  const config = { tools: { node: 24, java: 21 }, services: { postgres: 16, redis: 7 }, env: { URL: "own" } };
  const commands = await resolve(config, full);
  expect(commands).toMatchObject({
    env: { MODE: "ci", URL: "own" },
    tools: { node: "24", java: "21" },
    services: { postgres: { version: "16", ...credentials }, redis: { version: "7" } },
    required: ["node", "java", "postgres", "redis"],
  });
  expect(commands.detected).toEqual({ setup: "npm install", verify: ["npm run lint", "npm test"] });
});

test("a config that names its commands requires nothing that is detected", async () => {
  const config = { setup: "make", verify: "make test" };
  expect(await resolve(config, full)).toMatchObject({
    setup: "make",
    verify: ["make test"],
    env: { MODE: "ci", URL: "from-ci" },
    tools: { node: "22" },
    services: { postgres: { version: "15" } },
    required: [],
    fromCi: [],
    leftToCi: [],
  });
  const without = await resolve({ ...config, services: "none" }, full);
  expect([without.services, without.env]).toEqual([{}, undefined]);
});

test.each([
  [
    { setup: "none", verify: "none" },
    { verify: "none", required: [] },
  ],
  [{ setup: "none" }, { setup: undefined, verify: ["make test"], required: ["go", "make"] }],
  [{ verify: "ci" }, { setup: "go mod download", verify: "ci", required: ["go"] }],
])("with %j, only the tools of what is detected are required", async (config, expected) => {
  expect(await resolve(config, { "go.mod": "", Makefile: "test:\n" })).toMatchObject(expected);
});

test.each([
  ["the workflow", "22", { ".nvmrc": "20" }, "22"],
  ["a version file, if the workflow names none", undefined, { ".nvmrc": "20" }, "20"],
  ["the manifest, if no other names one", undefined, {}, ">=18"],
])("a tool's version comes from %s", async (_, version, files, expected) => {
  const { tools } = await resolve(
    {},
    { ...node, ...files, ...workflow([setupNode(version), ...run("npm test")]) },
  );
  expect(tools).toEqual({ node: expected });
});

test.each([
  [
    "no tests",
    node,
    run("npm ci", "npm run lint"),
    { setup: "npm ci", verify: ["npm run lint", "npm test"], fromCi: ["npm run lint"] },
  ],
  ["no install", node, run("npm test"), { setup: "npm ci", fromCi: ["npm test"] }],
  [
    "an install for only one project",
    { ...node, "api/go.mod": "", "old/go.mod": "" },
    [...run("npm install", "npm test"), { run: "go test ./...", "working-directory": "api" }],
    { setup: "( cd api && go mod download ) && npm install", required: ["node", "go"] },
  ],
  [
    "an install of Python's packages, and no tests",
    { "pyproject.toml": '[dependency-groups]\nlint = ["ruff"]\ntest = ["pytest"]', "uv.lock": "" },
    run("uv sync --group lint", "uv run ruff check"),
    {
      setup: "uv sync --group lint && uv sync --group test",
      verify: ["uv run ruff check", "uv run --no-sync python -m pytest"],
    },
  ],
])("the manifests fill in for a workflow with %s", async (_, files, steps, expected) => {
  expect(await resolve({}, { ...files, ...workflow(steps) })).toMatchObject(expected);
});

test("the usual scripts stand in for another repository's workflow, but not one that rewrites files", async () => {
  const scripts = { test: "vitest", types: "tsc --noEmit", lint: "eslint --fix .", build: "tsc" };
  const files = { "package.json": { scripts }, "pnpm-lock.yaml": "" };
  const remote = { on: "pull_request", jobs: { ci: { uses: "us/shared/.github/workflows/ci.yml@main" } } };
  const fromCi = ["pnpm run build", "pnpm run types"];
  expect(await resolve({}, { ...files, ".github/workflows/ci.yml": remote })).toMatchObject({
    setup: "pnpm install --frozen-lockfile",
    verify: [...fromCi, "pnpm test"],
    fromCi,
  });
  expect((await resolve({}, files)).verify).toEqual(["pnpm test"]);
});

const withScripts = (scripts) => ({ ...node, "package.json": { scripts } });
const secret = (command) => [{ run: command, env: { KEY: "${{ secrets.KEY }}" } }];

test.each([
  ["needs a secret", node, secret("npm run test -- --ci"), "undetected", ["test / npm run test -- --ci"]],
  [
    "has another form",
    { "requirements.txt": "pytest" },
    secret("pytest -v"),
    "undetected",
    ["test / pytest -v"],
  ],
  [
    "rewrites files",
    withScripts({ test: "xo --fix && ava" }),
    run("npm test"),
    "undetected",
    ["test / npm test"],
  ],
  [
    "is called by a script",
    withScripts({ ci: "npm test", test: "docker run tests" }),
    run("npm run ci"),
    "undetected",
    ["test / npm run ci", "npm test"],
  ],
  [
    "is a target that also formats",
    { "go.mod": "", Makefile: "test:\n\tgo fmt ./...\n\tgo test ./..." },
    run("make test"),
    ["go test ./..."],
    ["test / make test"],
  ],
  [
    "only follows a step that is left",
    node,
    run("npm i a@2", "npm test"),
    ["npm test"],
    ["test / npm i a@2"],
  ],
])("a test command that %s is either run or listed", async (_, files, steps, verify, left) => {
  const commands = await resolve({}, { ...files, ...workflow(steps) });
  expect([commands.verify, commands.leftToCi.map(({ step }) => step)]).toEqual([verify, left]);
});

test.each([
  [
    ["npm ci --legacy-peer-deps", "cd site && bundle install", "pip install codespell"],
    /npm ci --legacy-peer-deps$/,
  ],
  [["npm ci --ignore-scripts"], /^npm ci$/],
])("the config's checks get only the project's full install of %j", async (installs, setup) => {
  const files = { ...node, "site/Gemfile": "", ...workflow(run(...installs, "npm run lint")) };
  const commands = await resolve({ verify: "npm test" }, files);
  expect(commands.setup).toMatch(setup);
  expect(commands.setup).not.toContain("&&");
});

test("among many projects, one in a subfolder can be left to CI with its install and its tools", async () => {
  const files = { ...node, "api/go.mod": "", "core/Cargo.toml": "", "sdk/pom.xml": "" };
  const installs = ["cd api && go mod download", "cd core && cargo fetch"];
  const tests = [
    "cd api && go test ./...",
    "cd core && cargo test --workspace",
    "cd sdk && mvn --batch-mode test",
  ];
  expect(await resolve({}, files)).toMatchObject({
    setup: "npm ci",
    verify: [...installs, "npm test", ...tests],
    fromCi: [...installs, ...tests],
    required: ["node"],
  });
  expect(await resolve({}, { ...files, ...workflow(run("npm test", ...tests)) })).toMatchObject({
    setup: "npm ci",
    fromCi: [...installs, "npm test", ...tests],
    required: ["node"],
  });
});
