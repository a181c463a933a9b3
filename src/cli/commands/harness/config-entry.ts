import { existsSync } from "node:fs";
import { open, readFile, realpath, rename, rm, stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { Document, isMap, isNode, isScalar, isSeq, parseDocument, visit, type YAMLMap } from "yaml";
import { tryOrUndefined, ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { harnessSchema } from "../../../config/schema/harnesses.ts";
import { parseConfig } from "../../../config/read/parse.ts";
import { serverSchema } from "../../../config/schema/server.ts";
import { normalizeYaml } from "../../../config/read/pasted-text.ts";

/** Adds a harness to server.yml atomically, and changes nothing else in it. */
export async function addEntry(path: string, name: string, entry: object): Promise<void> {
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
    await handle.writeFile(withEntry(bom + (before ?? ""), path, name, entry));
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

/** Inserts text, because printing the document again would lose its layout. */
export function withEntry(text: string, file: string, name: string, entry: object): string {
  const before = parseConfig(serverSchema, text, file);
  if (Object.hasOwn(before.harnesses, name))
    throw new ConfigError(
      `${file} already has a harness \`${name}\`. Choose another name with --name, or remove that entry first.`,
    );
  const expected = { ...before, harnesses: { ...before.harnesses, [name]: harnessSchema.parse(entry) } };

  const [, bom = "", written = ""] = /^(\uFEFF?)(.*)$/s.exec(text) ?? [];
  // The rest of the file is rewritten only if it needs repair for YAML to read it.
  const normalized = normalizeYaml(written);
  const isSame = normalized === written.replaceAll("\r\n", "\n");
  const body = isSame ? written : normalized.replaceAll("\n", getNewline(written));
  const root = parseDocument(body).contents;
  const harnesses = isMap(root) ? root.get("harnesses", true) : undefined;
  const after = isMap(harnesses)
    ? insert(body, harnesses, { [name]: entry })
    : isScalar(harnesses)
      ? insertBelow(body, findValueEnd(harnesses), { [name]: entry })
      : insert(body, isMap(root) ? root : undefined, { harnesses: { [name]: entry } });
  const parsed = tryOrUndefined(() => parseConfig(serverSchema, after, file));
  if (isDeepStrictEqual(parsed, expected)) return bom + after;
  throw new ConfigError(
    `An entry cannot be added to ${file} without changing what else it says. Write \`harnesses\` there as a plain mapping with no alias, and try again.`,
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
