// Follows the programs that run the scripts of package.json.
import { posix } from "node:path";
import { followMentions } from "./configs.ts";
import type { Definition } from "./definition.ts";
import { entriesOf, get, keys, type Part, rewrite, stringsOf, toTable, whole } from "./parts.ts";
import { type Call, isOperand, normalizeShell, quote, takeOptions } from "./shell.ts";
import { PACKAGE_MANAGER } from "./tools.ts";
import { ancestors, matchGlob } from "./tree.ts";

const manifestIn = (folder: string) => posix.join(folder, "package.json");
const NAME = keys("name");
const PLUGINS = keys("plugins");
const CONFIG = keys("config");

/** Follows the scripts that match, with those that run before and after them. False if there is none. */
async function followScripts(definition: Definition, folder: string, glob: string, args: string[] = []) {
  const matches = matchGlob(glob, ":");
  const part: Part = (text, path) =>
    toTable(
      entriesOf(get(whole(text, path), "scripts"))
        .filter(([name]) => matches(name) || matches(name.replace(/^(pre|post)/, "")))
        .map(([name, script]) => [name, normalizeShell(String(script))]),
    );
  const path = manifestIn(folder);
  await definition.dependOn(path, part);
  definition.addRun(PACKAGE_MANAGER, ancestors(folder));
  const scripts = entriesOf(await definition.read(path, part));
  for (const [name, value] of scripts) {
    const script = String(value);
    if (script.includes("npm_package_config_")) await definition.dependOn(path, CONFIG);
    const command = [script.replaceAll("$npm_execpath", "npm"), ...(matches(name) ? args.map(quote) : [])];
    definition.addShell(command.join(" "), folder);
  }
  return scripts.length > 0;
}

const WORKSPACE_LISTS = {
  "pnpm-workspace.yaml": "packages",
  "package.json": "workspaces",
  "lerna.json": "packages",
};

/** The folders of the workspace's packages. A filter is a name, a folder or a glob of either. */
async function selectPackages(definition: Definition, start: string, filters: string[]): Promise<string[]> {
  const { tree } = definition;
  const all = [...tree.folders].filter((folder) => tree.files.has(manifestIn(folder)));
  let packages: string[] = [];
  for (const root of ancestors(start)) {
    for (const [file, key] of Object.entries(WORKSPACE_LISTS)) {
      const part: Part = (text, path) => {
        const list = get(whole(text, path), key);
        const globs = stringsOf(get(list, "packages") ?? list);
        const match = (excluded: boolean) =>
          globs
            .filter((glob) => glob.startsWith("!") === excluded)
            .flatMap((glob) => all.filter(matchGlob(posix.resolve(root, glob.replace(/^!/, "")))));
        const excluded = new Set(match(true));
        return new Set(match(false).filter((folder) => !excluded.has(folder)));
      };
      const listed = await definition.read(posix.join(root, file), part);
      if (!(listed instanceof Set) || listed.size === 0) continue;
      await definition.dependOn(posix.join(root, file), part);
      packages.push(...stringsOf([...listed]));
    }
    if (packages.length > 0) break;
  }
  packages = [...new Set(packages)];
  // These filters select by dependencies, by history or by exclusion, so any package may run.
  if (filters.length === 0 || filters.some((filter) => /\.\.\.|^!|\[/.test(filter))) return packages;
  const selected: string[] = [];
  for (const folder of packages) {
    const name = stringsOf(await definition.read(manifestIn(folder), NAME)).join();
    const isNamed = filters.some((filter) => [name, posix.basename(name)].some(matchGlob(filter, " ")));
    if (isNamed) await definition.dependOn(manifestIn(folder), NAME);
    if (isNamed || filters.some((filter) => ancestors(folder).some(matchGlob(posix.resolve(start, filter)))))
      selected.push(folder);
  }
  return selected;
}

const OWN_COMMANDS =
  /^(i|install|ci|add|remove|publish|pack|audit|config|cache|version|link|rebuild|ls|view|set)$/;

export async function followPackageManager(definition: Definition, call: Call): Promise<void> {
  const { tree } = definition;
  const [program = "", ...args] = call.words;
  const moved = takeOptions(args, /^(--prefix|--dir|--cwd|-C)$/);
  const filtered = takeOptions(
    moved.rest,
    program === "npm" ? /^(-w|--workspace)$/ : /^(-F|--filter|--include)$/,
  );
  const filters = filtered.values;
  let { rest } = takeOptions(
    filtered.rest,
    /^(--(loglevel|reporter|workspace-concurrency|jobs|exclude|from)|-j)$/,
  );
  const take = (word: RegExp) => {
    const index = rest.findIndex(isOperand);
    const taken = word.test(rest[index] ?? "") ? rest[index] : undefined;
    if (taken) rest = rest.slice(index + 1);
    return taken;
  };
  let isRecursive = rest.some((word) => /^(-r|--recursive|--workspaces|--?ws)(=true)?$/.test(word));
  const includesRoot = rest.some((word) => /^(--include-workspace-root|-\w*A\w*|--all)$/.test(word));
  const start = rest.some((word) => /^(-w|--workspace-root)$/.test(word)) ? "/" : call.folder;
  if (take(/^(workspaces|recursive)$/)) isRecursive = true;
  take(/^foreach$/);
  if (take(/^workspace$/)) filters.push(take(/./) ?? "");
  const verb = take(/^(run|run-script|exec|x|dlx)$/);
  const written = take(/./);
  const name = !verb && /^(t|tst|cit|it)$/.test(written ?? "") ? "test" : written;
  if (!name || (!verb && (OWN_COMMANDS.test(name) || (program === "bun" && name === "test")))) return;

  const folders = moved.values[0] ? tree.find(tree.folders, start, moved.values[0]) : [start];
  for (const from of folders) {
    const inWorkspace = isRecursive || filters.length > 0;
    const selected = inWorkspace ? await selectPackages(definition, from, filters) : [];
    if (!inWorkspace || includesRoot) selected.push(from);
    for (const folder of selected) {
      const owner = ancestors(folder).find((above) => tree.files.has(manifestIn(above))) ?? folder;
      const passed =
        program === "npm" && !rest.includes("--")
          ? rest.filter(isOperand)
          : rest.filter((word) => word !== "--");
      const isScript = !verb || verb.startsWith("run");
      // pnpm reads a name between slashes as a regular expression. Its literal start is a safe glob.
      const glob = name.replace(/^\/\^?([\w:-]*).*\/$/, "$1**");
      if (isScript && (await followScripts(definition, owner, glob, passed))) continue;
      const runsFile = program === "bun" && tree.find(tree.files, folder, name).length > 0;
      if (isScript && program === "npm") continue;
      definition.addCall({ folder, words: [...(runsFile ? ["node"] : []), name, ...passed] });
    }
  }
}

/** Each operand of npm-run-all names scripts, and each of concurrently is a command or `npm:NAME`. */
export async function followScriptList(definition: Definition, { words, folder }: Call): Promise<void> {
  for (const operand of words.slice(1).filter(isOperand)) {
    const short = /^(?:p?npm|yarn|bun):([^\s(]+)/.exec(operand)?.[1];
    if (short) await followScripts(definition, folder, short.replace("*", "**"));
    else definition.addShell(words[0]?.startsWith("conc") ? operand : `npm run ${operand}`, folder);
  }
}

/** The files of Turborepo and Nx, and the keys under which they describe tasks. */
const TASK_FILES = ["turbo.json", "turbo.jsonc", "nx.json", "project.json"];
const TASK_KEYS = ["tasks", "pipeline", "targetDefaults", "targets"];
const getTaskName = (name: string) => name.replace(/^\^|.*#/, "");

export async function followTaskRunner(definition: Definition, { words, folder }: Call): Promise<void> {
  const [program = "", ...args] = words;
  const { values: filters, rest } = takeOptions(args, /^(-F|--filter|--scope)$/);
  const packages = await selectPackages(definition, folder, filters);
  if (rest[0] === "exec") {
    const command = rest.slice(rest.includes("--") ? rest.indexOf("--") + 1 : 1).join(" ");
    for (const each of packages) definition.addShell(command, each);
    return;
  }
  const isNx = program === "nx";
  if (isNx)
    packages.push(
      ...[...definition.tree.folders].filter((each) => definition.tree.files.has(`${each}/project.json`)),
    );
  // An operand that is no task, such as `run` or a project's name, matches nothing.
  const operands = rest.map((word) => word.replace(/^(-t|--targets?)=/, "")).filter(isOperand);
  const names = operands
    .flatMap((word) => word.split(","))
    .flatMap((word) => (isNx ? [word, word.replace(/^.*?:/, "")] : word));
  const tasks = new Set(names.map(getTaskName));
  for (const task of tasks) {
    const part: Part = (text, path) => {
      const config = whole(text, path);
      const described = TASK_KEYS.flatMap((key) => entriesOf(get(config, key)));
      const settings = toTable(described.filter(([name]) => getTaskName(name) === task));
      // The checks run in a clean checkout, where nothing is cached.
      return rewrite(settings, (key, value) =>
        key !== task && /^(cache|inputs|outputs)$/.test(key) ? undefined : value,
      );
    };
    for (const each of [folder, ...packages]) {
      const described: unknown[] = [];
      for (const path of TASK_FILES.map((file) => posix.join(each, file))) {
        await definition.dependOn(path, part);
        described.push(await definition.read(path, part));
      }
      for (const [name, settings] of described.flatMap(entriesOf)) {
        for (const needed of stringsOf(get(settings, "dependsOn"))) tasks.add(getTaskName(needed));
        for (const command of stringsOf([
          get(settings, "command"),
          get(settings, "options", "command"),
          get(settings, "options", "commands"),
        ]))
          definition.addShell(command, folder);
        if (name.startsWith("//#")) await followScripts(definition, folder, task);
      }
      if (isNx || each !== folder || packages.length === 0) await followScripts(definition, each, task);
    }
  }
  // Nx also runs tools through plugins, such as `@nx/jest`.
  if (isNx) await definition.dependOn(posix.join(folder, "nx.json"), PLUGINS);
  for (const each of isNx ? packages : []) {
    const settings = [
      await definition.read(posix.join(folder, "nx.json"), PLUGINS),
      await definition.read(posix.join(each, "project.json"), whole),
    ];
    const plugins = stringsOf(settings).filter((text) => /^@(nx|nrwl)\//.test(text));
    await followMentions(definition, plugins.join(" ").replaceAll(/\bvite\b/g, "vitest"), each);
  }
}
