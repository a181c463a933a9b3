import { existsSync } from "node:fs";
import { open, readFile, realpath, rename, rm, stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { Document, isMap, isNode, isScalar, isSeq, parseDocument, visit, type YAMLMap } from "yaml";
import { tryOrUndefined, ConfigError } from "../../text/errors.ts";
import { readIfPresent } from "../read/file.ts";
import { parseConfig } from "../read/parse.ts";
import { serverSchema } from "../schema/server.ts";
import { normalizeYaml } from "../read/pasted-text.ts";

/** Replaces the text of server.yml atomically. A missing file is made, and a link is followed. */
export async function editServerFile(path: string, edit: (text: string) => string): Promise<void> {
  const file = existsSync(path) ? await realpath(path) : path;
  // The temporary file is also the lock, so two commands cannot overwrite each other's entries.
  const next = `${file}.lock`;
  const handle = await open(next, "wx", 0o600).catch((error: unknown) => {
    throw new ConfigError(
      existsSync(next)
        ? `${file} is being changed by another command. Try again; if none is running, delete ${next}.`
        : `${file} cannot be replaced (${String(error)}). Let this user write to its folder.`,
    );
  });
  try {
    const before = readIfPresent(file);
    const bom = before && getBOMEncoding(await readFile(file)) ? "\uFEFF" : "";
    await handle.writeFile(edit(bom + (before ?? "")));
    if (before !== undefined) {
      const { mode, uid, gid } = await stat(file);
      await handle.chmod(mode);
      // If root kept the new file, its owner would be locked out. Other users may not change the owner.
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

interface Setting {
  section: "harnesses" | "github";
  name: string;
  value: unknown;
  /** What the schema makes of `value`. */
  parsed: unknown;
}

/** Inserts text, because printing the document again would lose its layout. */
export function withSetting(text: string, file: string, { section, name, value, parsed }: Setting): string {
  const before = parseConfig(serverSchema, text, file);
  const expected = { ...before, [section]: { ...before[section], [name]: parsed } };

  const [, bom = "", written = ""] = /^(\uFEFF?)(.*)$/s.exec(text) ?? [];
  // The rest of the file is rewritten only if it needs repair for YAML to read it.
  const normalized = normalizeYaml(written);
  const isSame = normalized === written.replaceAll("\r\n", "\n");
  const body = isSame ? written : normalized.replaceAll("\n", getNewline(written));
  const root = parseDocument(body).contents;
  const node = isMap(root) ? root.get(section, true) : undefined;
  const after = isMap(node)
    ? insert(body, node, { [name]: value })
    : isScalar(node)
      ? insertBelow(body, findValueEnd(node), { [name]: value })
      : insert(body, isMap(root) ? root : undefined, { [section]: { [name]: value } });
  const found = tryOrUndefined(() => parseConfig(serverSchema, after, file));
  if (isDeepStrictEqual(found, expected)) return bom + after;
  throw new ConfigError(
    `An entry cannot be added to ${file} without changing what else it says. Write \`${section}\` there as a plain mapping with no alias, and try again.`,
  );
}

const getNewline = (text: string) => (text.includes("\r\n") ? "\r\n" : "\n");

function insert(text: string, map: YAMLMap | undefined, pairs: object): string {
  const last = map?.items.at(-1);
  const [start = 0] = map?.range ?? [];
  const end = last ? findValueEnd(last.value) : start + 1;
  if (map?.flow) {
    const inner = JSON.stringify(pairs).slice(1, -1);
    return `${text.slice(0, end)}${last ? ", " : ""}${inner}${text.slice(end)}`;
  }

  const newline = getNewline(text);
  const column = map ? start - (text.lastIndexOf("\n", start - 1) + 1) : 0;
  const lines = toBlockStyle(pairs, column || 2).map((line) => " ".repeat(column) + line + newline);
  const at = column === 0 ? text.length : findEntryEnd(text, end, column);
  const head = text.slice(0, at);
  return head + (head === "" || head.endsWith("\n") ? "" : newline) + lines.join("") + text.slice(at);
}

/** Inserts under a top-level key that has no value, or only comments. */
function insertBelow(text: string, key: number, pairs: object): string {
  const at = key + text.slice(key).search(/\r?\n|$/);
  const lines = toBlockStyle(pairs, 2).map((line) => `${getNewline(text)}  ${line}`);
  return text.slice(0, at) + lines.join("") + text.slice(at);
}

/** Where the last value ends, before any comment that follows it. */
function findValueEnd(node: unknown): number {
  if (isMap(node) && !node.flow) return findValueEnd(node.items.at(-1)?.value);
  if (isSeq(node) && !node.flow) return findValueEnd(node.items.at(-1));
  return (isNode(node) ? node.range?.[1] : undefined) ?? 0;
}

/** The end of the line at `end`, and of the comments below it that are indented as part of the entry. */
function findEntryEnd(text: string, end: number, column: number): number {
  const rest = new RegExp(`^[^\\n]*\\n?( {${column + 1},}#[^\\n]*\\n?)*`).exec(text.slice(end - 1));
  return end - 1 + (rest?.[0].length ?? 0);
}

function toBlockStyle(pairs: object, indent: number): string[] {
  const document = new Document(pairs);
  visit(document, { Seq: (_key, list) => void (list.flow = true) });
  return document.toString({ indent, lineWidth: 0, flowCollectionPadding: false }).trimEnd().split("\n");
}
