// Follows a command to the scripts that it runs and the config that it reads.
import { posix } from "node:path";
import type { Definition } from "./definition.ts";
import { followMake } from "./make.ts";
import { tsconfig } from "./manifests.ts";
import { followPackageManager, followScriptList, followTaskRunner } from "./packages.ts";
import {
  entriesOf,
  get,
  isShell,
  lines,
  type Part,
  shellScript,
  stringsOf,
  tokens,
  toTable,
  whole,
} from "./parts.ts";
import { type Call, isOperand, listCalls, takeOptions } from "./shell.ts";
import { COVERAGE, matchConfig, PYTEST, RUNNERS, type Tool, TOOLS, TOX, TYPESCRIPT } from "./tools.ts";
import { ancestors, matchGlob } from "./tree.ts";

/** Follows a call whose first word is the program's plain name. */
export type Follow = (definition: Definition, call: Call) => Promise<void>;

/** These never run their operands. */
const INERT =
  /^(echo|printf|test|\[|e?grep|cat|ls|cp|mv|rm|rimraf|ln|mkdir|touch|chmod|diff|cmp|sed|awk|git|which|type|hash|pip\d*|apt(-get)?|brew|curl)$/;
/** These run a later word, which may be a script of the repository. */
const WRAPPER =
  /^(env|cross-env(-shell)?|dotenv|exec|command|sudo|time|timeout|nice|xargs|xvfb-run|retry|[bp]?npx|bunx|c8|nyc|coverage|uvx?|poetry|pipenv|pdm|hatch|bundle)$/;
const FOLDER_OPTION = /^--(directory|root|rootDir|cwd)$/;
const CONFIG_OPTION =
  /^(-c|--(config(-?file|-path)?|rcfile|nycrc-path|ignore-path|opts|options|settings|noxfile|cov-config|workspace))$/;
const PRELOAD_OPTION =
  /^(-[rWXI]|--(require|import|(experimental-)?loader|conditions|env-file|test-reporter\S*))$/;

const HARNESS_NAME =
  /\/(run([-_]?(all|tests?|specs?))*|(tests?[-_]?)?(runner|harness)|all|ci|check|verify)(\.\w+)?$/i;
const TOOLING_PATH = /test|spec|check|lint|verify|\b(ci|run|scripts?|tools?)\b/i;
const PRODUCT_PATH =
  /\/(src|lib|bin|cmd|examples?)\/|\/(index|main|cli|app|server|manage|setup|__main__)\.\w+$/;

/** Calls that differ only after this many words count as one, which ends a script that calls itself with more. */
const MAX_WORDS = 40;

const getName = (word: string) => posix.basename(word).replace(/(?<=.)(@.*|\.([cm]?js|cmd|exe))$/, "");

function findTools([program = "", ...rest]: string[], among = TOOLS): Tool[] {
  const names = [getName(program), `${getName(program)} ${rest.find((word) => /^\w/.test(word))}`];
  return among.filter((tool) => names.some((name) => tool.program.test(name)));
}

function findFollower(word: string): Follow | undefined {
  const followers: [RegExp, Follow][] = [
    [/^((ba|da|z|k)?sh|source|node|tsx|ts-node|zx|python[\d.]*|ruby|perl|php)$/, followInterpreter],
    [/^(g?make|just)$/, followMake],
    [/^(p?npm|yarn|bun)$/, followPackageManager],
    [/^(npm-run-all2?|run-[sp]|concurrently|conc)$/, followScriptList],
    [/^(turbo|nx|lerna)$/, followTaskRunner],
  ];
  return followers.find(([name]) => name.test(getName(word)))?.[1];
}

export async function followShell(definition: Definition, text: string, folder: string, argv?: string[]) {
  for (const call of listCalls(definition.tree, text, folder, argv)) await followCall(definition, call);
}

export async function followCall(definition: Definition, call: Call): Promise<void> {
  const { tree } = definition;
  const [program = "", ...args] = call.words;
  if (!definition.isFirstVisit(call.folder, String(call.isObserved), ...call.words.slice(0, MAX_WORDS)))
    return;
  const name = getName(program);
  const findScripts = (word: string) => tree.find(tree.files, call.folder, word);
  const scripts = program.includes("/") ? findScripts(program) : [];
  const tools = findTools(call.words);
  for (const tool of tools) await followTool(definition, tool, call);
  // Maven and Gradle generate their wrappers anew for each version.
  if (!/^(mvnw|gradlew)$/.test(name)) for (const path of scripts) await followScript(definition, path, call);

  const follow = program === "." ? followInterpreter : findFollower(program);
  if (scripts.length > 0 || INERT.test(name)) return;
  if (follow) return follow(definition, { ...call, words: [name, ...args] });
  const isWrapper = WRAPPER.test(name);
  if ((tools.length > 0 && !isWrapper) || /^(install|add|sync|pip|-v)$/.test(args[0] ?? "")) return;

  const { values, rest } = takeOptions(
    args,
    /^--(directory|with|group|extra|package|include|exclude|source|omit)$/,
  );
  const moved = args.some((word) => word.startsWith("--directory")) ? values : [];
  const folder = moved.flatMap((value) => tree.find(tree.folders, call.folder, value))[0] ?? call.folder;
  const start = rest.findIndex(
    (word, index) =>
      !word.includes("=") &&
      (findFollower(word) ??
        (findTools(rest.slice(index)).length > 0 ||
          (isWrapper && tree.find(tree.files, folder, word).length > 0))),
  );
  const [first = "", ...others] = rest.slice(start);
  const isFile = tree.files.has(posix.resolve(folder, first));
  if (start >= 0)
    await followCall(definition, {
      ...call,
      folder,
      words: [isFile ? posix.resolve(folder, first) : first, ...others],
    });
  else if (/^(test|lint|check)$/.test(args.find(isOperand) ?? "") && name !== "go")
    assumeAnyTool(definition, folder);
  else
    for (const word of rest.filter((each) => isWrapper && each.includes(" ")))
      await followShell(definition, word, folder);
}

/** For a program that checks in a way that we cannot see, such as `kcd-scripts test`. */
export function assumeAnyTool(definition: Definition, folder: string): void {
  for (const tool of TOOLS) definition.addRun(tool, folder, false);
}

/** For code that is not shell: it may run any tool that it names. */
export async function followMentions(definition: Definition, text: string, folder: string): Promise<void> {
  const words = text.match(/\w[\w-]*/g) ?? [];
  const pairs = new Set(words.map((word, index) => `${word} ${words[index + 1]}`));
  for (const tool of new Set([...pairs].flatMap((pair) => findTools(pair.split(" ")))))
    await followTool(definition, tool, { words: text.includes("--cov") ? ["--cov"] : [], folder });
}

const codeScript: Part = (text, path) => (/^#!.*node/.test(text) ? tokens(text) : whole(text, path));

async function followScript(
  definition: Definition,
  path: string,
  call: Call,
  asShell = false,
): Promise<void> {
  if (!TOOLING_PATH.test(path) && (call.isObserved || PRODUCT_PATH.test(path))) return;
  const text = (await definition.tree.read(path))?.replaceAll("\r\n", "\n") ?? "";
  const inShell = asShell || isShell(text, path);
  const calls = inShell ? listCalls(definition.tree, text, call.folder, [path, ...call.words.slice(1)]) : [];
  if (
    definition.isTest(path) &&
    !HARNESS_NAME.test(path) &&
    !calls.some((each) => runsTests(definition, each))
  )
    return;
  await definition.dependOn(path, inShell ? shellScript : codeScript);
  for (const inner of calls) await followCall(definition, inner);
  if (!inShell)
    await followMentions(
      definition,
      stringsOf(await definition.read(path, codeScript)).join(" "),
      call.folder,
    );
}

function runsTests(definition: Definition, { words, folder }: Call): boolean {
  const { tree } = definition;
  if (INERT.test(words[0] ?? "")) return false;
  const script = /^((ba)?sh|node|python3?)$/.test(words[0] ?? "") ? words[1] : words[0];
  return (
    /\b(node.* --test|(p?npm|yarn|make)( run)? test)\b/.test(words.join(" ")) ||
    words.some((_, index) => findTools(words.slice(index), RUNNERS).length > 0) ||
    tree.find(tree.files, folder, script ?? "").some((path) => definition.isTest(path))
  );
}

const followInterpreter: Follow = async (definition, call) => {
  const { tree } = definition;
  const [name = "", ...args] = call.words;
  const inShell = /^((ba|da|z|k)?sh|source|\.)$/.test(name);
  const { rest } = takeOptions(args, inShell ? /^[-+]\w*o$/ : PRELOAD_OPTION);
  const start = rest.findIndex(isOperand);
  const [operand = "", ...others] = rest.slice(start);
  const has = (option: RegExp) => rest.slice(0, start).some((word) => option.test(word));
  const next = (...words: string[]) => ({ ...call, words: [...words, ...others] });
  if (start < 0 || has(inShell ? /^-n$/ : /^(-[cep]|--(test|check|eval|print))$/)) return;
  if (inShell && has(/^-\w*c$/)) return followShell(definition, operand, call.folder);
  if (has(/^--run$/)) return followCall(definition, next("npm", "run", operand));

  const stem = has(/^-m$/) ? operand.replaceAll(".", "/") : operand;
  const names = has(/^-m$/)
    ? [`${stem}.py`, `${stem}/__main__.py`]
    : [stem, `${stem}.js`, `${stem}/index.js`];
  const paths = names
    .map((each) => tree.find(tree.files, call.folder, each))
    .find((found) => found.length > 0);
  for (const path of paths ?? []) await followScript(definition, path, next(path), inShell);
  // What is not in the repository is installed, as in `python -m pytest` or `node node_modules/.bin/jest`.
  if (!paths) await followCall(definition, next(getName(operand)));
  else for (const tool of findTools([operand])) await followTool(definition, tool, next(operand));
};

export async function followTool(definition: Definition, tool: Tool, call: Call): Promise<void> {
  const { tree } = definition;
  const { words } = call;
  if (!definition.isFirstVisit(tool.program.source, String(TOOLS.indexOf(tool)), call.folder, ...words))
    return;
  const find = (among: Set<string>, names: string[]) =>
    names.flatMap((name) => tree.find(among, call.folder, name));
  const folder = find(tree.folders, takeOptions(words, FOLDER_OPTION).values)[0] ?? call.folder;
  const operands = words.slice(1).filter(isOperand);
  const folders = [folder];
  // pytest looks for its config upwards from the tests that it is given.
  if (tool === PYTEST)
    folders.push(
      ...find(tree.folders, operands),
      ...find(tree.files, operands).map((path) => posix.dirname(path)),
    );
  if (tool === TYPESCRIPT) await followTypeScript(definition, call);
  if (tool === TOX) await followTox(definition, call);

  const named = find(tree.files, takeOptions(words, CONFIG_OPTION).values);
  const above = new Set(folders.flatMap(ancestors));
  const found = [...tree.files].filter((path) => above.has(posix.dirname(path)) && matchConfig(tool, path));
  let settings = words.join(" ");
  for (const path of [...named, ...found])
    settings += ` ${path} ${await followConfig(definition, tool, path)}`;
  const nested = tool.nested instanceof RegExp ? tool.nested.test(settings) : Boolean(tool.nested);
  for (const each of folders) definition.addRun(tool, tool === TYPESCRIPT ? "/" : each, nested);
  if (tool.runsOthers) await followMentions(definition, settings, folder);
  if (tool === PYTEST && settings.includes("--cov"))
    await followTool(definition, COVERAGE, { words, folder });
}

/** Also follows the files that the config extends. Returns the text of its settings. */
async function followConfig(definition: Definition, tool: Tool, path: string): Promise<string> {
  const part = matchConfig(tool, path)?.part ?? whole;
  await definition.dependOn(path, part);
  const value = await definition.read(path, part);
  if (definition.isFirstVisit("config", path, tool.program.source))
    for (const text of stringsOf(
      part === whole ? value : await definition.read(path, path.includes("vite.") ? whole : part),
    )) {
      const name = text.replaceAll('"', "");
      if (!/^[\w./-]*(config|shared|base|common|preset|rc\b|ruff)[\w./-]*$/.test(name) || !name.includes("."))
        continue;
      const stem = posix.resolve(posix.dirname(path), name);
      const other = ["", ".js", ".ts", ".mjs", ".mts", ".cjs", ".json"]
        .flatMap((extension) => [stem + extension, stem.replace(/\.[cm]?js$/, extension)])
        .find((each) => definition.tree.files.has(each));
      const isConfig = other && !/setup|tsconfig|\/(src|lib)\//i.test(other) && !definition.isTest(other);
      if (isConfig) await followConfig(definition, tool, other);
    }
  return JSON.stringify(value) ?? "";
}

async function followTypeScript(definition: Definition, { words, folder }: Call): Promise<void> {
  const { tree } = definition;
  const { values, rest } = takeOptions(words.slice(1), /^(-p|--project|--tsconfig)$/);
  const isBuild = rest.some((word) => /^(-b|--build)$/.test(word));
  const resolve = (from: string, name: string) =>
    [name, `${name}.json`, `${name}/tsconfig.json`].flatMap((each) => tree.find(tree.files, from, each));
  const projects = new Set([...values, ...(isBuild ? rest : [])].flatMap((name) => resolve(folder, name)));
  if (projects.size === 0)
    for (const above of ancestors(folder)) {
      projects.add(posix.join(above, "tsconfig.json"));
      if (tree.files.has(posix.join(above, "tsconfig.json"))) break;
    }
  for (const path of projects) {
    await definition.dependOn(path, tsconfig);
    const config = await definition.read(path, whole);
    for (const name of stringsOf([get(config, "extends"), isBuild && get(config, "references")]))
      for (const other of resolve(posix.dirname(path), name)) projects.add(other);
  }
}

/** The environments of tox.ini that are selected, and their commands. */
async function followTox(definition: Definition, { words, folder }: Call): Promise<void> {
  const path = posix.join(folder, "tox.ini");
  const chosen = takeOptions(words, /^-e$/).values.join();
  const settings = get(await definition.read(path, whole), "tox");
  const listed = chosen || stringsOf([get(settings, "envlist"), get(settings, "env_list")]).join();
  const matchers = (listed.match(/(\{[^}]*\}|[^\s,])+/g) ?? []).map((name) => matchGlob(name));
  const isSelected = (section: string) =>
    /^(tox|testenv)$/.test(section) ||
    (section.startsWith("testenv:") &&
      (section.includes("{") || matchers.some((matches) => matches(section.slice(8)))));
  const part: Part = (text) =>
    toTable(
      entriesOf(whole(text, path))
        .filter(([section]) => isSelected(section))
        .flatMap(([section, table]) =>
          entriesOf(table).map(([key, value]): [string, unknown] => {
            if (/^env_?list$/.test(key))
              return [key, chosen ? undefined : new Set(String(value).split(/[\s,{}]+/))];
            return [
              `${section} ${key}`,
              /^(deps|requires|extras|description|min_?version)$/.test(key) ? undefined : value,
            ];
          }),
        ),
    );
  await definition.dependOn(path, part);
  for (const [key, value] of entriesOf(await definition.read(path, part)))
    if (key.includes(" commands"))
      for (const line of lines(String(value).replaceAll("\\\n", " ")))
        await followShell(
          definition,
          line
            .replace(/^([\w,!-]+: |- )/, "")
            .replaceAll("{envpython}", "python")
            .replaceAll("{toxinidir}", folder),
          folder,
        );
}
