import { existsSync } from "node:fs";
import { open, realpath, rename, rm, stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { Document, isAlias, isMap, isScalar, isSeq, parseDocument, visit, type YAMLMap } from "yaml";
import { ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { harnessSchema } from "../../../config/schema/harnesses.ts";
import { parseConfig } from "../../../config/read/parse.ts";
import { serverSchema } from "../../../config/schema/server.ts";
import { normalizeYaml } from "../../../config/read/pasted-text.ts";

const nameTakenError = (name: string, file: string) =>
  new ConfigError([
    `${file} already has a harness \`${name}\`. Choose another name with --name, or remove that entry first.`,
  ]);

/** Adds a harness to server.yml, and changes nothing else of it. The file is replaced whole or not at all. */
export async function addEntry(path: string, name: string, entry: object): Promise<void> {
  const file = existsSync(path) ? await realpath(path) : path;
  // The next version of the file is also the lock on it, so two additions cannot lose one another.
  const next = `${file}.lock`;
  const handle = await open(next, "wx", 0o600).catch((error: unknown) => {
    throw new ConfigError([
      existsSync(next)
        ? `${file} is being changed by another command. Try again; if none is running, delete ${next}.`
        : `${file} cannot be replaced (${String(error)}). Let this user write to its folder.`,
    ]);
  });
  try {
    const before = readIfPresent(file);
    await handle.writeFile(withEntry(before ?? "", path, name, entry));
    if (before !== undefined) {
      const { mode, uid, gid } = await stat(file);
      await handle.chmod(mode);
      // Only root may give a file away, and only root would lock its owner out by not doing so.
      if (process.getuid?.() === 0) await handle.chown(uid, gid);
    }
    await handle.sync();
    await rename(next, file);
  } catch (error) {
    await rm(next, { force: true });
    throw error;
  } finally {
    await handle.close();
  }
}

/** Text is inserted, since a document that is printed again loses its layout. */
export function withEntry(text: string, file: string, name: string, entry: object): string {
  const before = parseConfig(serverSchema, text, file);
  if (Object.hasOwn(before.harnesses, name)) throw nameTakenError(name, file);
  const expected = { ...before, harnesses: { ...before.harnesses, [name]: harnessSchema.parse(entry) } };

  const [, mark = "", written = ""] = /^(\uFEFF?)(.*)$/s.exec(text) ?? [];
  // Only a file that YAML would read otherwise than it was meant is written in its tidy form.
  const tidy = normalizeYaml(written);
  const isSame = tidy === written.replaceAll("\r\n", "\n");
  const body = isSame ? written : tidy.replaceAll("\n", written.includes("\r\n") ? "\r\n" : "\n");
  const root = parseDocument(body).contents;
  const harnesses = isMap(root) ? root.get("harnesses", true) : undefined;
  const after = isMap(harnesses)
    ? insert(body, harnesses, { [name]: entry })
    : isScalar(harnesses)
      ? insertBelow(body, findValueEnd(harnesses), { [name]: entry })
      : insert(body, isMap(root) ? root : undefined, { harnesses: { [name]: entry } });
  if (isDeepStrictEqual(tryParse(after), expected)) return mark + after;
  throw new ConfigError([
    `An entry cannot be added to ${file} without changing what else it says. Write \`harnesses\` there as a plain mapping with no alias, and try again.`,
  ]);
}

function tryParse(text: string): unknown {
  try {
    return parseConfig(serverSchema, text, "server.yml");
  } catch {
    return undefined;
  }
}

function insert(text: string, map: YAMLMap | undefined, pairs: object): string {
  const last = map?.items.at(-1);
  const [start = 0] = map?.range ?? [];
  const end = last ? findValueEnd(last.value) : start + 1;
  if (map?.flow) {
    const inner = JSON.stringify(pairs).slice(1, -1);
    return `${text.slice(0, end)}${last ? ", " : ""}${inner}${text.slice(end)}`;
  }

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const column = map ? start - (text.lastIndexOf("\n", start - 1) + 1) : 0;
  const lines = toBlockStyle(pairs, column || 2).map((line) => " ".repeat(column) + line + newline);
  const at = column === 0 ? text.length : findEntryEnd(text, end, column);
  const head = text.slice(0, at);
  return head + (head === "" || head.endsWith("\n") ? "" : newline) + lines.join("") + text.slice(at);
}

/** Under a key at the top that has no value, or only comments. */
function insertBelow(text: string, key: number, pairs: object): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const at = key + text.slice(key).search(/\r?\n|$/);
  const lines = toBlockStyle(pairs, 2).map((line) => `${newline}  ${line}`);
  return text.slice(0, at) + lines.join("") + text.slice(at);
}

/** Where the last value ends, before any comment that follows it. */
function findValueEnd(node: unknown): number {
  if (isMap(node) && !node.flow) return findValueEnd(node.items.at(-1)?.value);
  if (isSeq(node) && !node.flow) return findValueEnd(node.items.at(-1));
  return (isScalar(node) || isMap(node) || isSeq(node) || isAlias(node) ? node.range?.[1] : undefined) ?? 0;
}

/** The end of that line, and of the comments below it that are indented as part of the entry. */
function findEntryEnd(text: string, end: number, column: number): number {
  const rest = new RegExp(`^[^\\n]*\\n?( {${column + 1},}#[^\\n]*\\n?)*`).exec(text.slice(end - 1));
  return end - 1 + (rest?.[0].length ?? 0);
}

function toBlockStyle(pairs: object, indent: number): string[] {
  const document = new Document(pairs);
  visit(document, { Seq: (_key, list) => void (list.flow = true) });
  return document.toString({ indent, lineWidth: 0, flowCollectionPadding: false }).trimEnd().split("\n");
}
