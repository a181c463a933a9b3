import { Document, isMap, parseDocument, Scalar, visit } from "yaml";
import type { Commands } from "../../../config/schema/commands.ts";
import type { Service } from "../../../config/schema/environment.ts";
import { normalizeCommand } from "../../../config/schema/shell.ts";
import { printableLine } from "../../../text/printable.ts";

/** What has passed. `notes` are comments for `verify`. */
export interface Working extends Pick<Commands, "setup" | "env" | "tools" | "services"> {
  verify: string[];
  notes: string[];
}

const COMMENTS = {
  tools: "The versions that agents and checks get. These outrank version files and workflows.",
  services: "Started afresh for each agent, and for each run of the checks.",
  env: "For `setup`, the checks and the agent. Not for secrets.",
  setup: "Prepares each clean checkout.",
  verify:
    "What every pull request must pass, in this order. With this key, no check is taken from the workflows.",
};

/** Strings are quoted and escaped wherever the config's reader would repair them as pasted text. */
function toYaml(value: unknown): string {
  const document = new Document(value);
  visit(document, {
    Scalar(_key, node) {
      if (/[^\n -~]/.test(String(node.value))) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document
    .toString({ lineWidth: 0, blockQuote: "literal", doubleQuotedAsJSON: true })
    .replaceAll(/[^\n -~\p{L}]/gu, (sign) => `\\U${sign.codePointAt(0)?.toString(16).padStart(8, "0")}`);
}

/** The reader also repairs the spaces and quotes of a command, unless they are between straight quotes. */
export function toStableCommand(command: string): string {
  const read = normalizeCommand(command);
  if ("value" in read && read.value === command && command === command.trim()) return command;
  return `sh -c '${command.replaceAll("'", `'"'"'`)}'`;
}

function toWrittenService({ rootPassword, ...service }: Service) {
  const written = Object.entries({ ...service, "root-password": rootPassword });
  const present = written.filter(([, value]) => value !== undefined);
  return present.length === 1 ? service.version : Object.fromEntries(present);
}

const toComment = (text: string) => `# ${printableLine(text).replaceAll("\uFFFD", "?")}\n`;

/** Puts the entries that a map of the user's lacks before its first one. */
function addEntries(text: string, key: string, entries: object): string {
  const map = parseDocument(text).get(key, true);
  if (!isMap(map) || !map.range) return text;
  const [start] = map.range;
  const lines = Object.entries(entries).flatMap(([name, value]) =>
    map.has(name) ? [] : `${name}: ${JSON.stringify(value)}`,
  );
  const indent = " ".repeat(start - text.lastIndexOf("\n", start) - 1);
  const at = map.flow ? start + 1 : start;
  const added = lines.map((line) => (map.flow ? ` ${line},` : `${line}\n${indent}`));
  return text.slice(0, at) + added.join("") + text.slice(at);
}

/** The config's new text. It only adds to `existing`, of which every character stays. */
export function buildConfigText({ setup, verify, env = {}, tools, services, notes }: Working, existing = "") {
  const values = {
    tools,
    services: Object.fromEntries(
      Object.entries(services).map(([name, one]) => [name, toWrittenService(one)]),
    ),
    env,
    setup: setup ?? "none",
    verify,
  };
  const comments = new Map(Object.entries(COMMENTS));
  const present = parseDocument(existing);
  const sections = Object.entries(values).flatMap(([key, value]) =>
    present.has(key) || Object.keys(value).length === 0
      ? []
      : toComment(comments.get(key) ?? "") + toYaml({ [key]: value }),
  );
  const kept = addEntries(addEntries(existing, "tools", tools), "env", env);
  const head = kept.trim()
    ? kept.replace(/(?<!\n)$/, "\n")
    : kept + toComment("Written by `coppice init`. `coppice config check` checks your edits.");
  return [head, ...sections, ...(notes.length > 0 ? [notes.map(toComment).join("")] : [])].join("\n");
}
