import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findChangedChecks } from "../../src/checks/definition/changed.ts";
import { readWorkflows } from "../../src/environment/workflows/read.ts";
import { openProject } from "../checks/projects.js";

const CI = ".github/workflows/ci.yml";
const checkout = { uses: "actions/checkout@v4" };
const node = (version) => ({ uses: "actions/setup-node@v4", with: { "node-version": version } });
const toSteps = (steps) => steps.map((step) => (typeof step === "string" ? { run: step } : step));
const job = (steps, more) => ({ "runs-on": "ubuntu-latest", steps: toSteps([checkout, ...steps]), ...more });
const workflow = (jobs, more) => ({ on: "pull_request", jobs, ...more });
const PROJECT = {
  "package.json": { scripts: { test: "vitest", lint: "eslint .", build: "tsc" } },
  "package-lock.json": "{}",
  "src/index.js": "",
  "web/package.json": { scripts: { test: "jest" } },
};

/** A file that is not text is written as JSON, which is YAML too. */
function read(given, context) {
  const files = { ...PROJECT, ...given };
  const source = {
    read: async (path) => (typeof files[path] === "string" ? files[path] : JSON.stringify(files[path])),
    async list(folder) {
      const start = folder && `${folder}/`;
      const inside = Object.keys(files).filter((path) => path.startsWith(start));
      return [...new Set(inside.map((path) => path.slice(start.length).split("/")[0]))];
    },
  };
  return readWorkflows(source, { branch: "main", env: {}, tools: {}, preferred: {}, ...context });
}

function createFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "coppice-workflows-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const readJobs = (jobs, files, context) => read({ [CI]: workflow(jobs), ...files }, context);
const readSteps = (steps, more, files) => readJobs({ ci: job(steps, more) }, files);
const listLeft = ({ leftToCi }) => leftToCi.map(({ step, reason }) => `${step}: ${reason}`);
const matrix = (values) => ({ strategy: { matrix: values } });

test("a usual workflow gives its tools, a plain install and its checks in order", async () => {
  const text = `
on: { pull_request: { branches: [main] } }
env: { TZ: UTC, CI: true }
jobs:
  test:
    needs: lint
    runs-on: \${{ matrix.os }}
    a-key-of-next-year: true
    strategy:
      matrix: { os: [windows-latest, ubuntu-latest], node: [20.x, 22.x] }
    steps:
      - &checkout { uses: actions/checkout@v4 }
      - uses: actions/setup-node@v4
        with:
          node-version: \${{ matrix.node }}
      - uses: actions/cache@v4
      - run: |
          node -v
          npm ci
          npm run build
      - run: >
          npm test --
          --name '\${{ matrix.os }}' --tag 'a'
      - uses: codecov/codecov-action@v5
  lint:
    runs-on: ubuntu-latest
    steps:
      - *checkout
      - run: npm ci --ignore-scripts
      - run: npm run lint && echo done
`;
  expect(await read({ [CI]: text })).toEqual({
    setup: ["npm ci"],
    verify: ["npm run lint", "npm run build", "npm test -- --name 'ubuntu-latest' --tag 'a'"],
    hasTests: true,
    barred: [],
    env: { TZ: "UTC" },
    tools: { node: "22" },
    services: {},
    leftToCi: [],
  });
});

test.each([
  [["push", "pull_request"], true],
  [{ pull_request: { branches: ["release/**", "ma*"] } }, true],
  [{ pull_request: { branches: ["**", "!main"] } }, false],
  [{ pull_request: { "branches-ignore": ["main"] } }, false],
  [{ pull_request: { types: ["closed", "labeled"] } }, false],
  [{ pull_request: { types: ["labeled", "synchronize"] } }, true],
  [{ pull_request: { paths: ["src/**"] } }, true],
  [{ pull_request: { paths: [".github/**"] } }, false, "ci.yml: it runs only when .github changes"],
  ["pull_request_target", false],
  ["push", true],
  [{ push: { branches: ["main"] } }, false],
  [{ push: { tags: ["v*"] } }, false],
  ["merge_group", false, "ci.yml: it runs only in the merge queue"],
])("a workflow on %j runs: %s", async (on, runs, ...left) => {
  const result = await read({ [CI]: workflow({ ci: job(["npm test"]) }, { on }) });
  expect([result.verify, listLeft(result)]).toEqual([runs ? ["npm test"] : [], left]);
});

test.each([
  ["github.event_name == 'push'", false],
  ["${{ github.event.pull_request.draft == false }}", true],
  ["github.ref == 'refs/heads/main' && secrets.TOKEN", false],
  ["github.actor == 'dependabot[bot]'", false],
  ["contains(github.event.pull_request.labels.*.name, 'full')", false],
  ["failure()", false],
  ["!cancelled() && runner.os == 'Linux'", true],
  ["github.repository == 'some/project'", true],
  ["vars.FULL == 'yes'", false, "ci / npm test: only CI knows vars.FULL"],
])("a step with if: %s runs: %s", async (condition, runs, ...left) => {
  const result = await readSteps([{ run: "npm test", if: condition }]);
  expect([result.verify, listLeft(result)]).toEqual([runs ? ["npm test"] : [], left]);
});

test("jobs that are skipped, may fail or are not for Linux do not run", async () => {
  const result = await readJobs({
    release: job(["npm run build"], { if: "github.event_name == 'push'" }),
    after: job(["npm run lint"], { needs: "release" }),
    changes: job([{ uses: "dorny/paths-filter@v3" }]),
    web: job(["cd web && npm test"], { needs: "changes", if: "needs.changes.outputs.web == 'true'" }),
    trial: job(["npm test"], { "continue-on-error": true }),
    lenient: job([{ run: "npm test", "continue-on-error": true }, "npm run lint || true"]),
    windows: job(["npm test", "npm run lint"], { "runs-on": "windows-2022", ...matrix({ node: [20, 22] }) }),
    remote: { uses: "some/repository/.github/workflows/ci.yml@v1" },
    bot: { "runs-on": "ubuntu-latest", steps: [{ uses: "actions/labeler@v5" }] },
  });
  expect(result.verify).toEqual(["cd web && npm test"]);
  expect(listLeft(result)).toEqual([
    "windows: it runs on Windows",
    "remote: it uses another repository's workflow",
  ]);
});

test("a step that may fail counts if a later one ends the job for it", async () => {
  const lenient = (id) => ({ id, run: `npm run ${id}`, "continue-on-error": true });
  const result = await readSteps([
    lenient("lint"),
    lenient("build"),
    { if: "steps.build.outcome == 'failure'", run: "echo warning" },
    { if: "steps.lint.outcome == 'failure'", run: "exit 1" },
  ]);
  expect(result.verify).toEqual(["npm run lint"]);
});

test("a second job's other settings for the same build folder are listed", async () => {
  const steps = (option) => [`cmake -B build ${option}`, "cmake --build build", "ctest --test-dir build"];
  const result = await readJobs({ a: job(steps("-DA=1")), b: job(steps("-DB=1")) });
  expect([result.verify, listLeft(result)]).toEqual([
    steps("-DA=1"),
    ["b / cmake -B build -DB=1: another job builds in the same folder, with other settings"],
  ]);
});

describe("a matrix", () => {
  const steps = [node("${{ matrix.node }}"), "npm test"];

  test.each([
    [{ node: [18, 22, 20] }, {}, "22"],
    [{ node: [18, 22, "23-nightly"] }, {}, "22"],
    [{ node: [18, 20, 22] }, { preferred: { node: "20.11.1" } }, "20"],
    [{ node: [18, 20, 22] }, { preferred: { node: "20" }, tools: { node: "18" } }, "18"],
    [{ node: [18, 20], include: [{ node: 24 }] }, {}, "24"],
    [{ node: [18, 20], exclude: [{ node: 20 }] }, {}, "18"],
    [{ node: [18, 20], include: [{ node: 20, os: "ubuntu-24.04-arm" }] }, {}, "18"],
    ["${{ fromJSON(needs.plan.outputs.matrix) }}", {}, "*"],
  ])("%j with %j gives Node %s", async (values, context, version) => {
    const more = { ...matrix(values), "runs-on": "${{ matrix.os || 'ubuntu-latest' }}" };
    const needs = typeof values === "string" ? { needs: "plan" } : {};
    const result = await readJobs({ plan: job([]), ci: job(steps, { ...more, ...needs }) }, {}, context);
    expect(result).toMatchObject({ tools: { node: version }, verify: ["npm test"], leftToCi: [] });
  });

  test("a step of another leg, folder or script runs too", async () => {
    const result = await readJobs({
      a: job([...steps, { run: "npm run lint", if: "matrix.node == 18" }], matrix({ node: [18, 20] })),
      b: job([{ run: "npm test", "working-directory": "${{ matrix.in }}" }], matrix({ in: [".", "web"] })),
      c: job(["npm run ${{ matrix.script }}"], matrix({ script: ["build", "test"] })),
    });
    expect(result.verify).toEqual(["npm test", "npm run lint", "cd web && npm test", "npm run build"]);
    expect(result.leftToCi).toEqual([]);
  });

  test("a leg that differs in a variable is listed", async () => {
    const result = await readSteps(
      [{ run: "npm test", env: { DB: "${{ matrix.db }}" } }],
      matrix({ db: ["a", "b"] }),
    );
    expect(result.verify).toEqual(["DB=a npm test"]);
    expect(listLeft(result)).toEqual(["ci (b): Coppice runs one leg of this matrix"]);
  });

  test("jobs that differ only in a version run once", async () => {
    const java = (version, command) =>
      job([{ uses: "actions/setup-java@v4", with: { "java-version": version } }, command]);
    const result = await readJobs({
      old: java("1.6", "javac -source 1.6 Main.java"),
      eight: java("1.8", "./mvnw test -Dsource=8"),
      new: java("21", "./mvnw test -Dsource=21"),
    });
    expect(result).toMatchObject({ tools: { java: "21", maven: "*" }, verify: ["mvn test -Dsource=21"] });
    expect(listLeft(result)).toEqual(["old / javac -source 1.6 Main.java: it is written for java 6"]);
  });
});

test.each([
  [node("lts/*"), { node: "lts" }],
  [{ uses: "actions/setup-node@v4", with: { "node-version-file": ".nvmrc" } }, { node: "*" }],
  [{ uses: "actions/setup-node@v4", with: { "node-version-file": "web/.nvmrc" } }, { node: "20.1.0" }],
  [{ uses: "actions/setup-node@v4", with: { "node-version-file": ".node-version" } }, { node: "22" }],
  [{ uses: "actions/setup-node@v4", with: { "node-version-file": "app/package.json" } }, { node: "*" }],
  [{ uses: "actions/setup-java@v4", with: { "java-version": "1.8" } }, { java: "8" }],
  [{ uses: "actions/setup-go@v5", with: { "go-version": "stable" } }, { go: "latest" }],
  [{ uses: "dtolnay/rust-toolchain@1.80" }, { rust: "1.80" }],
  [
    { uses: "astral-sh/setup-uv@v6", with: { "python-version": "3.12" } },
    { uv: "*", python: "3.12" },
  ],
  [{ uses: "pnpm/action-setup@v4", with: { version: 9 } }, { pnpm: "9" }],
  ["corepack enable && corepack prepare yarn@4.1.0 --activate", { yarn: "4.1.0" }],
  ["npm i -g pnpm@9 bun", { pnpm: "9", bun: "*" }],
  ["pipx install poetry==1.8.3", { poetry: "1.8.3" }],
  ["rustup update stable", { rust: "latest" }],
])("%j gives the tools %j and no command", async (step, tools) => {
  const result = await readSteps(
    [step, "./check"],
    {},
    { "web/.nvmrc": "v20.1.0\n", ".node-version": "22", "app/package.json": { devDependencies: {} } },
  );
  expect([result.tools, result.setup, result.verify, result.leftToCi]).toEqual([tools, [], ["./check"], []]);
});

test.each([
  [[{ uses: "bahmutov/npm-install@v1" }, "npm test"], ["npm ci"], ["npm test"]],
  [
    [{ uses: "pnpm/action-setup@v4", with: { run_install: true } }, "pnpm test"],
    ["pnpm install"],
    ["pnpm test"],
  ],
  [["cd web\nnpm ci\nnpm test"], ["cd web && npm ci"], ["cd web && npm test"]],
  [[{ uses: "nick-fields/retry@v3", with: { command: "npm test" } }], [], ["npm test"]],
  [
    ["npm run build", "cd web && npm ci", "cd web && npm test"],
    [],
    ["npm run build", "cd web && npm ci && npm test"],
  ],
  [
    ["mkdir build", "cd build && cmake .. && ctest"],
    [],
    ["mkdir -p build && cd build && cmake ..", "cd build && ctest"],
  ],
  [["node -v", "go test -v", "pytest -v"], [], ["go test -v", "pytest -v"]],
  [["npm ci", "(cd web && npm ci)", "npm test"], ["npm ci", "cd web && npm ci"], ["npm test"]],
  [["pushd web\nnpm test\npopd\nnpm test"], [], ["cd web && npm test", "npm test"]],
  [["pushd web\nx=1\npopd\nnpm test"], [], ["bash -e -c 'pushd web\nx=1\npopd\nnpm test'"]],
  [["ctest --test-dir ${{ github.workspace }}/build"], [], ["ctest --test-dir ${PWD}/build"]],
  [["sed -i s/a/b/ .env", "npm test"], [], ["sed -i s/a/b/ .env && npm test"]],
  [[{ run: "npm test", env: { CI: false } }], [], ["CI=false npm test"]],
  [
    ["npm ci", "echo NODE_ENV=production >> $GITHUB_ENV", "npm test"],
    ["npm ci"],
    ["NODE_ENV=production npm test"],
  ],
  [
    ["poetry install", "source .venv/bin/activate\npytest"],
    ["python3 -m venv .venv", 'PATH="$PWD/.venv/bin:$PATH" poetry install'],
    ['PATH="$PWD/.venv/bin:$PATH" pytest'],
  ],
  [["rm -rf dist", "npm test", "npm run test"], [], ["rm -rf dist && npm test"]],
  [
    ["pip install .[test]", "flake8 .", "pytest", "pip install coveralls", "coveralls"],
    ["python3 -m venv .venv", 'PATH="$PWD/.venv/bin:$PATH" pip install -e .[test]'],
    ['PATH="$PWD/.venv/bin:$PATH" flake8 . --extend-exclude=.venv', 'PATH="$PWD/.venv/bin:$PATH" pytest'],
  ],
  [
    ["python -m venv env\nsource env/bin/activate\npytest"],
    ["python -m venv env"],
    ['PATH="$PWD/env/bin:$PATH" pytest'],
  ],
  [
    [
      { ...checkout, with: { path: "code" } },
      { run: "npm test", "working-directory": "code/web" },
    ],
    [],
    ["cd web && npm test"],
  ],
])("the steps %j become %j and %j", async (steps, setup, verify) => {
  expect(await readSteps(steps)).toMatchObject({ setup, verify, hasTests: true, leftToCi: [] });
});

test("a script that runs only a type checker, is absent or only prepares is no test", async () => {
  const files = { "package.json": { scripts: { test: "npm run types", types: "tsc --noEmit" } } };
  const verify = ["npm test", "npm run test:unit --if-present", "npm run test:init"];
  expect(await readSteps(verify, {}, files)).toMatchObject({ verify, hasTests: false });
});

describe("a step that is left to CI", () => {
  const files = {
    "package.json": {
      workspaces: ["packages/*"],
      scripts: {
        test: "vitest",
        lint: "eslint .",
        tidy: "run-s style",
        style: "prettier -w .",
        ship: "./ship.sh",
      },
    },
    "packages/a/package.json": { scripts: { lint: "eslint --fix ." } },
    "ship.sh": "#!/bin/sh\ngit push origin HEAD",
    Makefile: "GO = go\ncheck: tidy\ntidy:\n\t$(GO) mod tidy\nhooks:\n\tpre-commit run -a\n",
  };

  test.each([
    ["npm publish", "it publishes or deploys"],
    ["npx docusaurus deploy", "it publishes or deploys"],
    ["cargo +stable publish", "it publishes or deploys"],
    ["npx lerna version --yes", "it publishes or deploys"],
    ["rsync -a dist/ host:/www", "it publishes or deploys"],
    ["npm run ci:release", "it publishes or deploys"],
    ["npm run deploy:test", "it publishes or deploys"],
    ["npx changeset version", "it rewrites files"],
    ["npx eslint --fix .", "it rewrites files"],
    ["npm run lint -- --fix", "it rewrites files"],
    ["npm run tidy", "it rewrites files"],
    ["npm run lint --workspaces", "it rewrites files"],
    ["make check", "it rewrites files"],
    ["cargo fmt", "it rewrites files"],
    ["make hooks", "its hooks may rewrite files"],
    ["npx turbo run test --filter=...[origin/main]", "it compares with the base branch"],
    ["./scripts/deploy.sh", "it publishes or deploys"],
    ["npm run ship", "it pushes, comments or calls GitHub"],
    ["gh pr comment --body done", "it pushes, comments or calls GitHub"],
    ["sudo apt-get install -y libvips", "it needs sudo"],
    ["npx playwright install chromium", "it downloads Playwright's browsers"],
    [{ run: "node note.js", env: { KEY: "${{ github.token }}" } }, "it needs a secret"],
    ["docker build .", "it needs Docker"],
    ["npm i -g some-linter", "it installs a program outside the project"],
    ["node e2e.js ${{ secrets.KEY }}", "it needs a secret"],
    ['node e2e.js "$FROM_JOB"', "it needs a secret"],
    [{ run: "node e2e.js", env: { KEY: "${{ secrets.KEY }}" } }, "it needs a secret"],
    ["node e2e.js ${{ github.event.pull_request.title }}", "only CI knows github.event.pull_request.title"],
    ["npx commitlint --from origin/main", "it compares with the base branch"],
    [{ run: "print(1)", shell: "python" }, "it is a python script"],
    [{ uses: "some/linter@v1" }, "it uses the action some/linter"],
  ])("%j is listed, and the tests after it run", async (step, reason) => {
    const steps = [{ name: "Step", ...toSteps([step])[0] }, "npm test"];
    const result = await readSteps(steps, { env: { FROM_JOB: "${{ secrets.KEY }}" } }, files);
    expect(result).toMatchObject({
      setup: [],
      verify: ["npm test"],
      leftToCi: [{ step: "ci / Step", reason }],
    });
    expect(result.env).toEqual({});
  });

  test.each([
    ["cargo update", "rewrites files"],
    ["git -c user.name=ci commit -am x", "rewrites files"],
    ["git ls-files | xargs sed -i s/a/b/", "rewrites files"],
    ["rm -rf src", "rewrites files"],
    ["cd src && rm *.js", "rewrites files"],
    ["sed -i s/a/b/ package.json", "rewrites files"],
    ["echo x > src/index.js", "rewrites files"],
    ["cp other.json package.json", "rewrites files"],
    ["yarn add typescript@5", "changes the dependencies"],
    ["node server.js &", "starts a program for later steps"],
    [{ uses: "actions/download-artifact@v4" }, "needs another job's artifact"],
  ])("%j is listed with the tests after it", async (step, reason) => {
    const result = await readSteps(
      ["npm run lint", { name: "Step", ...toSteps([step])[0] }, "npm test"],
      {},
      files,
    );
    expect(result).toMatchObject({ verify: ["npm run lint"], hasTests: false });
    expect(listLeft(result)).toEqual([`ci / Step: it ${reason}`, `ci / npm test: an earlier step ${reason}`]);
  });

  test("is not listed if another job runs the same command", async () => {
    const result = await readJobs({ a: job(["yarn add x", "npm test"]), b: job(["npm test"]) });
    expect([result.verify, listLeft(result)]).toEqual([
      ["npm test"],
      ["a / yarn add x: it changes the dependencies"],
    ]);
  });

  test("takes with it what only compares or commits its result", async () => {
    const jobs = {
      a: job(["go mod tidy", "git diff --exit-code", "npm test"]),
      b: job(["npx eslint --fix .", "npm run build", { uses: "autofix-ci/action@v1" }]),
    };
    const result = await readJobs(jobs);
    expect(result.verify).toEqual(["npm test"]);
    expect(listLeft(result)).toEqual(
      expect.arrayContaining([
        "a / git diff --exit-code: an earlier step rewrites files",
        "b / npm run build: an earlier step rewrites files",
      ]),
    );
  });

  test.each([
    [{ env: { KEY: "${{ secrets.KEY }}" } }, "it needs a secret"],
    [{ environment: "preview" }, "it publishes or deploys"],
  ])("is an unknown program at the end of a job with %j and no tests", async (more, reason) => {
    const result = await readSteps(["npm run build", "node ship.js"], more);
    expect([result.verify, listLeft(result)]).toEqual([["npm run build"], [`ci / node ship.js: ${reason}`]]);
  });

  test("is not one that only has such a word in its name", async () => {
    const scripts = {
      "db:deploy": "prisma migrate deploy",
      "deploy-kit:build": "tsc -p kit",
      "release-notes": "eslint notes",
      "test:fix": "vitest fix",
      "test:mutation-observer": "vitest observer",
    };
    const verify = [...Object.keys(scripts).map((name) => `npm run ${name}`), "npx vitest deploy"];
    expect(await readSteps(verify, {}, { "package.json": { scripts } })).toMatchObject({
      verify,
      leftToCi: [],
    });
  });

  test("a script may write tracked files again if git then compares them", async () => {
    const generate = { "generate.sh": "#!/bin/sh\nnode make.js > src/index.js" };
    const steps = ["./generate.sh", "git diff --exit-code"];
    expect((await readSteps(steps, {}, generate)).verify).toEqual(steps);
    expect((await readSteps(["./generate.sh"], {}, generate)).verify).toEqual([]);
  });
});

test("local actions and workflows run with their inputs", async () => {
  const result = await readJobs(
    { ci: { uses: "./.github/workflows/shared.yml", with: { folder: "web" } } },
    {
      ".github/workflows/shared.yml": workflow(
        {
          test: job(
            [
              { uses: "./.github/setup", with: { version: 22 } },
              "npm test",
              { run: "npm run e2e", if: "inputs.full" },
            ],
            {
              defaults: { run: { "working-directory": "${{ inputs.folder }}" } },
            },
          ),
        },
        { on: { workflow_call: { inputs: { folder: { type: "string" }, full: { type: "boolean" } } } } },
      ),
      ".github/setup/action.yml": {
        inputs: { version: { default: "18" }, command: { default: "npm ci" } },
        runs: {
          using: "composite",
          steps: [node("${{ inputs.version }}"), { run: "${{ inputs.command }}", shell: "bash" }],
        },
      },
    },
  );
  expect(result).toMatchObject({
    tools: { node: "22" },
    setup: ["npm ci"],
    verify: ["cd web && npm test"],
    leftToCi: [],
  });
});

test("copilot-setup-steps gives installs, tools and services, and no check", async () => {
  const steps = job([node(24), "npm ci", "npm run build"], {
    services: { cache: { image: "redis:7", ports: ["6379:6379"] } },
  });
  const file = workflow({ "copilot-setup-steps": steps }, { on: "workflow_dispatch" });
  expect(await read({ ".github/workflows/copilot-setup-steps.yml": file })).toMatchObject({
    setup: ["npm ci"],
    verify: [],
    tools: { node: "24" },
    services: { redis: { version: "7", port: 6379 } },
  });
});

test("Coppice's own example workflows give nothing to run or to list", async () => {
  const folder = new URL("../../examples/", import.meta.url);
  const names = readdirSync(folder).filter((name) => name.endsWith(".yml"));
  expect(names).toContain("label.yml");
  const files = names.map((name) => [
    `.github/workflows/${name}`,
    readFileSync(new URL(name, folder), "utf8"),
  ]);
  expect(await read(Object.fromEntries(files))).toMatchObject({ setup: [], verify: [], leftToCi: [] });
});

describe("services", () => {
  const account = { POSTGRES_USER: "postgres", POSTGRES_PASSWORD: "secret", POSTGRES_DB: "app" };
  const postgres = { version: "16", user: "postgres", password: "secret", database: "app" };

  test("keep their accounts and ports, and a step that fills the database runs once", async () => {
    const services = {
      db: { image: "postgres:16-alpine", env: account, ports: ["5433:5432"] },
      sql: { image: "mariadb:11", env: { MARIADB_ROOT_PASSWORD: "root" }, ports: [3306] },
      mongo: { image: "mongo:7" },
    };
    const env = { DB_PORT: "${{ job.services.db.ports[5432] }}" };
    const result = await readJobs({
      lint: job(["npm run lint"]),
      ci: job(["npm run migrate", { run: "npm test", env }], { services }),
    });
    expect(result.services).toEqual({
      postgres: { ...postgres, port: 5433 },
      mysql: { version: "*", port: 3306, password: "root" },
    });
    expect([result.env, result.verify]).toEqual([
      { DB_PORT: "5433" },
      ["npm run lint", "npm run migrate", "npm test"],
    ]);
    expect(listLeft(result)).toEqual(["ci / mongo: Coppice does not have this service"]);
  });

  test("of a job in a container are reached at localhost", async () => {
    const env = {
      DATABASE_URL: "postgres://postgres:secret@postgres:5432/app",
      PGHOST: "postgres",
      PGUSER: "postgres",
    };
    const services = { postgres: { image: "postgres:16", env: account, ports: ["9999:5432"] } };
    expect(await readSteps(["npm test"], { container: "node:22-slim", services, env })).toMatchObject({
      tools: { node: "22" },
      services: { postgres: { ...postgres, port: 5432 } },
      env: {
        DATABASE_URL: "postgres://postgres:secret@localhost:5432/app",
        PGHOST: "localhost",
        PGUSER: "postgres",
      },
    });
  });

  test.each([
    ["docker run -d --name db -p 5433:5432 -e POSTGRES_PASSWORD=secret postgres:16"],
    ["docker compose up -d db"],
    [
      {
        uses: "some/action-setup-postgres@v1",
        with: { "postgres-version": 16, port: 5433, password: "secret" },
      },
    ],
  ])("take the place of %j", async (step) => {
    const db = { image: "postgres:16", ports: ["5433:5432"], environment: ["POSTGRES_PASSWORD=${PASSWORD}"] };
    const files = {
      "compose.yml": { services: { db, cache: { image: "redis", ports: ["6379:6379"] } } },
      ".env": "PASSWORD=secret",
    };
    const result = await readSteps([step, "npm test"], {}, files);
    expect(result.services).toEqual({ postgres: { version: "16", port: 5433, password: "secret" } });
    expect(result.verify).toEqual(["npm test"]);
  });
});

test("a variable is shared only if every check has it, and the config's wins", async () => {
  const env = { ALL: "1", MINE: "ci", HOME: "/root", HTTPS_PROXY: "x", COPPICE_HOOKS: "x" };
  const jobs = {
    a: job(["npm ci", "npm test"], { env: { ...env, ONE: "a b" } }),
    b: job(["npm run lint"], { env }),
  };
  const result = await readJobs(jobs, {}, { env: { MINE: "config" } });
  expect([result.env, result.setup, result.verify]).toEqual([
    { ALL: "1" },
    ["npm ci"],
    ["ONE='a b' npm test", "npm run lint"],
  ]);
});

describe("in sh", () => {
  /** Runs the steps' commands in an empty folder. */
  async function run(steps, more) {
    const root = createFolder();
    mkdirSync(join(root, "web"));
    const { verify, env } = await readSteps(steps, more);
    const options = {
      cwd: root,
      env: { PATH: "/usr/bin:/bin", NODE_OPTIONS: "--hook", PYTHONPATH: "/hooks", ...env },
    };
    const runs = verify.map((command) => spawnSync("sh", ["-c", command], options));
    return {
      passes: runs.map(({ status }) => status === 0),
      output: runs
        .map(({ stdout }) => stdout)
        .join("")
        .replaceAll(root, "ROOT"),
    };
  }

  test.each([
    ["x=1\nexpr $x - 1\nexpr 2", undefined, false],
    ["for x in 0 1; do expr $x; done", undefined, false],
    ["expr 0 | cat", undefined, true],
    ["expr 0 | cat", "bash", false],
    ["set -o pipefail\nexpr 0 | cat", undefined, false],
    ["expr 0 && expr 1\nexpr 2", undefined, true],
    ["set +e\nexpr 0\nexpr 1", undefined, true],
    ["if [[ a == a ]]; then exit 1; fi", undefined, false],
    ["grep -q b <<EOF\na\nEOF", undefined, false],
  ])("%j with shell %s passes: %s", async (script, shell, passes) => {
    expect((await run([{ run: script, shell }])).passes).toEqual([passes]);
  });

  test("variables reach later steps, add to the hooks' own, and stay text", async () => {
    const show = "awk 'BEGIN { for (i = 1; i < ARGC; i++) print ENVIRON[ARGV[i]] }'";
    const result = await run(
      [
        {
          id: "first",
          run: 'echo "DATA=$GITHUB_WORKSPACE/data" >> $GITHUB_ENV\necho bin >> "$GITHUB_PATH"\necho "name=DATA" >> $GITHUB_OUTPUT',
        },
        {
          run: `${show} \${{ steps.first.outputs.name }} PATH NODE_OPTIONS TEXT PWD\nPYTHONPATH=lib ${show} PYTHONPATH\nexpr 1 >> $GITHUB_STEP_SUMMARY`,
          "working-directory": "web",
          env: { TEXT: "$(exit 1) `a` 'b' \"c\" ${{ github.workspace }}" },
        },
      ],
      { env: { NODE_OPTIONS: "--own" } },
    );
    expect(result.passes).toEqual([true, true, true]);
    expect(result.output.split("\n")).toEqual([
      "ROOT/data",
      "ROOT/bin:/usr/bin:/bin",
      "--hook --own",
      "$(exit 1) `a` 'b' \"c\" ROOT",
      "ROOT/web",
      "/hooks:lib",
      "",
    ]);
  });
});

test.each([
  [{ run: "npm test", "working-directory": "web", env: { DATA: "${{ github.workspace }}/it's" } }],
  [{ run: "for name in web; do cd $name; done\nnpm test | tee 'test.log'", shell: "bash" }],
])("a change to the script behind %j changes the checks", async (step) => {
  const folder = createFolder();
  const project = await openProject(folder);
  const { mirror } = project;
  const write = (test, parent) =>
    project.commit({ "web/package.json": JSON.stringify({ scripts: { test } }) }, parent);
  const base = write("jest");
  const commit = write("true", base);
  const { verify: commands } = await readSteps([step]);
  const changes = await mirror.changes(base, commit);
  expect(await findChangedChecks({ mirror, base, commit, changes, commands, isTest: () => false })).toEqual([
    "web/package.json",
  ]);
});

describe("a hostile or broken file is listed, and the other workflows still count", () => {
  const bad = ".github/workflows/bad.yml";
  const range = (length) => Array.from({ length }, (_, index) => index);
  const bomb = range(9).map(
    (level) =>
      `a${level + 1}: &a${level + 1} [${range(9)
        .map(() => `*a${level}`)
        .join()}]`,
  );
  const withSteps = (steps, more) => ({ [bad]: workflow({ bad: job(steps, more) }) });
  const doubled = range(40).reduce((inner) => `format('{0}{0}{0}{0}', ${inner})`, "'x'");
  const circle = { runs: { using: "composite", steps: [{ uses: "./circle" }] } };

  test.each([
    ["broken YAML", { [bad]: "on: [pull_request\njobs: {" }, "bad.yml: it is not valid YAML"],
    ["no jobs", { [bad]: "on: pull_request" }, "bad.yml: it is not a valid workflow"],
    [
      "an alias bomb",
      { [bad]: `on: push\na0: &a0 x\n${bomb.join("\n")}` },
      "bad.yml: it is too large to read",
    ],
    ["deep nesting", { [bad]: `on: push\na: ${"[".repeat(50_000)}` }, "bad.yml: it is too large to read"],
    [
      "a giant matrix",
      withSteps([], matrix({ a: range(99), b: range(99), c: range(99) })),
      "bad: its matrix is too large",
    ],
    ["a very long script", withSteps(["x\n".repeat(9000)]), "bad / x: it is too large to read"],
    ["a growing expression", withSteps([`npm test \${{ ${doubled} }}`]), "bad: it is too large to read"],
    [
      "actions in a circle",
      { ...withSteps([{ uses: "./circle" }]), "circle/action.yml": circle },
      "bad: its actions call each other too deeply",
    ],
    ["an action outside", withSteps([{ uses: "./../outside" }]), "bad: its action ./../outside is missing"],
    [
      "a workflow that calls itself",
      { [bad]: workflow({ a: { uses: `./${bad}` } }) },
      "a / a / a / a / a: its workflows call each other too deeply",
    ],
  ])("%s", async (_, files, left) => {
    const result = await readJobs({ ci: job(["npm test"]) }, files);
    expect([result.verify, listLeft(result)]).toEqual([["npm test"], [left]]);
  });

  test("too many checks give way to the tests", async () => {
    const result = await readSteps([...range(60).map((index) => `npx eslint part${index}`), "npm test"]);
    expect([result.verify.length, result.verify.at(-1), result.leftToCi.length]).toEqual([
      20,
      "npm test",
      30,
    ]);
  });
});

test("a failure to read a file is thrown, so that fewer checks are never cached", async () => {
  const files = { list: async () => ["ci.yml"], read: () => Promise.reject(new Error("git failed")) };
  await expect(readWorkflows(files, { env: {}, tools: {}, preferred: {} })).rejects.toThrow("git failed");
});
