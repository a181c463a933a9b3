// Where each test runner, coverage tool, linter and type checker finds its config.
import { posix } from "node:path";
import {
  cargoManifest,
  gradleBuild,
  mavenProject,
  tsconfig,
  viteTests,
  vitestProjects,
} from "./manifests.ts";
import { keys, type Part, rewrite, sections, whole } from "./parts.ts";

export interface Tool {
  /** Matches a program's name, alone or with its first operand. */
  program: RegExp;
  /** Each pattern matches a whole path, and captures the folder that the file configures. */
  configs: [RegExp, Part][];
  /** It reads config in the folders below too: always, or if a config of its own folder matches. */
  nested?: boolean | RegExp;
  /** It looks no further up than the first folder that has a config. */
  nearestOnly?: boolean;
  /** Its config names other tools to run. */
  runsOthers?: boolean;
  /** The files, and the tables in them, that define the tasks which its operands name. */
  tasks?: Record<string, string>;
}

/** In a file name, `*` is any text and a dot is a dot. The rest is a regular expression. */
function tool(
  program: string,
  files: string,
  parts: Record<string, Part> = {},
  options: Omit<Tool, "program" | "configs"> = {},
): Tool {
  const configs = Object.entries({ ...parts, [files]: whole }).map(([names, part]): [RegExp, Part] => {
    const source = names.replaceAll(".", "\\.").replaceAll("*", "[^/]*").trim().replaceAll(" ", "|");
    return [new RegExp(`^(.*?)/(?:${source})$`), part];
  });
  return { program: new RegExp(`^(${program})$`), configs, ...options };
}

const nested = { nested: true };
const runsOthers = { runsOthers: true };
const CODE = "[cm]?[jt]s";
const DATA = `(${CODE}|json[c5]?|ya?ml|toml)`;

/** `.NAMErc` and `NAME.config.js`, with any extension, and the key of package.json. */
const nodeTool = (program: string, name: string, files = "", options = {}) =>
  tool(
    program,
    `(.config/)?.?${name}rc(.${DATA})? .?${name}.config.${DATA} ${files}`,
    { "package.json": keys(name) },
    options,
  );

const pythonParts = (name: string) => ({
  "pyproject.toml": keys(`tool.${name}`),
  "setup.cfg tox.ini": sections(new RegExp(`^(tool:)?${name}\\b`)),
});

const without =
  (pattern: RegExp): Part =>
  (text, path) =>
    rewrite(whole(text, path), (key, value) => (pattern.test(key) ? undefined : value));

/** Versions of the hooks, and the settings of pre-commit.ci. */
const HOOK_VERSIONS = /^(rev|additional_dependencies|minimum_pre_commit_version|ci)$/;

export const PACKAGE_MANAGER = tool("", "", {
  ".npmrc pnpm-workspace.yaml .yarnrc.yml": sections(
    /^(script-?shell|ignore-?scripts|node-?options|if-?present|workspaces?|include-?workspace-?root|enable-?pre-?post-?scripts|bail|filter)(\[\])?$/i,
  ),
  "bunfig.toml": keys("run"),
});

export const TYPESCRIPT = tool(
  "tsc|tsgo|vue-tsc|svelte-check",
  "",
  { "(ts|typescript)-?config/*.json": tsconfig },
  nested,
);
export const PYTEST = tool("pytest|py\\.test", ".?pytest.(ini|toml)", pythonParts("pytest"));
export const COVERAGE = tool("coverage", ".coveragerc(.toml)?", pythonParts("coverage"));
export const TOX = tool("tox", "");

/** A shell script that calls one of these is a harness, and not a test. */
export const RUNNERS = [
  tool(
    "vitest",
    `vitest.config.${CODE}`,
    { [`vite.config.${CODE}`]: viteTests, [`vitest.(workspace|projects).${DATA}`]: vitestProjects },
    { nested: /\b(projects|workspace)\b/, nearestOnly: true },
  ),
  nodeTool("jest|(react-scripts|craco) test", "jest", "", { nested: /\bprojects\b/, nearestOnly: true }),
  nodeTool("_?mocha", "mocha", "test/mocha.opts"),
  nodeTool("ava", "ava"),
  nodeTool("tap", "tap"),
  tool("borp", ".borp.ya?ml"),
  tool("tstyche", "tstyche(.config)?.json"),
  nodeTool("playwright test", "playwright"),
  nodeTool("cypress run", "cypress"),
  tool("karma", `karma.conf.${CODE}`),
  tool("jasmine", `spec/support/jasmine.${DATA}`),
  tool("bun test", "", { "bunfig.toml": keys("test") }),
  tool("deno (test|lint|fmt|check)", "", {
    "deno.jsonc?": keys("test", "lint", "fmt", "exclude", "compilerOptions"),
  }),
  PYTEST,
  TOX,
  tool("nox", "noxfile.py", {}, runsOthers),
  tool("unittest|go test|gotestsum|bats", ""),
  tool("cargo|cross", ".config/nextest.toml", {
    ".cargo/config(.toml)?": keys("alias", "build", "env", "target"),
  }),
  tool("cargo|cross", "", { "Cargo.toml": cargoManifest }, nested),
  tool("mvnw?", ".mvn/maven.config", { "pom.xml": mavenProject }, nested),
  tool("gradlew?", "", { "*.gradle(.kts)? gradle.properties": gradleBuild }, nested),
  tool("rspec", ".rspec .simplecov"),
  tool("rake", "Rakefile", {}, runsOthers),
  tool("phpunit|pest", "phpunit.xml(.dist)? phpunit.dist.xml"),
];

export const TOOLS = [
  ...RUNNERS,
  TYPESCRIPT,
  COVERAGE,
  tool("c8|nyc", `.(c8|nyc)rc(.${DATA})? .?(c8|nyc).config.${DATA}`, { "package.json": keys("c8", "nyc") }),
  tool(
    "eslint|next lint",
    `.eslintrc(.${DATA})? eslint.config.${CODE} .eslintignore eslint-suppressions.json eslint-config/*.${CODE}`,
    { "package.json": keys("eslintConfig", "eslintIgnore") },
    nested,
  ),
  nodeTool("oxlint", "oxlint", ".eslintignore", nested),
  nodeTool("oxfmt", "oxfmt", ".prettierignore"),
  nodeTool("prettier", "prettier", ".prettierignore", nested),
  nodeTool("stylelint", "stylelint", ".stylelintignore", nested),
  nodeTool("xo", "xo", `.xo-config(.${DATA})?`),
  nodeTool("standard", "standard"),
  nodeTool("tsd", "tsd"),
  nodeTool("knip", "knip", `.?knip.${DATA}`),
  tool("biome", ".?biome.jsonc?", {}, nested),
  tool("ruff", ".?ruff.toml", { "pyproject.toml": keys("tool.ruff") }, nested),
  tool("flake8", ".flake8", pythonParts("flake8")),
  tool("mypy", ".?mypy.ini", pythonParts("mypy")),
  tool("pylint", ".?pylintrc(.toml)?", pythonParts("pylint")),
  tool("(based)?pyright", "pyrightconfig.json", pythonParts("pyright")),
  tool("black", "", pythonParts("black")),
  tool("isort", ".isort.cfg", pythonParts("isort")),
  tool("pre-commit", "", { ".pre-commit-config.yaml": without(HOOK_VERSIONS) }, runsOthers),
  tool(
    "hatch",
    "",
    {},
    { tasks: { "pyproject.toml": "tool.hatch.envs.default.scripts", "hatch.toml": "envs.default.scripts" } },
  ),
  tool("pdm", "", {}, { tasks: { "pyproject.toml": "tool.pdm.scripts" } }),
  tool("poe", "", {}, { tasks: { "pyproject.toml": "tool.poe.tasks" } }),
  tool("composer", "", {}, { tasks: { "composer.json": "scripts" } }),
  tool("deno task", "", {}, { tasks: { "deno.json": "tasks", "deno.jsonc": "tasks" } }),
  tool("markdownlint(-cli2)?", `.markdownlint(-cli2)?.${DATA} .markdownlintignore`, {}, nested),
  tool("golangci-lint", `.golangci.${DATA}`),
  tool("staticcheck", "staticcheck.conf", {}, nested),
  tool("cargo clippy", ".?clippy.toml", {}, nested),
  tool("cargo fmt|rustfmt", ".?rustfmt.toml", {}, nested),
  tool("rubocop", ".rubocop(_todo)?.yml", {}, nested),
  tool("shellcheck", ".shellcheckrc", {}, nested),
];

/** Without its folder, version or extension. */
export const getProgramName = (word: string) =>
  posix.basename(word).replace(/(?<=.)(@.*|\.([cm]?js|cmd|exe))$/, "");

export function findTools([program = "", ...rest]: string[], among = TOOLS): Tool[] {
  const name = getProgramName(program);
  const withOperand = `${name} ${rest.find((word) => /^\w/.test(word))}`;
  return among.filter((each) => each.program.test(name) || each.program.test(withOperand));
}

export function matchConfig({ configs }: Tool, path: string): { folder: string; part: Part } | undefined {
  for (const [pattern, part] of configs) {
    const match = pattern.exec(path);
    if (match) return { folder: match[1] || "/", part };
  }
  return undefined;
}
