// Follows a tool to the config files that it reads.
import { posix } from "node:path";
import type { Definition } from "./definition.ts";
import { tsconfig } from "./manifests.ts";
import { get, keys, stringsOf, whole } from "./parts.ts";
import { type Call, isOperand, takeOptions } from "./shell.ts";
import { COVERAGE, findTools, matchConfig, PYTEST, type Tool, TOOLS, TOX, TYPESCRIPT } from "./tools.ts";
import { followTox } from "./tox.ts";
import { ancestors, ROOT } from "./tree.ts";

const FOLDER_OPTION = /^--(directory|root|rootDir|cwd)$/;
const CONFIG_OPTION =
  /^(-c|--(config(-?file|-path)?|rcfile|nycrc-path|ignore-path|opts|options|settings|noxfile|cov-config|workspace))$/;

/** For code that is not shell: it may run any tool that it names. */
export async function followMentions(definition: Definition, text: string, folder: string): Promise<void> {
  const words = text.match(/\w[\w-]*/g) ?? [];
  const pairs = new Set(words.map((word, index) => `${word} ${words[index + 1]}`));
  for (const tool of new Set([...pairs].flatMap((pair) => findTools(pair.split(" ")))))
    await followTool(definition, tool, { words: text.includes("--cov") ? ["--cov"] : [], folder });
}

export async function followTool(definition: Definition, tool: Tool, call: Call): Promise<void> {
  const { tree } = definition;
  const { words } = call;
  if (!definition.isFirstVisit("tool", String(TOOLS.indexOf(tool)), call.folder, ...words)) return;
  if (tool === TYPESCRIPT) return followTypeScript(definition, call);
  if (tool === TOX) return followTox(definition, call);
  const find = (among: Set<string>, names: string[]) =>
    names.flatMap((name) => tree.find(among, call.folder, name));
  const folder = find(tree.folders, takeOptions(words, FOLDER_OPTION).values)[0] ?? call.folder;
  const operands = words.slice(1).filter(isOperand);
  // pytest looks for its config upwards from the tests that it is given.
  const given =
    tool === PYTEST
      ? [...find(tree.folders, operands), ...find(tree.files, operands).map((path) => posix.dirname(path))]
      : [];
  const folders = [folder, ...given];

  const named = find(tree.files, takeOptions(words, CONFIG_OPTION).values);
  const findConfigs = (above: string) => tree.listFiles(above).filter((path) => matchConfig(tool, path));
  const searched = [...new Set(folders.flatMap(ancestors))];
  const nearest = tool.nearestOnly ? searched.findIndex((above) => findConfigs(above).length > 0) : -1;
  if (nearest >= 0) searched.splice(nearest + 1);
  const found = searched.flatMap(findConfigs);
  let settings = words.join(" ");
  for (const path of [...named, ...found])
    settings += ` ${path} ${await followConfig(definition, tool, path)}`;
  const nested = tool.nested instanceof RegExp ? tool.nested.test(settings) : Boolean(tool.nested);
  definition.addRun(tool, searched, nested ? folders : []);
  if (tool.runsOthers) await followMentions(definition, settings, folder);
  if (tool === PYTEST && settings.includes("--cov"))
    await followTool(definition, COVERAGE, { words, folder });

  for (const [file, table] of Object.entries(tool.tasks ?? {}))
    for (const task of operands) {
      const [path, part] = [
        posix.join(folder, file),
        keys(...["", "pre_", "post_"].map((hook) => `${table}.${hook}${task}`)),
      ];
      await definition.dependOn(path, part);
      // A step of a task is a command, or the name of another task.
      for (const step of stringsOf(await definition.read(path, part))) {
        definition.addShell(step, folder);
        await followTool(definition, tool, { folder, words: ["", step.replace(/^@/, "")] });
      }
    }
}

/** A config names many files. Those with such names are configs that it builds on. */
const isSharedConfig = (path: string) =>
  /config|shared|base|common|preset|rc\b|ruff/.test(path) && !/setup|tsconfig|\/(src|lib)\//i.test(path);

/** Returns the text of its settings. */
async function followConfig(definition: Definition, tool: Tool, path: string): Promise<string> {
  const part = matchConfig(tool, path)?.part ?? whole;
  await definition.dependOn(path, part);
  const settings = await definition.read(path, part);
  const names = definition.isFirstVisit("config", path, tool.program.source) ? stringsOf(settings) : [];
  for (const name of names.map((text) => text.replaceAll('"', "")).filter((text) => text.includes("."))) {
    const stem = posix.resolve(posix.dirname(path), name);
    const other = ["", ".js", ".ts", ".mjs", ".mts", ".cjs", ".json"]
      .flatMap((extension) => [stem + extension, stem.replace(/\.[cm]?js$/, extension)])
      .find((each) => definition.tree.files.has(each));
    if (other && isSharedConfig(name) && isSharedConfig(other) && !definition.isTest(other))
      await followConfig(definition, tool, other);
  }
  return JSON.stringify(settings) ?? "";
}

async function followTypeScript(definition: Definition, { words, folder }: Call): Promise<void> {
  const { tree } = definition;
  definition.addRun(TYPESCRIPT, [], [ROOT]);
  const { values, rest } = takeOptions(words.slice(1), /^(-p|--project|--tsconfig)$/);
  const isBuild = rest.some((word) => /^(-b|--build)$/.test(word));
  const resolve = (from: string, name: string) =>
    [name, `${name}.json`, `${name}/tsconfig.json`].flatMap((each) => tree.find(tree.files, from, each));
  const projects = new Set([...values, ...(isBuild ? rest : [])].flatMap((name) => resolve(folder, name)));
  if (projects.size === 0)
    for (const path of ancestors(folder).map((above) => posix.join(above, "tsconfig.json"))) {
      projects.add(path);
      if (tree.files.has(path)) break;
    }
  for (const path of projects) {
    await definition.dependOn(path, tsconfig);
    const config = await definition.read(path, whole);
    for (const name of stringsOf([get(config, "extends"), isBuild && get(config, "references")]))
      for (const other of resolve(posix.dirname(path), name)) projects.add(other);
  }
}
