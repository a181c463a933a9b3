import { expect, test } from "vitest";
import { resolveCommands } from "../../src/environment/detect.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";

const tested = { scripts: { test: "vitest" } };
const withDependencies = { ...tested, devDependencies: { vitest: "4" } };
const locked = { "package.json": withDependencies, "package-lock.json": {} };
const placeholder = { scripts: { test: 'echo "Error: no test specified" && exit 1' } };
const install = "npm install --no-package-lock";
const venv = "python3 -m venv .venv && .venv/bin/pip install";
const UV_PYTEST = "uv run --no-sync python -m pytest";
const PYTEST = ".venv/bin/python -m pytest";

function resolve(config, files) {
  return resolveCommands(repositorySchema.parse(config), {
    read: async (path) => (typeof files[path] === "string" ? files[path] : JSON.stringify(files[path])),
    async list(folder) {
      const start = folder && `${folder}/`;
      const inside = Object.keys(files).filter((path) => path.startsWith(start));
      return [...new Set(inside.map((path) => path.slice(start.length).split("/")[0]))];
    },
  });
}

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
  ["Bun", { "package.json": withDependencies, "bun.lock": "" }, undefined, undefined],
  [
    "Poetry with no package",
    { "pyproject.toml": '[tool.poetry]\npackage-mode = false\n[build-system]\nrequires = ["poetry-core"]' },
    undefined,
    undefined,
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
    const commands = await resolve({}, { "package.json": manifest });
    expect(commands).toEqual({ verify: "undetected", detected: { verify: [] }, tools: [] });
  },
);

test.each([
  [
    { setup: "make", verify: ["a", "b"] },
    { setup: "make", verify: ["a", "b"], tools: [] },
  ],
  [
    { setup: "none", verify: "none" },
    { verify: "none", tools: [] },
  ],
  [{ setup: "none" }, { verify: ["make test"], detected: { verify: ["make test"] }, tools: ["go", "make"] }],
  [
    { verify: "ci" },
    { setup: "go mod download", verify: "ci", detected: { setup: "go mod download" }, tools: ["go"] },
  ],
])("%j wins over detection", async (config, expected) => {
  expect(await resolve(config, { "go.mod": "", Makefile: "test:\n" })).toEqual(expected);
});
