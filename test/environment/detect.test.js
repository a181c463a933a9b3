import { expect, test } from "vitest";
import { resolve } from "./resolve.js";

const tested = { scripts: { test: "vitest" } };
const withDependencies = { ...tested, devDependencies: { vitest: "4" } };
const locked = { "package.json": withDependencies, "package-lock.json": {} };
const placeholder = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
const install = "npm install --no-package-lock";
const venv = "python3 -m venv .venv && .venv/bin/pip install";
const UV_PYTEST = "uv run --no-sync python -m pytest";
const POETRY = 'python3 -m venv .venv && VIRTUAL_ENV="$PWD/.venv" poetry install --no-interaction';
const ctest = (options = "") =>
  `cmake -S . -B cmake-build${options} && cmake --build cmake-build --parallel 4 && ctest --test-dir cmake-build --output-on-failure --no-tests=error`;
const PYTEST = ".venv/bin/python -m pytest";

const pnpmWorkspace = {
  "pnpm-workspace.yaml": "packages: ['./packages/**', '!packages/old']",
  "pnpm-lock.yaml": "",
  "packages/old/package.json": tested,
};
const project = '[project]\nname = "app"\n';

test.each([
  ["npm with a lockfile", locked, "npm ci", "npm test"],
  [
    "npm with a shrinkwrap file",
    { "package.json": withDependencies, "npm-shrinkwrap.json": {} },
    "npm ci",
    "npm test",
  ],
  ["npm with no lockfile", { "package.json": withDependencies }, install, "npm test"],
  ["npm with only workspaces", { "package.json": { ...tested, workspaces: ["a"] } }, install, "npm test"],
  ["npm with no dependencies", { "package.json": { ...tested, dependencies: {} } }, undefined, "npm test"],
  [
    "npm with only a build",
    { "package.json": { scripts: { test: "t", prepare: "b" } } },
    install,
    "npm test",
  ],
  [
    "npm with tests only in its workspaces",
    { "package.json": { workspaces: ["*"] }, "a/package.json": tested },
    install,
    "npm test --workspaces --if-present",
  ],
  [
    "Bun",
    { "package.json": withDependencies, "bun.lock": "" },
    "bun install --frozen-lockfile",
    "bun run test",
  ],
  [
    "Bun with no script and no lockfile",
    { "package.json": {}, "bunfig.toml": "", "src/a.test.ts": "" },
    "bun install --no-save",
    "bun test",
  ],
  [
    "Bun with no tests",
    { "package.json": { packageManager: "bun@1.2.0" } },
    "bun install --no-save",
    undefined,
  ],
  [
    "a Bun workspace",
    { "package.json": { workspaces: ["p/*"] }, "bun.lockb": "", "p/a/package.json": tested },
    "bun install --frozen-lockfile",
    "bun run --filter '*' test",
  ],
  [
    "Deno with a task",
    { "deno.jsonc": '// tasks\n{ "tasks": { "test": "deno test" } }' },
    "deno install",
    "deno task test",
  ],
  [
    "Deno with settings for its tests",
    { "deno.json": { test: { include: ["."] } }, "a_test.ts": "" },
    "deno install",
    "deno test --allow-all",
  ],
  [
    "npm that also publishes with Deno",
    { ...locked, "deno.json": {}, "a.test.ts": "" },
    "npm ci",
    "npm test",
  ],
  [
    "Poetry with no package",
    {
      "pyproject.toml":
        '[tool.poetry]\npackage-mode = false\n[tool.poetry.group.dev.dependencies]\npytest = "^8"',
    },
    POETRY,
    PYTEST,
  ],
  [
    "Poetry with optional groups",
    {
      "pyproject.toml": `[tool.poetry.group.docs]\noptional = true\n[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = { version = "8" }\n[tool.poetry.extras]\ntest = ["a"]`,
    },
    `${POETRY} --with qa --extras test`,
    PYTEST,
  ],
  [
    "Poetry with tests and no runner",
    { "pyproject.toml": project, "poetry.lock": "", "tests/test_a.py": "def test_a(): pass" },
    `${POETRY} && .venv/bin/pip install pytest`,
    PYTEST,
  ],
  [
    "Maven, which wins over Gradle and covers its modules",
    { "pom.xml": "", mvnw: "", "build.gradle": "", "api/pom.xml": "" },
    "mvn --batch-mode --quiet --fail-never dependency:go-offline",
    "mvn --batch-mode test",
  ],
  [
    "Gradle",
    { "settings.gradle.kts": "", "app/build.gradle.kts": "" },
    "gradle --no-daemon --quiet --continue testClasses || true",
    "gradle --no-daemon --continue cleanTest test",
  ],
  [
    "CMake with tests, beside a Makefile",
    { "CMakeLists.txt": "if(A)\r\n  ENABLE_TESTING ()", Makefile: "test:\n" },
    undefined,
    ctest(),
  ],
  [
    "CMake with tests that are off",
    {
      "CMakeLists.txt":
        'option(A_BUILD_TESTS "" OFF)\noption(A_TESTS "x")\noption(SKIP_TESTS "" OFF)\noption(A_CUDA_TESTS "" OFF)\ninclude(CTest)',
    },
    undefined,
    ctest(" -DA_BUILD_TESTS=ON -DA_TESTS=ON"),
  ],
  [
    "CMake with no tests, beside a Makefile",
    { "CMakeLists.txt": "# enable_testing()", Makefile: "test:\n" },
    undefined,
    "make test",
  ],
  [
    "uv with tox's nested lists",
    {
      "uv.lock": "",
      "pyproject.toml": `${project}[dependency-groups]\ntests = ["pytest"]\n[tool.tox]\ncommands = [["pytest", { replace = "posargs" }]]`,
    },
    "uv sync --group tests",
    UV_PYTEST,
  ],
  [
    "a uv workspace whose tests are in a member",
    {
      "pyproject.toml": '[tool.uv.workspace]\nmembers = ["api"]',
      "api/pyproject.toml": `${project}[dependency-groups]\ndev = ["pytest"]`,
    },
    "uv sync --all-packages",
    `cd api && ${UV_PYTEST}`,
  ],
  [
    "a package.json with a byte-order mark",
    { "package.json": `\uFEFF${JSON.stringify(tested)}` },
    undefined,
    "npm test",
  ],
  [
    "Python with a front end and a Makefile",
    {
      "package.json": { dependencies: { a: "1" } },
      "requirements.txt": "django",
      Makefile: "test:\n\tpython manage.py test",
    },
    `${venv} -r requirements.txt`,
    ". .venv/bin/activate && make test",
  ],
  ...[
    ["a TestCase with a plain test beside it", { "tests/test_b.py": "def test_b(): assert 0" }],
    ["a TestCase with a folder of tests", { "tests/unit/test_b.py": "" }],
    ["a TestCase with a conftest.py", { "tests/conftest.py": "" }],
    ["a TestCase with pytest in tox.ini", { "tox.ini": "[testenv]\ndeps = pytest" }],
  ].map(([what, files]) => [
    what,
    { "setup.py": "", "tests/test_a.py": "import unittest\nclass A(unittest.TestCase): pass", ...files },
    `${venv} -e . pytest`,
    PYTEST,
  ]),
  ["npm beside a Makefile", { ...locked, Makefile: "test:\n" }, "npm ci", "npm test"],
  [
    "npm with tests only in a Makefile",
    { ...locked, "package.json": { dependencies: { a: "1" } }, Makefile: "check: all\n" },
    "npm ci",
    "make check",
  ],
  [
    "pnpm by name, beside a stale lockfile",
    { ...locked, "package.json": { ...tested, packageManager: "pnpm@10.0.0+sha512.0" } },
    "pnpm install --no-frozen-lockfile",
    "pnpm test",
  ],
  [
    "a pnpm workspace",
    { ...pnpmWorkspace, "packages/web/app/package.json": tested },
    "pnpm install --frozen-lockfile",
    "pnpm --recursive test",
  ],
  [
    "a pnpm workspace with no tests",
    { ...pnpmWorkspace, "packages/a/package.json": placeholder },
    "pnpm install --frozen-lockfile",
    undefined,
  ],
  [
    "Yarn 1",
    { "package.json": tested, "yarn.lock": "# yarn lockfile v1" },
    "yarn install --frozen-lockfile",
    "yarn test",
  ],
  [
    "Yarn 4",
    { "package.json": tested, "yarn.lock": "\n__metadata:\n" },
    "yarn install --immutable",
    "yarn test",
  ],
  [
    "Yarn workspaces, one with an odd name",
    {
      "package.json": { workspaces: { packages: ["*"] } },
      "yarn.lock": "",
      "a/package.json": { ...tested, name: "@us/a" },
      "b/package.json": { ...tested, name: "b; c" },
    },
    "yarn install --frozen-lockfile",
    "yarn workspace @us/a test",
  ],
  [
    "uv beside a formatter's package.json",
    {
      "package.json": { devDependencies: { prettier: "3" } },
      "uv.lock": "",
      "pyproject.toml": `${project}[dependency-groups]\ndev = [\n  "pytest>=8", # ]\n]\n`,
    },
    "uv sync",
    UV_PYTEST,
  ],
  [
    "a uv workspace with a group and an extra",
    {
      "pyproject.toml": `${project}optional-dependencies.dev = ["ruff"]\n[dependency-groups]\nqa = ["pytest"]\ndocs = ["mkdocs"]\n[tool.uv.workspace]\nmembers = ["a"]`,
    },
    "uv sync --all-packages --extra dev --group qa",
    UV_PYTEST,
  ],
  [
    "uv with tests and no runner",
    { "uv.lock": "", "pyproject.toml": project, "tests/test_a.py": "def test_a(): pass" },
    "uv sync && uv pip install pytest",
    UV_PYTEST,
  ],
  [
    "uv with no tests",
    { "uv.lock": "", "pyproject.toml": project, "tests/data.txt": "" },
    "uv sync",
    undefined,
  ],
  [
    "uv with a Makefile",
    { "uv.lock": "", "pyproject.toml": project, Makefile: "test:\n" },
    "uv sync",
    "uv run --no-sync make test",
  ],
  [
    "pip with requirements",
    { "requirements.txt": "flask", "requirements-dev.txt": "pytest==8", "requirements-docs.txt": "" },
    `${venv} -r requirements-dev.txt -r requirements.txt`,
    PYTEST,
  ],
  [
    "pip with an extra",
    { "pyproject.toml": `${project}[project.optional-dependencies]\ntest = ["pytest"]` },
    `${venv} -e '.[test]'`,
    PYTEST,
  ],
  [
    "pip with a group",
    { "pyproject.toml": `${project}[dependency-groups]\ndev = ["pytest>=8", "a'b"]` },
    `${venv} -e . 'pytest>=8'`,
    PYTEST,
  ],
  [
    "pip with unittest",
    {
      "setup.py": "",
      "test/__init__.py": "",
      "test/test_a.py": "import unittest\nclass A(unittest.TestCase): pass",
    },
    `${venv} -e .`,
    ".venv/bin/python -m unittest discover -s test -t .",
  ],
  [
    "Cargo beside a linting Makefile",
    { "Cargo.toml": "", "Cargo.lock": "", Makefile: "check:\n" },
    "cargo fetch --locked",
    "cargo test --workspace",
  ],
  ["Go", { "go.mod": "", "pyproject.toml": "[tool.ruff]\nfix = true" }, "go mod download", "go test ./..."],
  [
    "Go, vendored, with a Makefile",
    { "go.mod": "", "vendor/modules.txt": "", Makefile: "lint test:: deps ## a=b\n" },
    undefined,
    "make test",
  ],
  [
    "a Makefile with no such rule",
    { Makefile: ".PHONY: test\ntest := 1\ncheck: A = 1\n# test:\ntest-all:\n\ttest: x\n" },
    undefined,
    undefined,
  ],
])("%s", async (_, files, setup, verify) => {
  expect(await resolve({}, files)).toMatchObject({
    setup,
    verify: verify ? [verify] : "undetected",
    detected: { setup, verify: verify ? [verify] : [] },
  });
});

test.each([undefined, {}, placeholder, { scripts: null }, "{ broken", "null"])(
  "a package.json of %j gives nothing to run",
  async (manifest) => {
    expect(await resolve({}, { "package.json": manifest })).toEqual({
      verify: "undetected",
      detected: { verify: [] },
      tools: {},
      services: {},
      required: [],
      fromCi: [],
      leftToCi: [],
    });
  },
);

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const goModule = { "go.mod": "" };

test.each([
  [
    "two languages at the root",
    { ...locked, ...goModule },
    "npm ci && go mod download",
    ["npm test", "go test ./..."],
  ],
  [
    "two languages and a Makefile for one",
    { ...locked, ...goModule, Makefile: "test:\n\tgo test -race ./..." },
    "npm ci && go mod download",
    ["npm test", "make test"],
  ],
  [
    "two languages and a Makefile that leaves one out",
    { ...locked, ...goModule, Makefile: "test:\n\tnpm test" },
    "npm ci && go mod download",
    ["npm test", "go test ./..."],
  ],
  [
    "projects in subfolders",
    {
      ...under("frontend", locked),
      ...under("services/mail", goModule),
      "untested/package.json": { dependencies: { a: "1" } },
    },
    "( cd frontend && npm ci ) && ( cd services/mail && go mod download )",
    ["cd frontend && npm test", "cd services/mail && go test ./..."],
  ],
  [
    "a client with a lockfile of its own",
    { ...locked, ...under("client", locked), "hooks/package.json": tested },
    "npm ci && ( cd client && npm ci )",
    ["npm test", "cd client && npm test"],
  ],
  [
    "examples, fixtures, docs and the code of others",
    Object.assign(
      { ...locked },
      ...[
        "examples",
        "go-example",
        "test",
        "docs",
        "third_party",
        "vendor",
        "packages/fixtures",
        ".github",
      ].map((folder) => under(folder, goModule)),
    ),
    "npm ci",
    ["npm test"],
  ],
  [
    "members of workspaces",
    {
      ...locked,
      "package.json": { ...tested, workspaces: ["apps/*"] },
      ...under("apps/web", locked),
      "Cargo.toml": "",
      "core/Cargo.toml": "",
    },
    "npm ci && cargo fetch",
    ["npm test", "cargo test --workspace"],
  ],
  [
    "a folder with an odd name",
    under("-it's $(here)", goModule),
    "cd './-it'\\''s $(here)' && go mod download",
    ["cd './-it'\\''s $(here)' && go test ./..."],
  ],
])("several projects: %s", async (_, files, setup, verify) => {
  expect(await resolve({}, files)).toMatchObject({ setup, verify, leftToCi: [] });
});

test("a plain project costs few reads, and none twice", async () => {
  const asked = [];
  const others = ["README.md", "LICENSE", "src/a.js", "test/a.js", "docs/a.md", "examples/a.js"];
  await resolve({}, { ...locked, ...Object.fromEntries(others.map((path) => [path, ""])) }, asked);
  expect(asked.filter((path) => !path.startsWith(".github"))).toEqual(["", "package.json"]);
});

test("where the search for projects stops, the rest is named", async () => {
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`m${index}/go.mod`, ""]));
  const { verify, leftToCi } = await resolve({}, files);
  expect(verify.filter((command) => command.includes("go test"))).toHaveLength(50);
  expect(leftToCi).toEqual([
    expect.objectContaining({ reason: expect.stringContaining("the first 50 subfolders") }),
  ]);
});

test.each(["[", "{", " ", "\n", "\r", "a", "a ", "a:", "unittest ", "-1.", 'option(A "', "a=[", "a.", "\0"])(
  "files full of %j neither throw nor hang",
  async (piece) => {
    const names = `pyproject.toml requirements.txt tests/test_a.py pnpm-workspace.yaml pnpm-lock.yaml Makefile Cargo.toml
      CMakeLists.txt go.mod pom.xml deno.json .nvmrc .tool-versions mise.toml .yarnrc.yml .sdkmanrc rust-toolchain
      .mvn/wrapper/maven-wrapper.properties`;
    const text = piece.repeat(1_100_000 / piece.length);
    const files = Object.fromEntries(names.split(/\s+/).map((name) => [name, text]));
    expect((await resolve({}, files)).verify).toContain("go test ./...");
  },
);

test("a workspace's globs cannot make the search long", async () => {
  const asked = [];
  const workspaces = [
    `${"*a".repeat(200)}b`,
    "../..",
    ...Array.from({ length: 5000 }, (_, index) => `p${index}/**`),
  ];
  const files = { "package.json": { workspaces }, [`${"a".repeat(250)}/x`]: "" };
  expect((await resolve({}, files, asked)).verify).toBe("undetected");
  expect(asked.length).toBeLessThan(500);
});
