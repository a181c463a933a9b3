import { posix } from "node:path";
import { type TomlEntry, parseToml, entriesUnder } from "../../config/read/toml.ts";
import { type Ecosystem, type Files, isShellSafe } from "../project.ts";

const TEST_GROUP_NAME = /^(dev|tests?|testing)$/;
const REQUIREMENTS = /^((dev|tests?)[-_]requirements|requirements([-_.](dev|tests?))?)\.txt$/;
const TEST_FILE = /^test.*\.py$|_test\.py$/;

const hasPytest = (requirements: string[]) => requirements.some((line) => /^\s*pytest\b/i.test(line));

/** The extras or groups that tests need: the usual names, and else the first that holds pytest. */
function selectTestGroups(groups: TomlEntry[]): TomlEntry[] {
  const usual = groups.filter(({ key }) => TEST_GROUP_NAME.test(key.at(-1) ?? ""));
  if (usual.some(({ values }) => hasPytest(values))) return usual;
  return [...usual, ...groups.filter(({ values }) => hasPytest(values)).slice(0, 1)];
}

const getNames = (groups: TomlEntry[]) => groups.map(({ key }) => key.at(-1) ?? "").filter(isShellSafe);

const getValues = (groups: TomlEntry[]) => groups.flatMap(({ values }) => values);

const MAX_TEST_FILES = 50;

/** Whether unittest would find all the tests. It skips plain functions, and folders that are not packages. */
async function canUseUnittest(folder: string | undefined, names: string[], files: Files): Promise<boolean> {
  const tests = names.filter((name) => TEST_FILE.test(name));
  if (tests.length > MAX_TEST_FILES || names.includes("conftest.py")) return false;
  for (const name of tests) {
    const text = (await files.read(posix.join(folder ?? "", name))) ?? "";
    const isPlainTest = /^(async )?def test|^class Test\w*(\(\))?:/m.test(text);
    if (!name.startsWith("test") || isPlainTest || !/\bunittest\b[^]*TestCase\)/.test(text)) return false;
  }
  if (!folder) return true;
  for (const name of names.filter((one) => !one.includes("."))) {
    const inside = await files.list(posix.join(folder, name));
    if (inside.some((one) => TEST_FILE.test(one))) return false;
  }
  return true;
}

/**
 * Returns the arguments for `python -m`. Before Python 3.12, unittest passes when it finds no test, so one must be
 * found here.
 */
async function detectRunner(root: Set<string>, files: Files, pytest: boolean): Promise<string | undefined> {
  if (pytest || root.has("pytest.ini") || root.has("conftest.py")) return "pytest";
  for (const name of ["setup.py", "setup.cfg", "tox.ini"])
    if (root.has(name) && /\bpytest\b/.test((await files.read(name)) ?? "")) return "pytest";
  const folder = ["tests", "test"].find((name) => root.has(name));
  const names = folder ? await files.list(folder) : [...root];
  if (!names.some((name) => TEST_FILE.test(name)))
    return names.includes("conftest.py") ? "pytest" : undefined;
  if (!(await canUseUnittest(folder, names, files))) return "pytest";
  if (!folder) return "unittest discover";
  return `unittest discover -s ${folder}${names.includes("__init__.py") ? " -t ." : ""}`;
}

async function readProject(root: Set<string>, files: Files) {
  const entries = parseToml(root.has("pyproject.toml") ? await files.read("pyproject.toml") : "");
  const extras = selectTestGroups(entriesUnder(entries, "project", "optional-dependencies"));
  const requirements = getValues([...entriesUnder(entries, "project", "dependencies"), ...extras]);
  const groups = selectTestGroups(entriesUnder(entries, "dependency-groups"));
  const mentionsPytest = entries.some(({ key, values }) => key.includes("pytest") || hasPytest(values));
  return { entries, extras: getNames(extras), groups, requirements, mentionsPytest };
}

export const uv: Ecosystem = async (root, files) => {
  if (!root.has("pyproject.toml")) return undefined;
  const { entries, extras, groups, requirements, mentionsPytest } = await readProject(root, files);
  const uvSettings = entriesUnder(entries, "tool", "uv");
  if (!root.has("uv.lock") && !root.has("uv.toml") && uvSettings.length === 0) return undefined;
  const options = [
    ...(entriesUnder(uvSettings, "tool", "uv", "workspace").length > 0 ? [" --all-packages"] : []),
    ...extras.map((name) => ` --extra ${name}`),
    ...getNames(groups).flatMap((name) => (name === "dev" ? [] : ` --group ${name}`)),
  ];
  const runner = await detectRunner(root, files, mentionsPytest);
  const lacksPytest =
    runner === "pytest" && !hasPytest([...requirements, ...getValues([...groups, ...uvSettings])]);
  return {
    tool: "uv",
    // Not `--locked`, which fails wherever the worker's index is a mirror of the lockfile's.
    setup: `uv sync${options.join("")}${lacksPytest ? " && uv pip install pytest" : ""}`,
    verify: runner ? [`uv run --no-sync python -m ${runner}`] : [],
    wrapCommand: (command) => `uv run --no-sync ${command}`,
  };
};

export const pip: Ecosystem = async (root, files) => {
  const { entries, extras, groups, requirements, mentionsPytest } = await readProject(root, files);
  const requirementFiles = [...root].filter((name) => REQUIREMENTS.test(name)).toSorted();
  // Poetry refuses to build a project that says it is no package.
  const isApplication = entriesUnder(entries, "tool", "poetry", "package-mode").some(
    ({ values }) => values[0] === "false",
  );
  const installs =
    !isApplication &&
    (root.has("setup.py") || entries.some(({ key }) => /^(project|build-system)$/.test(key[0] ?? "")));
  if (!installs && requirementFiles.length === 0) return undefined;
  for (const file of requirementFiles) requirements.push(...((await files.read(file)) ?? "").split("\n"));
  const runner = await detectRunner(root, files, mentionsPytest || hasPytest(requirements));
  // Only pip 25.1 and later know dependency groups, so their requirements are listed one by one.
  const grouped = groups
    .flatMap(({ values }) => (values.includes("include-group") ? [] : values))
    .filter((requirement) => /^\w[\w .,<>=!~*[\]-]*$/.test(requirement));
  const wanted = [
    ...requirementFiles.map((file) => `-r ${file}`),
    ...(installs ? [extras.length > 0 ? `-e '.[${extras.join(",")}]'` : "-e ."] : []),
    ...grouped.map((requirement) => `'${requirement}'`),
    ...(runner === "pytest" && !hasPytest([...requirements, ...grouped]) ? ["pytest"] : []),
  ];
  return {
    tool: "python",
    setup: `python3 -m venv .venv && .venv/bin/pip install ${wanted.join(" ")}`,
    verify: runner ? [`.venv/bin/python -m ${runner}`] : [],
    wrapCommand: (command) => `. .venv/bin/activate && ${command}`,
  };
};
