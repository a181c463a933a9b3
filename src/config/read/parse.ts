import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from "yaml";
import type { z } from "zod";
import { tryOrUndefined, ConfigError } from "../../text/errors.ts";
import {
  ALIASES_TOO_LARGE,
  findExceededLimit,
  hasTooManyValues,
  isTooLarge,
  MAX_MISTAKES,
  TOO_LARGE,
  TOO_MANY_VALUES,
} from "./limits.ts";
import { explain, type Mistake, formatPath, UNKNOWN_KEY, NO_MESSAGE } from "./explain.ts";
import { coerce } from "./coerce.ts";
import { keysAt, valueAt } from "./schema-paths.ts";
import { type LocatedMistake, explainTypoAt, findSyntaxMistakes } from "./syntax.ts";
import { normalizeYaml } from "./pasted-text.ts";

/** A top-level key that only holds anchors, named as in Compose and GitLab files. */
export const ANCHOR_KEY = /^(x-|\.)/;

/** Reads YAML through a schema, or throws a ConfigError that lists the mistakes by their lines. */
export const parseConfig = <Schema extends z.ZodType>(schema: Schema, text: string, file: string) =>
  parseYaml(schema, text, file).config;

/** `data` is the schema's input: what a clean file with the same meaning would hold. */
export function parseYaml<Schema extends z.ZodType>(schema: Schema, written: string, file: string) {
  const limitError = (why: string, line = 1) =>
    new ConfigError(`${file}:${line}: The file is not read: ${why}`);
  if (isTooLarge(written)) throw limitError(TOO_LARGE);
  const text = normalizeYaml(written);
  const exceeded = findExceededLimit(text);
  if (exceeded) throw limitError(exceeded.why, exceeded.line);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    stringKeys: true,
    uniqueKeys: false,
  });
  const refuse = (mistakes: LocatedMistake[]) => {
    const lines = mistakes
      .toSorted((a, b) => a.offset - b.offset)
      .map((mistake) => `${file}:${lineCounter.linePos(mistake.offset).line}: ${mistake.text}`);
    const problems = [...new Set(lines)];
    const more = `${file}: It has more mistakes than these ${MAX_MISTAKES}. Fix them to see the others.`;
    return new ConfigError(
      problems.length > MAX_MISTAKES ? [...problems.slice(0, MAX_MISTAKES), more] : problems,
    );
  };

  const syntaxMistakes = findSyntaxMistakes(document, text);
  if (syntaxMistakes.length > 0) throw refuse(syntaxMistakes);
  const aliasError = (offset = 0) => limitError(ALIASES_TOO_LARGE, lineCounter.linePos(offset).line);
  if (hasTooManyValues(document)) {
    const alias = findFirstAlias(document);
    throw alias === undefined ? limitError(TOO_MANY_VALUES) : aliasError(alias);
  }
  const all = tryOrUndefined((): unknown => document.toJS({ maxAliasCount: 100 }) ?? {});
  if (all === undefined) throw aliasError(findFirstAlias(document));

  const isCommentedOut = (path: PropertyKey[]) => hasCommentsBelow(text, locate(document, path));
  let spelled: unknown;
  const getSpelling = (path: PropertyKey[]) => valueAt((spelled ??= withNumbersAsTyped(document)), path);
  const { data, mistakes: ambiguous } = coerce(schema, withoutAnchorKeys(all), isCommentedOut, getSpelling);
  const result = schema.safeParse(data, { reportInput: true, error: () => NO_MESSAGE });
  const mistakes = [...ambiguous, ...explain(schema, data, result.error?.issues ?? [])]
    .slice(0, MAX_MISTAKES + 1)
    .map((mistake) => locateMistake(mistake, keysAt(schema, data, mistake.path), document, text));
  mistakes.unshift(...findRepeatedKeys(document.contents, []));
  if (!result.success || mistakes.length > 0) throw refuse(mistakes);
  return { config: result.data, data };
}

/** `keys` are those that the schema takes at the mistake's path. */
function locateMistake(
  { path, problem }: Mistake,
  keys: string[],
  document: Document,
  text: string,
): LocatedMistake {
  const node = document.getIn(path, true);
  // YAML reads `key:value` as text. Where keys are expected, that is a typo.
  if (keys.length > 0 && isScalar(node) && node.type === "PLAIN") {
    const [offset = 0] = node.range ?? [];
    const typo = explainTypoAt(text, offset);
    if (typo) return { offset, text: typo };
  }
  const holdsAnchor = path.length === 1 && isNode(node) && node.anchor && problem.startsWith(UNKNOWN_KEY);
  const hint = holdsAnchor ? " A key that only holds anchors starts with `x-`." : "";
  return { offset: locate(document, path), text: `${formatPath(path)} ${problem}${hint}` };
}

function withNumbersAsTyped(document: Document): unknown {
  const copy = document.clone();
  visit(copy, {
    Scalar(_key, node) {
      if (typeof node.value === "number") node.value = node.source;
    },
  });
  return copy.toJS();
}

function withoutAnchorKeys(data: unknown): unknown {
  if (typeof data !== "object" || data === null || Array.isArray(data)) return data;
  return Object.fromEntries(Object.entries(data).filter(([key]) => !ANCHOR_KEY.test(key)));
}

/** Whether the key's value is commented out: the next line is a comment, indented before or after its `#`. */
function hasCommentsBelow(text: string, key: number): boolean {
  const column = key - (text.slice(0, key).lastIndexOf("\n") + 1);
  const [, before, after = "", dash] = /^.*\n+( *)#( *)(- )?/.exec(text.slice(key)) ?? [];
  return (
    before !== undefined && (dash !== undefined || before.length + Math.max(0, after.length - 1) > column)
  );
}

function findFirstAlias(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Alias(_key, node) {
      offset = node.range?.[0] ?? 0;
      return visit.BREAK;
    },
  });
  return offset;
}

function findRepeatedKeys(node: unknown, path: PropertyKey[]): LocatedMistake[] {
  if (isSeq(node)) return node.items.flatMap((item, index) => findRepeatedKeys(item, [...path, index]));
  if (!isMap(node)) return [];
  const seen = new Set<string>();
  return node.items.flatMap(({ key, value }) => {
    if (!isScalar(key)) return [];
    const name = String(key.value);
    const inner = findRepeatedKeys(value, [...path, name]);
    const repeated = seen.has(name);
    seen.add(name);
    const text = `${formatPath([...path, name])} is set more than once. Keep one.`;
    return repeated ? [{ offset: key.range?.[0] ?? 0, text }, ...inner] : inner;
  });
}

/** The offset of the path in the text. For a missing key, that of its parent. */
function locate(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    const written = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.key;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
    node = pair ? pair.value : written;
  }
  return offset;
}
