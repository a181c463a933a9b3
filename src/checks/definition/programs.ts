// Follows a command to the scripts that it runs and the config that it reads.
import { posix } from "node:path";
import { followMentions, followTool } from "./configs.ts";
import type { Definition } from "./definition.ts";
import { followMake } from "./make.ts";

import { followPackageManager, followScriptList, followTaskRunner } from "./packages.ts";
import { isShell, type Part, shellScript, stringsOf, tokens, whole } from "./parts.ts";
import { type Call, isOperand, listCalls, takeOptions } from "./shell.ts";
import { findTools, getProgramName, RUNNERS } from "./tools.ts";

/** Follows a call whose first word is the program's plain name. */
type Follow = (definition: Definition, call: Call) => Promise<void>;

/** These never run their operands. */
const INERT =
  /^(echo|printf|test|\[|e?grep|cat|ls|cp|mv|rm|rimraf|ln|mkdir|touch|chmod|diff|cmp|sed|awk|git|which|type|hash|pip\d*|apt(-get)?|brew|curl)$/;
/** These run a later word, which may be a script of the repository. */
const WRAPPER =
  /^(env|cross-env(-shell)?|dotenv|exec|command|sudo|time|timeout|nice|xargs|xvfb-run|retry|[bp]?npx|bunx|c8|nyc|coverage|uvx?|poetry|pipenv|pdm|hatch|bundle)$/;
/** Options whose value could be taken for the program to run. */
const WRAPPER_OPTION = /^--(with|group|extra|package|include|exclude|source|omit|config|rcfile|nycrc-path)$/;
const PRELOAD_OPTION =
  /^(-[rWXI]|--(require|import|(experimental-)?loader|conditions|env-file|test-reporter\S*))$/;

const HARNESS_NAME =
  /\/(run([-_]?(all|tests?|specs?))*|(tests?[-_]?)?(runner|harness)|all|ci|check|verify)(\.\w+)?$/i;
const TOOLING_PATH = /test|spec|check|lint|verify|\b(ci|run|scripts?|tools?)\b/i;
const PRODUCT_PATH =
  /\/(src|lib|bin|cmd|examples?)\/|\/(index|main|cli|app|server|manage|setup|__main__)\.\w+$/;

function findFollower(word: string): Follow | undefined {
  const followers: [RegExp, Follow][] = [
    [/^((ba|da|z|k)?sh|source|node|tsx|ts-node|zx|python[\d.]*|ruby|perl|php)$/, followInterpreter],
    [/^(g?make|just)$/, followMake],
    [/^(p?npm|yarn|bun)$/, followPackageManager],
    [/^(npm-run-all2?|run-[sp]|concurrently|conc)$/, followScriptList],
    [/^(turbo|nx|lerna)$/, followTaskRunner],
  ];
  return followers.find(([name]) => name.test(getProgramName(word)))?.[1];
}

/** Follows each call of the definition, which adds the calls that it makes in turn. */
export async function followCalls(definition: Definition): Promise<void> {
  for (const call of definition.calls) await followCall(definition, call);
}

async function followCall(definition: Definition, call: Call): Promise<void> {
  const { tree } = definition;
  const [program = "", ...args] = call.words;

  const name = getProgramName(program);
  const scripts = program.includes("/") ? tree.find(tree.files, call.folder, program) : [];
  const tools = findTools(call.words);
  for (const tool of tools) await followTool(definition, tool, call);
  // Maven and Gradle generate their wrappers anew for each version.
  if (!/^(mvnw|gradlew)$/.test(name)) for (const path of scripts) await followScript(definition, path, call);

  if (scripts.length === 0 && program.includes("/")) await dependOnMissing(definition, call, [program]);

  const follow = program === "." ? followInterpreter : findFollower(program);
  if (scripts.length > 0 || INERT.test(name)) return;
  if (follow) return follow(definition, { ...call, words: [name, ...args] });
  const isWrapper = WRAPPER.test(name);
  if ((tools.length > 0 && !isWrapper) || /^(install|add|sync|pip|-v)$/.test(args[0] ?? "")) return;

  followWrapped(definition, call, isWrapper);
}

/** Finds the command among the operands of a wrapper, or of an unknown program that may be one. */
function followWrapped(definition: Definition, call: Call, isWrapper: boolean): void {
  const { tree } = definition;
  const [program, ...args] = call.words;
  const [moved = "."] = takeOptions(args, /^--directory$/).values;
  const folder = tree.find(tree.folders, call.folder, moved)[0] ?? call.folder;
  const isScript = (word: string) =>
    isWrapper && tree.files.has(posix.resolve(folder, word)) && !/\.(env|json|toml|ya?ml)\b/.test(word);
  const isProgram = (word: string, index: number) =>
    !word.includes("=") &&
    !WRAPPER_OPTION.test(args[index - 1] ?? "") &&
    (isScript(word) || findFollower(word) !== undefined || findTools(args.slice(index)).length > 0);

  const start = args.findIndex(isProgram);
  if (start >= 0) {
    const [first = "", ...others] = args.slice(start);
    return definition.addCall({
      ...call,
      folder,
      words: [isScript(first) ? posix.resolve(folder, first) : first, ...others],
    });
  }
  if (
    program !== "go" &&
    args
      .filter(isOperand)
      .slice(0, 2)
      .some((word) => /^(test|lint|check)$/.test(word))
  )
    definition.addUnknownRun(folder);
  for (const word of args) if (isWrapper && word.includes(" ")) definition.addShell(word, folder);
}

const codeScript: Part = (text, path) => (/^#!.*node/.test(text) ? tokens(text) : whole(text, path));

/** A test runs the code that it tests, which is no part of the checks. */
const isProduct = (path: string, { isObserved }: Call) =>
  !TOOLING_PATH.test(path) && (isObserved || PRODUCT_PATH.test(path));

/** A new file at one of these paths would be run, as `pytest.py` would by `python -m pytest`. */
async function dependOnMissing(definition: Definition, call: Call, names: string[]): Promise<void> {
  for (const path of names.map((name) => posix.resolve(call.folder, name)))
    if (!isProduct(path, call) && !definition.isTest(path)) await definition.dependOn(path, whole);
}

async function followScript(
  definition: Definition,
  path: string,
  call: Call,
  asShell = false,
): Promise<void> {
  if (isProduct(path, call)) return;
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
  for (const inner of calls) definition.addCall(inner);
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
  if (inShell && has(/^-\w*c$/)) return definition.addShell(operand, call.folder);
  if (has(/^--run$/)) return definition.addCall(next("npm", "run", operand));

  const stem = has(/^-m$/) ? operand.replaceAll(".", "/") : operand;
  const names = has(/^-m$/)
    ? [`${stem}.py`, `${stem}/__main__.py`]
    : [stem, `${stem}.js`, `${stem}/index.js`];
  const paths = names
    .map((each) => tree.find(tree.files, call.folder, each))
    .find((found) => found.length > 0);
  for (const path of paths ?? []) await followScript(definition, path, next(path), inShell);
  if (!paths) await dependOnMissing(definition, call, names);
  // What is not in the repository is installed, as in `python -m pytest` or `node node_modules/.bin/jest`.
  if (!paths) definition.addCall(next(getProgramName(operand)));
  else for (const tool of findTools([operand])) await followTool(definition, tool, next(operand));
};
