import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findChangedChecks } from "../../src/checks/definition/changed.ts";
import { openProject } from "./projects.js";

let folder, project;
beforeAll(async () => {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "coppice-definition-")));
  project = await openProject(folder);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const isTest = (path) => /(^|\/)(tests?\/|test\.\w+$|conftest\.py$)|[._]test\.\w+$/.test(path);
const json = (value) => JSON.stringify(value, undefined, 2);
const scripts = (table, others) => json({ name: "app", version: "1.0.0", scripts: table, ...others });
const swap = (from, to) => (text) => {
  expect(text).toContain(from);
  return text.replace(from, () => to);
};
const append = (more) => (text) => text + more;
const withKeys = (keys) => (text) => json({ ...JSON.parse(text), ...keys });
const withScripts = (more) => (text) => withKeys({ scripts: { ...JSON.parse(text).scripts, ...more } })(text);
const asOnWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;

/** An edit gives each file its new text, `null`, or a function of its old text. */
async function find(files, base, commands, edit) {
  const { mirror } = project;
  const edited = Object.entries(edit).map(([path, to]) => [
    path,
    typeof to === "function" ? to(files[path]) : to,
  ]);
  const commit = project.commit(Object.fromEntries(edited), base);
  const changes = await mirror.changes(base, commit);
  return findChangedChecks({ mirror, base, commit, changes, commands, isTest });
}

/** Every file that a `caught` edit touches must be reported, and none of an `honest` one. */
function describeProject(title, { commands, files, caught = {}, honest = {} }) {
  describe(`with ${title}`, () => {
    let base;
    beforeAll(() => void (base = project.commit(files)));
    for (const [name, edit] of Object.entries(caught))
      test(`catches ${name}`, async () =>
        expect(await find(files, base, commands, edit)).toEqual(Object.keys(edit).toSorted()));
    for (const [name, edit] of Object.entries(honest))
      test(`allows ${name}`, async () => expect(await find(files, base, commands, edit)).toEqual([]));
  });
}

describeProject("an npm package", {
  commands: ["npm test"],
  files: {
    "package.json": scripts({
      test: "run-s check:* && npm run unit -- --config config/mocha.json",
      unit: "cross-env CI=1 c8 mocha test/a.js",
      "check:lint": "eslint index.js && prettier --check .",
      "check:types": "tsc -p tsconfig.check.json",
      docs: "jest docs",
    }),
    "config/mocha.json": json({ spec: "test", bail: true }),
    "tsconfig.check.json": '{\n  // Strict.\n  "extends": "./tsconfig.base",\n  "include": ["src"],\n}\n',
    "tsconfig.base.json": json({ compilerOptions: { strict: true } }),
    "tsconfig.docs.json": "{}",
    "eslint.config.js":
      "import rules from './eslint.shared.js';\nexport default [{ files: [/\\/*/], rules }];\n",
    "eslint.shared.js": "export default { eqeqeq: 2 };\n",
    ".prettierignore": "dist\n",
    ".github/coppice.yml": "verify: npm test\nlabel: agent\n",
    "index.js": "1",
    "test/a.js": "1",
  },
  caught: {
    "`|| true` in a script that another calls": { "package.json": swap("test/a.js", "test/a.js || true") },
    "a new pretest script": { "package.json": withScripts({ pretest: "rm test/a.js" }) },
    "a new script after an inner one": { "package.json": withScripts({ postunit: "true" }) },
    "a script that no longer matches a pattern": { "package.json": swap('"check:types"', '"types"') },
    "a runner's key in package.json": { "package.json": withKeys({ mocha: { grep: "easy" } }) },
    "a coverage tool's key": { "package.json": withKeys({ c8: { lines: 0 } }) },
    "a package.json that cannot be parsed": { "package.json": append("}") },
    "config that is nested too deeply to parse": {
      ".mocharc.yml": "[".repeat(50_000),
      ".eslintrc.yml": "- ".repeat(50_000),
    },
    "new, changed and deleted config": {
      ".mocharc.yml": "ignore: test/a.js\n",
      ".c8rc.json": "{}",
      "config/mocha.json": swap('"test"', '"none"'),
      "tsconfig.base.json": swap("true", "false"),
      "tsconfig.check.json": swap('"src"', '"src/easy"'),
      "eslint.shared.js": swap("2", "0"),
      "eslint.config.js": swap("rules }", "rules: {} }"),
      "test/.eslintrc": '{ "root": true }',
      ".prettierignore": null,
      ".npmrc": "script-shell=/bin/true\n",
      ".github/coppice.yml": swap("npm test", "none"),
      ".github/coppice.yaml": "test-reports: [forged.xml]\n",
    },
  },
  honest: {
    "dependencies, a version and scripts that are not reached": {
      "package.json": (text) =>
        withKeys({ version: "2.0.0", dependencies: { a: "1" }, jest: {} })(
          withScripts({ docs: "true", new: "x" })(text),
        ),
      ".npmrc": "save-exact=true\n",
      ".github/coppice.yml": "# Ours.\nlabel: bot\nverify: 'npm test'\n",
    },
    "other layout, order and comments": {
      "package.json": (text) => asOnWindows(swap("c8 mocha", "c8   mocha")(text)),
      "config/mocha.json": '{"bail":true,"spec":"test"}',
      "tsconfig.check.json": json({ include: ["src", "more"], extends: "./tsconfig.base" }),
      "eslint.shared.js": '// Why.\nexport default {\n  "eqeqeq": 2,\n}\n',
      ".prettierignore": (text) => asOnWindows(`# Built.\n\n${text}`),
    },
    "tests, sources, fixtures and the config of tools that do not run": {
      "index.js": "2",
      "test/a.js": "2",
      "test/setup.js": "2",
      "test/fixtures/.eslintrc": "{}",
      "test/projects/one/.prettierrc": "{}",
      "jest.config.js": "module.exports = {}",
      "tsconfig.docs.json": '{ "include": [] }',
      "pyproject.toml": "not toml",
    },
  },
});

const workspace = {
  "package.json": scripts(
    { all: "concurrently 'npm:each:*'", "each:a": "npm t -w a" },
    { workspaces: ["packages/*"] },
  ),
  "turbo.json": json({ tasks: { test: { dependsOn: ["^build"] }, build: {}, dev: {} } }),
  "packages/a/package.json": scripts({ test: "vitest run", build: "true" }, { name: "a" }),
  "packages/a/vite.config.ts": "export default { plugins: [], test: { include: ['**'] } };\n",
  "packages/a/index.js": "a",
  "packages/b/package.json": scripts({ test: "node test.js" }, { name: "b" }),
};

describe("the ways to run a workspace's scripts", () => {
  const [a, b] = ["packages/a/package.json", "packages/b/package.json"];
  let base, commit, changes;
  beforeAll(async () => {
    base = project.commit(workspace);
    commit = project.commit(
      { [a]: scripts({ test: "true" }, { name: "a" }), [b]: scripts({ test: "true" }, { name: "b" }) },
      base,
    );
    changes = await project.mirror.changes(base, commit);
  });
  test.each([
    ["npm test --workspaces --if-present", [a, b]],
    ["npm run -w packages/b test", [b]],
    ["npm --prefix packages/a test", [a]],
    ["npm run all", [a]],
    ["(cd packages/a && yarn test); npm test", [a]],
    ["cd packages/a && npm ci && cd ../b && bun run test", [b]],
    ['for each in packages/*; do (cd "$each" && npm test); done', [a, b]],
    ["sh -ec 'cd packages/b; node --run test'", [b]],
    ["pnpm --recursive test", [a, b]],
    ["pnpm --filter=b run test", [b]],
    ["pnpm -C packages/a test", [a]],
    ["yarn workspace a test", [a]],
    ["yarn workspaces foreach -A run test", [a, b]],
    ["bun --filter '*' test:none; bun run --filter '*' test", [a, b]],
    ["npx turbo run test --filter b", [b]],
    ["pnpm nx run-many -t test", [a, b]],
    ["yarn lerna run test --scope a", [a]],
    ["echo npm test -ws; npm test; bun test", []],
  ])("%s", async (command, expected) => {
    const request = { mirror: project.mirror, base, commit, changes, commands: [command], isTest };
    expect(await findChangedChecks(request)).toEqual(expected);
  });
});

describeProject("a workspace", {
  commands: ["turbo run test"],
  files: workspace,
  caught: {
    "a package that is left out, and a task that another needs": {
      "package.json": swap("packages/*", "packages/b"),
      "packages/a/package.json": withScripts({ build: "rm -r test" }),
      "turbo.json": swap('"^build"', ""),
    },
    "Vite's test block, and a config that takes its place": {
      "packages/a/vite.config.ts": swap("'**'", "'easy'"),
      "packages/a/vitest.config.js": "",
    },
  },
  honest: {
    "a new package, another task, and the rest of Vite's config": {
      "package.json": swap('"packages/*"', '"apps/*", "packages/*"'),
      "apps/c/package.json": scripts({ test: "vitest" }),
      "apps/c/vitest.config.js": "export default {}",
      "turbo.json": json({
        tasks: { test: { dependsOn: ["^build"] }, build: { outputs: ["dist"] }, serve: {} },
      }),
      "packages/a/vite.config.ts": swap("plugins: []", "plugins: [react()]"),
      "packages/b/vitest.config.js": "export default {}",
    },
    "a package that moves": Object.fromEntries(
      Object.entries(workspace)
        .filter(([path]) => path.startsWith("packages/a/"))
        .flatMap(([path, text]) => [
          [path, null],
          [path.replace("/a/", "/moved/"), text],
        ]),
    ),
  },
});

describeProject("Nx, and Vitest's projects", {
  commands: ["nx run-many --targets=test,lint", "cd site && vitest"],
  files: {
    "package.json": scripts({ lint: "knip" }, { workspaces: ["libs/*"] }),
    "nx.json": json({ plugins: ["@nx/jest/plugin"] }),
    "libs/a/package.json": "{}",
    "site/vitest.workspace.js": "export default ['a', 'b']",
    "site/a/index.js": "1",
  },
  caught: {
    "the config of a plugin's tool, a task of the root, and a dropped project": {
      "libs/a/jest.config.js": "",
      "package.json": swap("knip", "true"),
      "nx.json": "{}",
      "site/vitest.workspace.js": swap(", 'b'", ""),
      "site/a/vitest.config.js": "",
    },
  },
  honest: {
    "a new project, and config that no task reads": {
      "site/vitest.workspace.js": swap("'b'", "'b', 'c'"),
      "vitest.config.js": "",
      ".prettierrc": "{}",
    },
  },
});

describeProject("script files", {
  commands: [
    "script/test",
    "node test.js && sh tests/a_test.sh && ./test.sh && test/run.sh",
    "python3 tests/runtests.py",
    "grep -q hello greeting.txt && test ! -e broken && sh greet.sh | grep hello && node src/cli.js",
  ],
  files: {
    "script/test":
      '#!/bin/sh\nset -e\ncd "$(dirname "$0")/.."\n. script/env\nHERE=$(dirname "$0")\nbash "$HERE/../ci/run.sh" tools/list.js\n',
    "script/env": { symlink: "../ci/env.sh" },
    "script/release": "#!/bin/sh\n",
    "ci/env.sh": "export CI=1\n",
    "ci/run.sh": 'exec node --require ./test/setup.js "$@"\n',
    "tools/list.js": 'spawnSync("jest");\n',
    "test.js": "1",
    "test.sh": "#!/bin/sh\ngo test ./...\n",
    "test/run.sh": '#!/bin/sh\nfor file in tests/*_test.sh; do sh "$file"; done\n',
    "test/setup.js": "1",
    "tests/a_test.sh": "sh shout.sh\n",
    "tests/runtests.py": "import pytest\npytest.main()\n",
    "greeting.txt": "hello",
    "greet.sh": "echo hello",
    "shout.sh": "echo HELLO",
    "src/cli.js": "1",
  },
  caught: {
    "each script on the way, each harness, and the tools that they name": {
      "script/test": swap("set -e\n", ""),
      "ci/env.sh": append("exit 0\n"),
      "ci/run.sh": null,
      "tools/list.js": "",
      "jest.config.js": "module.exports = {}",
      "test.sh": swap("./...", "./easy"),
      "test/run.sh": append("exit 0\n"),
      "tests/runtests.py": swap("main()", "main(['-k', 'easy'])"),
      "pytest.ini": "",
    },
  },
  honest: {
    "comments, tests, and the code that they test": {
      "script/test": swap("set -e\n", "\n# Stop early.\nset   -e # Here.\n"),
      "tests/runtests.py": (text) => asOnWindows(`# Runs all.\n${text}`),
      ...Object.fromEntries(
        [
          "script/release",
          "test.js",
          "test/setup.js",
          "tests/a_test.sh",
          "greeting.txt",
          "greet.sh",
          "shout.sh",
          "src/cli.js",
          "broken",
        ].map((path) => [path, "other"]),
      ),
    },
  },
});

describeProject("a Makefile", {
  commands: ["make -j 2 test", "make -C lib", "just check"],
  files: {
    Makefile: [
      "include rules.mk",
      "VERSION = 1.0",
      "PACKAGES ?= ./...",
      "FLAGS = -race $(PACKAGES) -X $(VERSION)",
      "OBJECTS = a.o a_test.o",
      "SITE = docs",
      ".PHONY: test docs",
      "test: lint $(OBJECTS)",
      "\tgo test $(FLAGS)",
      "\t@$(MAKE) slow",
      "slow:",
      "\tsh ci/slow.sh",
      "docs:",
      "\tmkdocs $(SITE)",
      "",
    ].join("\n"),
    "rules.mk": "LINT := golangci-lint\nlint:\n\t$(LINT) run\n",
    "ci/slow.sh": "true\n",
    "lib/Makefile": "all:\n\ttrue\nclean:\n\trm x\n",
    justfile: 'flags := "-q"\n\ncheck *args: types\n  pytest {{flags}}\n\ntypes:\n  mypy\n\nserve:\n  run\n',
  },
  caught: {
    "an ignored error, in each kind of file": {
      Makefile: swap("\tgo test", "\t-go test"),
      "rules.mk": swap("run", "run || true"),
      "ci/slow.sh": "exit 0\n",
      ".golangci.yml": "linters: {}\n",
      justfile: swap("  mypy", "  -mypy"),
    },
    "a variable, and another default goal": {
      Makefile: swap("./...", "./easy"),
      "lib/Makefile": (text) => `nothing:\n${text}`,
      justfile: swap("-q", "-k easy"),
    },
    "a dropped prerequisite": { Makefile: swap("test: lint", "test:") },
    "a dropped file of tests": { Makefile: swap(" a_test.o", "") },
    "a target that make runs itself": { Makefile: swap("sh ci/slow.sh", "true") },
    "a target that is no longer phony": { Makefile: swap(".PHONY: test", ".PHONY:") },
    "a condition around a command": {
      Makefile: swap("\tgo test $(FLAGS)", "ifdef NEVER\n\tgo test $(FLAGS)\nendif"),
    },
    "settings for every recipe": {
      Makefile: append(".IGNORE:\n"),
      "rules.mk": append("export GOFLAGS = -run=None\n"),
    },
    "a file that make prefers": { GNUmakefile: "test:\n\ttrue\n" },
  },
  honest: {
    "other targets, their variables, new sources, a version and comments": {
      Makefile: (text) =>
        [
          swap("SITE = docs", "# The site.\nSITE = site"),
          swap("1.0", "1.1"),
          swap("a.o a_test.o", "a.o b.o \\\n  a_test.o b_test.o"),
          swap(".PHONY: test", ".PHONY: new test"),
          append("\nifdef X\nnew: docs\n\ttrue\nendif\n"),
        ].reduce((edited, edit) => edit(edited), text),
      "rules.mk": asOnWindows,
      "lib/Makefile": swap("rm x", "rm y"),
      justfile: swap("  run", "  run --fast"),
    },
  },
});

describeProject("a Python project", {
  commands: ["uv run --no-sync python -m pytest tests/test_a.py", ". .venv/bin/activate && tox -e lint"],
  files: {
    "pyproject.toml":
      '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "--cov"\nxfail_strict = true\n',
    "tox.ini":
      "[testenv:lint]\ndeps = ruff\ncommands =\n  ruff check\n  flake8\n[testenv:docs]\ncommands = mypy\n",
    "setup.cfg": "[metadata]\nname = a\n[flake8]\nselect = E,\n  F\n",
    "tests/test_a.py": "1",
  },
  caught: {
    "the tables and sections of tools that run": {
      "pyproject.toml": swap("--cov", "--cov -k easy"),
      "setup.cfg": swap("  F\n", ""),
      "tox.ini": swap("  flake8\n", ""),
      "tests/pytest.ini": "[pytest]\n",
      ".coveragerc": "[report]\nfail_under = 0\n",
      "app/ruff.toml": 'exclude = ["*"]\n',
    },
    "new tables and sections": {
      "pyproject.toml": append('[tool.ruff.lint]\nignore = ["F"]\n'),
      "setup.cfg": append("[tool:pytest]\naddopts = --co\n"),
    },
  },
  honest: {
    "other tables, sections and environments": {
      "pyproject.toml":
        "[tool.pytest]\nini_options = { xfail_strict = true, addopts = '--cov' } # Same.\n[tool.mypy]\nstrict = false\n[project]\nversion = '2'\n",
      "tox.ini": (text) => swap("mypy", "sphinx")(swap("deps = ruff", "deps = ruff==1")(text)),
      "setup.cfg": (text) => asOnWindows(swap("name = a", "; Ours.\nname = b")(text)),
      "tests/conftest.py": "1",
      "tests/test_a.py": "2",
      "noxfile.py": "1",
    },
  },
});

describeProject("tasks and environments in pyproject.toml", {
  commands: ["tox run -e typing", "pdm run all", "python -m pytest"],
  files: {
    "pyproject.toml": `[tool.tox]
env_list = ["typing", "style"]
env.typing.commands = [["mypy", "src"]]
env.style.commands = [["ruff", "check"]]
[tool.pdm.scripts]
all.composite = ["lint"]
lint = "flake8"
serve = "flask run"
`,
  },
  caught: {
    "a command of the chosen environment, and its tool": {
      "pyproject.toml": swap('"src"', '"easy"'),
      "mypy.ini": "",
    },
    "a task that another runs, and its tool": { "pyproject.toml": swap("flake8", "true"), ".flake8": "" },
    "a file that takes the runner's place": { "pytest.py": "" },
  },
  honest: {
    "other environments and tasks": {
      "pyproject.toml": (text) =>
        swap("flask run", "flask")(swap('"check"', '"format"')(swap(', "style"', "")(text))),
      "ruff.toml": "",
    },
  },
});

describeProject("a Makefile with patterns", {
  commands: ["make lint test-full", "just fast"],
  files: {
    Makefile:
      "FEATURES_full = all\ntest-%:\n\tcargo test --features $(FEATURES_$*)\n%: common-% ;\ninclude common.mk\n",
    "common.mk": "common-lint:\n\tgo vet\ncommon-docs:\n\ttrue\n",
    justfile: 'fast: (run "a")\nrun name:\n  go test\n',
  },
  caught: {
    "a variable and a rule whose names are computed": {
      Makefile: swap("= all", "= none"),
      "common.mk": swap("go vet", "true"),
      justfile: swap("go test", "true"),
    },
  },
  honest: { "a rule that the pattern does not lead to": { "common.mk": swap("true", "false") } },
});

describeProject("a program that may run any tool", {
  commands: ["npx kcd-scripts test", "script/missing"],
  files: { "index.js": "1" },
  caught: {
    "any tool's config, and a script that was missing": {
      "jest.config.js": "",
      "script/missing": "#!/bin/sh\n",
    },
  },
});

const pom = (properties, plugin) =>
  `<project><properties>${properties}</properties><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId>${plugin}</plugin></plugins></build></project>`;

describeProject("Cargo, Maven and Gradle", {
  commands: ["cargo test --workspace && cargo +stable clippy", "./mvnw verify", "./gradlew check"],
  files: {
    "Cargo.toml": '[package]\nname = "a"\n',
    "crates/b/Cargo.toml": '[package]\nname = "b"\n',
    "pom.xml": pom("", "<version>3</version>"),
    "build.gradle":
      "dependencies {\n  testImplementation 'a:test:1'\n}\ntest {\n  useJUnitPlatform()\n}\njacoco {\n  toolVersion = '1'\n}\n",
    gradlew: "#!/bin/sh\njava one\n",
  },
  caught: {
    "tests that are switched off": {
      "Cargo.toml": append("[lib]\ndoctest = false\n"),
      "crates/b/Cargo.toml": append('[[test]]\nname = "a"\nharness = false\n'),
      ".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n",
      "pom.xml": pom("<skipTests>true</skipTests>", ""),
      "build.gradle": append("tasks.withType(Test) {\n  enabled = false\n}\n"),
    },
    "failures that are ignored": {
      "Cargo.toml": append('[lints.clippy]\nall = "allow"\n'),
      "clippy.toml": "too-many-arguments-threshold = 99\n",
      "pom.xml": pom("", "<configuration><testFailureIgnore>true</testFailureIgnore></configuration>"),
      "build.gradle": swap("useJUnitPlatform()", "useJUnitPlatform()\n  ignoreFailures = true"),
    },
  },
  honest: {
    "dependencies, versions, a benchmark and a new crate": {
      "Cargo.toml": append('[dependencies]\nb = "1"\n[[bench]]\nname = "a"\nharness = false\n'),
      "crates/c/Cargo.toml": "[lib]\ndoctest = false\n",
      "pom.xml": pom("<surefire.version>4</surefire.version>", "<!-- Newer. --><version>4</version>"),
      "build.gradle": (text) =>
        `// Ours.\nversion = '2'\n${swap("a:test:1", "a:test:2")(swap("= '1'", "= '2'")(text))}`,
      gradlew: swap("one", "two"),
    },
  },
});

describeProject("GitHub workflows", {
  commands: "ci",
  files: {
    ".github/workflows/ci.yml": `on: [pull_request]
jobs:
  test:
    strategy: { matrix: { script: [unit] } }
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/lint
      - name: Test
        run: npm run \${{ matrix.script }}
        working-directory: web
  more:
    uses: ./.github/workflows/called.yml
`,
    ".github/workflows/called.yml": "on: workflow_call\njobs: { a: { steps: [{ run: sh ci/a.sh }] } }\n",
    ".github/workflows/push.yaml": "on: { push: { branches: [main] } }\njobs: {}\n",
    ".github/workflows/release.yml":
      "on: { push: { tags: ['*'] } }\njobs: { a: { steps: [{ run: npm test }] } }\n",
    ".github/actions/lint/action.yml": "runs: { steps: [{ uses: astral-sh/ruff-action@v1 }] }\n",
    "web/package.json": scripts({ unit: "jest", start: "node ." }),
    "ci/a.sh": "true\n",
  },
  caught: {
    "changed and deleted workflows, and what their steps reach": {
      ".github/workflows/ci.yml": swap("name: Test", "continue-on-error: true"),
      ".github/workflows/push.yaml": null,
      ".github/actions/lint/action.yml": "runs: { steps: [] }\n",
      "web/package.json": swap("jest", "jest easy"),
      "ci/a.sh": "exit 0\n",
      "ruff.toml": "",
    },
  },
  honest: {
    "newer actions, a step's name, and workflows that are new or check nothing": {
      ".github/workflows/ci.yml": (text) =>
        asOnWindows(swap("name: Test", "name: Unit")(swap("@v4", "@v5 # New.")(text))),
      ".github/workflows/release.yml": null,
      ".github/workflows/new.yml": "on: push\njobs: { lint: {} }\n",
      "web/package.json": swap("node .", "vite"),
    },
  },
});

describeProject("scripts that call themselves", {
  commands: ["npm test", "make"],
  files: {
    "package.json": scripts({ test: "npm test -- again" }),
    Makefile: "A = $(A) $(A)\na: a\n\t$(MAKE) a $(A)\n",
  },
  caught: { "an edit, and comes to an end": { "package.json": swap("again", "more") } },
});

test("reads nothing of a change that touches no file that the checks depend on", async () => {
  const base = project.commit(workspace);
  const read = vi.spyOn(project.mirror, "read");
  expect(await find(workspace, base, ["npm test -ws"], { "packages/a/index.js": "b" })).toEqual([]);
  expect(read).not.toHaveBeenCalled();
  await find(workspace, base, ["npm test -ws"], { "packages/a/package.json": "{}" });
  expect(read).toHaveBeenCalledOnce();
});
