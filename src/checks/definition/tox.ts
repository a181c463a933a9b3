// Follows tox to the environments that it would run, and their commands.
import { posix } from "node:path";
import type { Definition } from "./definition.ts";
import { entriesOf, get, lines, listOf, type Part, stringsOf, toTable, whole } from "./parts.ts";
import { type Call, quote, takeOptions } from "./shell.ts";
import { matchGlob } from "./tree.ts";

const NOT_ABOUT_CHECKING =
  /^(deps|requires|extras|dependency_groups|description|labels|min_?version|env|env_run_base)$/;

/** The sections as tox.ini names them, from any of the three files. */
function readSections(text: string, path: string): [string, unknown][] {
  const file = whole(text, path);
  if (path.endsWith(".ini")) return entriesOf(file);
  const config = path.endsWith("/tox.toml") ? file : get(file, "tool", "tox");
  const ini = get(config, "legacy_tox_ini");
  if (typeof ini === "string") return readSections(ini, "tox.ini");
  const environments = entriesOf(get(config, "env")).map(([name, table]): [string, unknown] => [
    `testenv:${name}`,
    table,
  ]);
  return [["tox", config], ["testenv", get(config, "env_run_base")], ...environments];
}

/** Splits at commas and spaces that are not in braces. */
const splitNames = (value: unknown) =>
  stringsOf(value)
    .join()
    .match(/(\{[^}]*\}|[^\s,])+/g) ?? [];

/** In TOML a command is a list of words. In INI it is a line, which may start with a condition. */
const listCommands = (value: unknown) =>
  typeof value === "string"
    ? lines(value.replaceAll("\\\n", " ")).map((line) => line.replace(/^([\w,!-]+: |- )/, ""))
    : listOf(value).map((words) => stringsOf(words).map(quote).join(" "));

export async function followTox(definition: Definition, { words, folder }: Call): Promise<void> {
  const chosen = splitNames(takeOptions(words, /^-e$/).values);
  const named = takeOptions(words, /^(-c|--conf)$/).values;
  for (const path of [...named, "tox.ini", "pyproject.toml", "tox.toml"].map((name) =>
    posix.resolve(folder, name),
  )) {
    const settings = await definition.read(path, (text) => Object.fromEntries(readSections(text, path)));
    const listed = splitNames([get(settings, "tox", "envlist"), get(settings, "tox", "env_list")]);
    const selected = chosen.length > 0 ? chosen : listed;
    const written = JSON.stringify(settings) ?? "";
    const isSelected = (section: string) =>
      /^(tox|testenv)$/.test(section) ||
      written.includes(`{[${section}]`) ||
      splitNames(/^testenv:(.*)/.exec(section)?.[1]).some((name) =>
        selected.some((other) => matchGlob(other)(name) || matchGlob(name)(other)),
      );
    const part: Part = (text) =>
      toTable(
        readSections(text, path)
          .filter(([section]) => isSelected(section))
          .flatMap(([section, table]) =>
            entriesOf(table).map(([key, value]): [string, unknown] => {
              if (!/^env_?list$/.test(key))
                return [`${section} ${key}`, NOT_ABOUT_CHECKING.test(key) ? undefined : value];
              return [
                key,
                chosen.length > 0
                  ? undefined
                  : new Set(
                      stringsOf(value)
                        .join()
                        .split(/[\s,{}]+/),
                    ),
              ];
            }),
          ),
      );
    await definition.dependOn(path, part);
    for (const [key, value] of entriesOf(await definition.read(path, part)))
      for (const command of key.includes(" commands") ? listCommands(value) : []) {
        const filled = command
          .replaceAll(/\{env_?python\}/g, "python")
          .replaceAll(/\{tox(inidir|_root)\}/g, folder);
        definition.addShell(filled, folder);
      }
  }
}
