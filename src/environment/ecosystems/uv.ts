import { entriesUnder } from "../../config/read/toml.ts";
import { type Ecosystem, type Files, inFolder, openFolder } from "../project.ts";
import { detectRunner, getNames, getValues, hasPytest, readProject } from "./python.ts";
import { findMembers } from "./workspaces.ts";

const wrapCommand = (command: string) => `uv run --no-sync ${command}`;

async function readPackage(folder: string, all: Files) {
  const files = openFolder(all, folder);
  const root = new Set(await files.list(""));
  const { entries, extras, groups, requirements, mentionsPytest } = await readProject(root, files);
  const listed = [...requirements, ...getValues([...groups, ...entriesUnder(entries, "tool", "uv")])];
  const runner = root.has("pyproject.toml") ? await detectRunner(root, files, mentionsPytest) : undefined;
  return { folder, extras, groups: getNames(groups), runner, installsPytest: hasPytest(listed) };
}

export const uv: Ecosystem = async (root, files) => {
  if (!root.has("pyproject.toml")) return undefined;
  const settings = entriesUnder((await readProject(root, files)).entries, "tool", "uv");
  if (!root.has("uv.lock") && !root.has("uv.toml") && settings.length === 0) return undefined;
  const getGlobs = (key: string) => getValues(entriesUnder(settings, "tool", "uv", "workspace", key));
  const members = [...getGlobs("members"), ...getGlobs("exclude").map((glob) => `!${glob}`)];

  const top = await readPackage("", files);
  const packages = [top];
  if (!top.runner)
    for await (const folder of findMembers(members, files)) packages.push(await readPackage(folder, files));
  const options = new Set([
    ...(entriesUnder(settings, "tool", "uv", "workspace").length > 0 ? [" --all-packages"] : []),
    ...packages.flatMap(({ extras }) => extras.map((name) => ` --extra ${name}`)),
    ...packages.flatMap(({ groups }) => groups.flatMap((name) => (name === "dev" ? [] : ` --group ${name}`))),
  ]);
  const lacksPytest =
    packages.some(({ runner }) => runner === "pytest") &&
    !packages.some(({ installsPytest }) => installsPytest);
  return {
    tools: ["python", "uv"],
    // Not `--locked`, which fails wherever the worker's index is a mirror of the lockfile's.
    setup: `uv sync${[...options].join("")}${lacksPytest ? " && uv pip install pytest" : ""}`,
    verify: packages.flatMap(({ folder, runner }) =>
      runner ? inFolder(folder, wrapCommand(`python -m ${runner}`)) : [],
    ),
    members,
    covers: () => top.runner === "pytest",
    wrapCommand,
  };
};
