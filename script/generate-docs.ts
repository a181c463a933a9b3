import type { Command } from "commander";
import { formatCommandTable } from "../src/commands/help.ts";
import { COMMANDS } from "../src/commands/shared/list.ts";
import {
  type ConfigKind,
  buildEditorSchema,
  type JsonSchema,
  buildStrictSchema,
} from "../src/config/json-schema.ts";
import { table } from "../src/threads/wording/format.ts";
import { program } from "../src/cli/program.ts";

const PARTS: Record<string, Record<string, () => string>> = {
  "docs/reference/configuration.md": {
    "server-keys": () => keyTable("server"),
    "repository-keys": () => keyTable("repository"),
  },
  "docs/reference/commands.md": { "slash-commands": () => formatCommandTable(COMMANDS) },
  "docs/reference/cli.md": { "command-line": () => commandLine() },
};

/** The new content of each file that `script/docs` writes, by path. `read` returns a page's current text. */
export function generatedFiles(read: (path: string) => string): Record<string, string> {
  const json = (kind: ConfigKind) => `${JSON.stringify(buildEditorSchema(kind), null, 2)}\n`;
  const pages = Object.entries(PARTS).map(([path, parts]) => [
    path,
    Object.entries(parts).reduce((page, [name, write]) => replacePart(page, name, write()), read(path)),
  ]);
  return {
    ...Object.fromEntries(pages),
    "schema/coppice.schema.json": json("repository"),
    "schema/server.schema.json": json("server"),
  };
}

function replacePart(page: string, name: string, text: string): string {
  const [opening, closing] = [`<!-- script/docs writes this: ${name} -->`, "<!-- end -->"];
  const start = page.indexOf(opening);
  const end = page.indexOf(closing, start);
  if (start < 0 || end < 0)
    throw new Error(`A page has lost the line ${opening}, or the ${closing} after it.`);
  return `${page.slice(0, start)}${opening}\n\n${text}\n\n${page.slice(end)}`;
}

const escapeCells = (row: string[]) => row.map((cell) => cell.replaceAll("|", "\\|"));
const literal = (value: unknown) => `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;

const keyTable = (kind: ConfigKind) =>
  table(["Key", "Default", "Meaning"], keyRows(buildStrictSchema(kind)).map(escapeCells));

function keyRows({ properties = {} }: JsonSchema, prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([name, key]) => {
    if (typeof key === "boolean") return [];
    if (key.properties) return keyRows(key, `${prefix}${name}.`);
    return [[literal(prefix + name), formatDefault(key), key.description ?? ""]];
  });
}

function formatDefault({ byDefault, default: value, type }: JsonSchema): string {
  if (typeof byDefault === "string") return byDefault;
  if (value === undefined || type === "object") return "None";
  return Array.isArray(value) && value.length > 0 ? value.map(literal).join(", ") : literal(value);
}

const listLeafCommands = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(listLeafCommands) : [command];
const getFullName = (command: Command): string =>
  command.parent ? `${getFullName(command.parent)} ${command.name()}` : command.name();
/** Help texts are not Markdown, where `<name>` outside code would vanish. */
const sentence = (text: string) =>
  text
    .replaceAll(/`[^`]*`|</g, (part) => (part === "<" ? "&lt;" : part))
    .replace(/^[a-z]/, (first) => first.toUpperCase());

function commandLine(): string {
  const commands = listLeafCommands(program);
  const overview = commands.map((command) =>
    escapeCells([literal(getFullName(command)), sentence(command.description())]),
  );
  const sections = commands.flatMap((command) => {
    const rows = flagRows(command).map(escapeCells);
    return rows.length > 0
      ? [`## ${getFullName(command)}`, table(["Argument or flag", "Default", "Meaning"], rows)]
      : [];
  });
  return [table(["Command", "What it does"], overview), ...sections].join("\n\n");
}

function flagRows({ registeredArguments, options }: Command): string[][] {
  const row = (
    term: string,
    required: boolean,
    help: { description: string; defaultValue?: unknown; argChoices?: string[] },
  ) => [
    literal(term),
    required ? "Required" : help.defaultValue === undefined ? "" : literal(help.defaultValue),
    sentence(help.description) + (help.argChoices ? `: ${help.argChoices.map(literal).join(" or ")}` : ""),
  ];
  return [
    ...registeredArguments.map((one) =>
      row(`<${one.name()}${one.variadic ? "..." : ""}>`, one.required, one),
    ),
    ...options.filter(({ hidden }) => !hidden).map((one) => row(one.flags, one.mandatory, one)),
  ];
}
