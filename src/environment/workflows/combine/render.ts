// Writes a command for `sh -c`, as short as it can be.
import { posix } from "node:path";
import { quote } from "../../syntax/shell.ts";
import type { Command } from "../model.ts";
import { listMentions } from "../judge/obstacles.ts";
import { WORKSPACE } from "../unknown.ts";

const LIVE = /(\$\{(?:HOME|PATH|GITHUB_WORKSPACE|RUNNER_TEMP)\})/;
/** The hooks that read test results are in these already, so a new value is added to the old. */
const SEPARATORS = new Map([
  ["NODE_OPTIONS", " "],
  ["PYTHONPATH", ":"],
]);
/** Stand-ins for what a runner provides. */
const RUNNER_VARIABLES = new Map([
  ["GITHUB_WORKSPACE", '"$PWD"'],
  ["RUNNER_TEMP", '"${TMPDIR:-/tmp}"'],
  ["RUNNER_OS", "Linux"],
  ...["ENV", "PATH", "OUTPUT", "STEP_SUMMARY"].map((name): [string, string] => [
    `GITHUB_${name}`,
    "/dev/null",
  ]),
]);

const toWord = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : quote(text));

/** It is read at the root, so the workspace is `$PWD`. Any other `$` in the value stays text. */
function toValue(name: string, value: string): string {
  const separator = SEPARATORS.get(name);
  const isPath = name === "PATH";
  if (!separator && !isPath && !LIVE.test(value)) return toWord(value);
  const text = value
    .split(LIVE)
    .map((part, index) => (index % 2 === 1 ? part : part.replaceAll(/["$`\\]/g, "\\$&")))
    .join("")
    .replaceAll(WORKSPACE, "${PWD}")
    .replaceAll("${RUNNER_TEMP}", "${TMPDIR:-/tmp}")
    .replaceAll(/(?<!\\)\$\{(\w+)\}(?!\w)/g, "$$$1");
  if (isPath) return value.includes("${PATH}") ? `"${text}"` : `"${text}:$PATH"`;
  return separator ? `"\${${name}:+$${name}${separator}}${text}"` : `"${text}"`;
}

/** Coppice installs the version that a wrapper names. A checkout may run a command twice. */
const adapt = (text: string) =>
  text
    .replaceAll(/(?<![\w./-])(?:sh |bash )?(?:\.\.?\/)+(mvn|gradle)w\b(?!\.)/g, "$1")
    .replace(/^gradle .*/s, (line) => line.replaceAll(/ --(scan|refresh-dependencies)\b/g, ""))
    .replace(/^(uv )?pip\d* .*|^python[\d.]* -m pip .*/s, (line) =>
      line.replaceAll(/ --(user|system)(?!\S)/g, ""),
    )
    .replace(/^mkdir (?!-)/, "mkdir -p ")
    // An agent would otherwise test a copy of the code from before its edits.
    .replace(/^((?:python[\d.]* -m |uv )?pip\d* install) (?=["']?\.(\[| |$))/, "$1 -e ")
    .replaceAll(
      /(?<=^|\bexport |^bash -[\w ]+-c ')(NODE_OPTIONS|PYTHONPATH)=(?![^\n]{0,200}\$\{?\1)/gm,
      (_, name: string) => `${name}="\${${name}:+$${name}${SEPARATORS.get(name)}}"`,
    );

export function render({ parts: written, paths }: Command, inline: [string, string][]): string {
  const parts = written.map(({ text, folder }) => ({
    folder,
    text: folder === "/" && !text.startsWith("bash ") ? text.replaceAll(WORKSPACE, "${PWD}") : text,
  }));
  const variables = new Map(inline);
  if (paths.length > 0)
    variables.set("PATH", [...new Set(paths), variables.get("PATH") ?? "${PATH}"].join(":"));
  const mentions = new Set(parts.flatMap(({ text }) => listMentions(text)));
  const assignments = [
    ...[...RUNNER_VARIABLES]
      .filter(([name]) => mentions.has(name))
      .map(([name, value]) => `${name}=${value}`),
    ...[...variables].map(([name, value]) => `${name}=${toValue(name, value)}`),
  ].join(" ");
  // An assignment before a command reaches neither its arguments nor another command.
  const isPrefix =
    parts.length === 1 && mentions.size === 0 && (parts[0]?.folder === "/" || !assignments.includes("PWD"));
  const commands = assignments && !isPrefix ? [`export ${assignments}`] : [];
  let current = "/";
  for (const { text, folder } of parts) {
    if (folder !== current)
      commands.push(`cd ${toWord(posix.relative(current, folder).replace(/^-/, "./-"))}`);
    commands.push(assignments && isPrefix ? `${assignments} ${adapt(text)}` : adapt(text));
    current = folder;
  }
  return commands.join(" && ");
}
