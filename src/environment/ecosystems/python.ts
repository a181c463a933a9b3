import { posix } from "node:path";
import { type TomlEntry, parseToml, entriesUnder } from "../../config/read/toml.ts";
import { type Files, isShellSafe, type Project } from "../project.ts";

const TEST_GROUP_NAME = /^(dev|tests?|testing)$/;
const TEST_FILE = /^test.*\.py$|_test\.py$/;

export const hasPytest = (requirements: string[]) => requirements.some((line) => /^\s*pytest\b/i.test(line));

/** The extras or groups that tests need: the usual names, and else the first that holds pytest. */
export function selectTestGroups(groups: TomlEntry[]): TomlEntry[] {
  const usual = groups.filter(({ key }) => TEST_GROUP_NAME.test(key.at(-1) ?? ""));
  if (usual.some(({ values }) => hasPytest(values))) return usual;
  return [...usual, ...groups.filter(({ values }) => hasPytest(values)).slice(0, 1)];
}

export const getNames = (groups: TomlEntry[]) =>
  groups.map(({ key }) => key.at(-1) ?? "").filter(isShellSafe);

export const getValues = (groups: TomlEntry[]) => groups.flatMap(({ values }) => values);

const MAX_TEST_FILES = 50;

/** Whether unittest would find all the tests. It skips plain functions, and folders that are not packages. */
async function canUseUnittest(folder: string | undefined, names: string[], files: Files): Promise<boolean> {
  const tests = names.filter((name) => TEST_FILE.test(name));
  if (tests.length > MAX_TEST_FILES || names.includes("conftest.py")) return false;
  for (const name of tests) {
    const text = (await files.read(posix.join(folder ?? "", name))) ?? "";
    const isPlainTest = /^(async )?def test|^class Test\w*(\(\))?:/m.test(text);
    const isTestCase = /\bunittest\b/.test(text) && text.includes("TestCase)");
    if (!name.startsWith("test") || isPlainTest || !isTestCase) return false;
  }
  if (!folder) return true;
  const folders = names.filter((one) => !one.includes("."));
  if (folders.length > MAX_TEST_FILES) return false;
  for (const name of folders) {
    const inside = await files.list(posix.join(folder, name));
    if (inside.some((one) => TEST_FILE.test(one))) return false;
  }
  return true;
}

/**
 * Returns the arguments for `python -m`. Before Python 3.12, unittest passes when it finds no test, so one must be
 * found here.
 */
export async function detectRunner(
  root: Set<string>,
  files: Files,
  pytest: boolean,
): Promise<string | undefined> {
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

export async function readProject(root: Set<string>, files: Files) {
  const entries = parseToml(root.has("pyproject.toml") ? await files.read("pyproject.toml") : "");
  const extras = selectTestGroups(entriesUnder(entries, "project", "optional-dependencies"));
  const requirements = getValues([...entriesUnder(entries, "project", "dependencies"), ...extras]);
  const groups = selectTestGroups(entriesUnder(entries, "dependency-groups"));
  const mentionsPytest = entries.some(({ key, values }) => key.includes("pytest") || hasPytest(values));
  return { entries, extras: getNames(extras), groups, requirements, mentionsPytest };
}

/** The commands of a project whose packages are installed into `.venv`. */
export const useVenv = (install: string, runner: string | undefined): Omit<Project, "tools"> => ({
  setup: `python3 -m venv .venv && ${install}`,
  verify: runner ? [`.venv/bin/python -m ${runner}`] : [],
  // pytest collects from every folder.
  covers: () => runner === "pytest",
  wrapCommand: (command) => `. .venv/bin/activate && ${command}`,
});
