import { entriesUnder, type TomlEntry } from "../../config/read/toml.ts";
import type { Ecosystem } from "../project.ts";
import {
  detectRunner,
  getNames,
  getValues,
  hasPytest,
  readProject,
  selectTestGroups,
  useVenv,
} from "./python.ts";

/** Poetry's own groups, each with the names of its packages. */
function listGroups(settings: TomlEntry[]): TomlEntry[] {
  const groups = new Map<string, TomlEntry>();
  for (const { key } of entriesUnder(settings, "tool", "poetry", "group")) {
    const [name = "", , dependency] = key.slice(3);
    const group = groups.get(name) ?? { key: [name], section: 0, values: [] };
    if (dependency) group.values.push(dependency);
    groups.set(name, group);
  }
  return [...groups.values()];
}

export const poetry: Ecosystem = async (root, files) => {
  if (!root.has("pyproject.toml")) return undefined;
  const { entries, extras, groups, requirements, mentionsPytest } = await readProject(root, files);
  const settings = entriesUnder(entries, "tool", "poetry");
  if (!root.has("poetry.lock") && settings.length === 0) return undefined;

  const testGroups = [...groups, ...selectTestGroups(listGroups(settings))];
  const testExtras = selectTestGroups(entriesUnder(settings, "tool", "poetry", "extras"));
  // Poetry installs every group that is not optional.
  const isOptional = (name: string) =>
    getValues(entriesUnder(settings, "tool", "poetry", "group", name, "optional")).includes("true");
  const options = new Set([
    ...getNames(testGroups).flatMap((name) => (isOptional(name) ? ` --with ${name}` : [])),
    ...[...extras, ...getNames(testExtras)].map((name) => ` --extras ${name}`),
  ]);
  const direct = settings.flatMap(({ key }) =>
    /^(dev-)?dependencies$/.test(key[2] ?? "") ? (key[3] ?? []) : [],
  );
  const runner = await detectRunner(root, files, mentionsPytest);
  const lacksPytest =
    runner === "pytest" && !hasPytest([...requirements, ...direct, ...getValues(testGroups)]);
  // Poetry installs into the active environment whatever its settings are, and so uses the Python that was asked for.
  const install = `VIRTUAL_ENV="$PWD/.venv" poetry install --no-interaction${[...options].join("")}`;
  return {
    tools: ["python", "poetry"],
    ...useVenv(`${install}${lacksPytest ? " && .venv/bin/pip install pytest" : ""}`, runner),
  };
};
