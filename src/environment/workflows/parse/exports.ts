// What a step hands to later steps through $GITHUB_ENV, $GITHUB_PATH and $GITHUB_OUTPUT.
import { posix } from "node:path";
import { parse, type Statement, type Word, type WordPart } from "unbash";
import type { Variables } from "../model.ts";
import { markUnknown, WORKSPACE } from "../unknown.ts";

const MAX_MENTIONS = 20;
const MAX_VALUE_LENGTH = 4000;
const FILE = /^"?\$\{?GITHUB_(ENV|PATH|OUTPUT)\}?"?$/;

export interface Exports {
  /** The script without the lines that did nothing else. */
  script: string;
  env: Variables;
  outputs: Variables;
  paths: string[];
}

/** The word's text with the job's variables filled in. Those that differ between checkouts stay as `${NAME}`. */
export function expandWord(word: Word, variables: Variables, folder: string): string {
  const lookUp = (name: string) => {
    if (name === "PWD") return posix.join(WORKSPACE, folder.slice(1));
    if (Object.hasOwn(variables, name) && name !== "PATH") return variables[name] ?? "";
    return /^(HOME|PATH|GITHUB_WORKSPACE|RUNNER_TEMP)$/.test(name) ? `\${${name}}` : markUnknown(`$${name}`);
  };
  function expand(part: WordPart): string {
    if (part.type === "DoubleQuoted") return part.parts.map(expand).join("");
    if ("value" in part) return part.value;
    const name = /^\$\{?(\w+)\}?$/.exec(part.text === "$(pwd)" ? "$PWD" : part.text)?.[1];
    return name ? lookUp(name) : markUnknown("a command's output");
  }
  const text =
    word.text.split("$").length > MAX_MENTIONS ? undefined : (word.parts?.map(expand).join("") ?? word.value);
  if (text === undefined || text.length > MAX_VALUE_LENGTH) return markUnknown("a long value");
  return word.text.startsWith("~/") ? `\${HOME}${text.slice(1)}` : text;
}

function readEcho({ command }: Statement): { file: string; word: Word } | undefined {
  if (command.type !== "Command" || command.name?.value !== "echo") return undefined;
  const [[word, ...others], [redirect]] = [command.args, command.redirects];
  const file = redirect?.type === "Redirect" ? FILE.exec(redirect.target?.text ?? "")?.[1] : undefined;
  return file && word?.type === "Word" && others.length === 0 ? { file, word } : undefined;
}

export function takeExports(script: string, variables: Variables, folder: string): Exports {
  const result: Exports = { script, env: {}, outputs: {}, paths: [] };
  if (!/GITHUB_(ENV|PATH|OUTPUT)/.test(script)) return result;
  let [kept, position] = ["", 0];
  for (const statement of parse(script).commands) {
    const echo = readEcho(statement);
    const value = echo ? expandWord(echo.word, variables, folder) : "";
    const [, name, assigned = ""] = /^([a-z_][\w-]*)=(.*)$/is.exec(value) ?? [];
    if (echo?.file === "PATH")
      result.paths.unshift(/^[/$\uE000]/.test(value) ? value : posix.join(WORKSPACE, value));
    else if (echo && name) (echo.file === "ENV" ? result.env : result.outputs)[name] = assigned;
    else continue;
    kept += script.slice(position, statement.pos);
    position = statement.end + (script[statement.end] === ";" ? 1 : 0);
  }
  result.script = kept + script.slice(position);
  // What is set in another way, such as under a condition, has a value that only a run could tell.
  if (result.script.includes("GITHUB_ENV"))
    for (const [, name = ""] of result.script.matchAll(/(?:echo|printf) +["']?(\w+)(?:=|<<)/g))
      result.env[name] = markUnknown(`$${name}`);
  return result;
}
