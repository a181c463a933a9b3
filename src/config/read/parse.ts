import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { Document } from "yaml";
import type { z } from "zod";
import {
  excessOfText,
  expandsTooFar,
  isTooLarge,
  MOST_MISTAKES,
  TOO_FAR,
  TOO_LARGE,
  TOO_MANY,
} from "./limits.ts";
import { ConfigError } from "../../text/errors.ts";
import { explain, type Mistake, showPath, UNKNOWN_KEY, UNWORDED } from "./explain.ts";
import { fit } from "./coerce.ts";
import { keysAt } from "./schema-paths.ts";
import { type Located, slipAt, syntaxMistakes } from "./syntax.ts";
import { tidyYaml } from "./pasted-text.ts";

/** A key at the top that only holds anchors, as Compose and GitLab name theirs. */
export const HELPER_KEY = /^(x-|\.)/;

/** Reads YAML through a schema, or throws a ConfigError that lists the mistakes by their lines. */
export function parseConfig<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  file: string,
): z.output<Schema> {
  return readYaml(schema, text, file).config;
}

/** `data` is what the schema was given: what a clean file with the same meaning holds. */
export function readYaml<Schema extends z.ZodType>(
  schema: Schema,
  written: string,
  file: string,
): { config: z.output<Schema>; data: unknown } {
  const unread = (why: string, line = 1) =>
    new ConfigError([`${file}:${line}: The file is not read: ${why}`]);
  if (isTooLarge(written)) throw unread(TOO_LARGE);
  const text = tidyYaml(written);
  const excess = excessOfText(text);
  if (excess) throw unread(excess.why, excess.line);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    stringKeys: true,
    uniqueKeys: false,
  });
  const refuse = (mistakes: Located[]) => {
    const lines = mistakes
      .toSorted((a, b) => a.offset - b.offset)
      .map((mistake) => `${file}:${lineCounter.linePos(mistake.offset).line}: ${mistake.text}`);
    const problems = [...new Set(lines)];
    const more = `${file}: It has more mistakes than these ${MOST_MISTAKES}. Mend them to see the others.`;
    return new ConfigError(
      problems.length > MOST_MISTAKES ? [...problems.slice(0, MOST_MISTAKES), more] : problems,
    );
  };

  const broken = syntaxMistakes(document, text);
  if (broken.length > 0) throw refuse(broken);

  const tooFar = () => {
    const offset = firstAlias(document);
    return offset === undefined
      ? unread(TOO_MANY)
      : refuse([{ offset, text: `The file is not read: ${TOO_FAR}` }]);
  };
  if (expandsTooFar(document)) throw tooFar();
  let all: unknown;
  try {
    all = document.toJS({ maxAliasCount: 100 }) ?? {};
  } catch {
    throw refuse([{ offset: firstAlias(document) ?? 0, text: `The file is not read: ${TOO_FAR}` }]);
  }

  const fitted = fit(schema, withoutHelpers(all), (path) => hasCommentsBelow(text, locate(document, path)));
  const { data } = fitted;
  const result = schema.safeParse(data, { reportInput: true, error: () => UNWORDED });
  const wrong = [...fitted.mistakes, ...explain(schema, data, result.error?.issues ?? [])].slice(
    0,
    MOST_MISTAKES + 1,
  );
  const mistakes = [
    ...repeatedKeys(document.contents, []),
    ...wrong.map((mistake) => placed(mistake, keysAt(schema, data, mistake.path), document, text)),
  ];
  if (!result.success || mistakes.length > 0) throw refuse(mistakes);
  return { config: result.data, data };
}

/** `keys` are those that the schema takes at the mistake's path. */
function placed({ path, problem }: Mistake, keys: string[], document: Document, text: string): Located {
  const node = document.getIn(path, true);
  // `key:value` is text to YAML, where keys were meant.
  if (keys.length > 0 && isScalar(node) && node.type === "PLAIN") {
    const [offset = 0] = node.range ?? [];
    const slip = slipAt(text, offset);
    if (slip) return { offset, text: slip };
  }
  const isHelper = path.length === 1 && isNode(node) && node.anchor && problem.startsWith(UNKNOWN_KEY);
  const hint = isHelper ? " A key that only holds anchors starts with `x-`." : "";
  return { offset: locate(document, path), text: `${showPath(path)} ${problem}${hint}` };
}

function withoutHelpers(data: unknown): unknown {
  if (typeof data !== "object" || data === null || Array.isArray(data)) return data;
  return Object.fromEntries(Object.entries(data).filter(([key]) => !HELPER_KEY.test(key)));
}

/** Whether the line after a key is a comment that is indented as its value, before or after the `#`. */
function hasCommentsBelow(text: string, key: number): boolean {
  const column = key - (text.slice(0, key).lastIndexOf("\n") + 1);
  const [, before, after = "", dash] = /^.*\n+( *)#( *)(- )?/.exec(text.slice(key)) ?? [];
  return (
    before !== undefined && (dash !== undefined || before.length + Math.max(0, after.length - 1) > column)
  );
}

function firstAlias(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Alias(_key, node) {
      offset = node.range?.[0] ?? 0;
      return visit.BREAK;
    },
  });
  return offset;
}

function repeatedKeys(node: unknown, path: PropertyKey[]): Located[] {
  if (isSeq(node)) return node.items.flatMap((item, index) => repeatedKeys(item, [...path, index]));
  if (!isMap(node)) return [];
  const seen = new Set<string>();
  return node.items.flatMap(({ key, value }) => {
    if (!isScalar(key)) return [];
    const name = String(key.value);
    const inner = repeatedKeys(value, [...path, name]);
    const repeated = seen.has(name);
    seen.add(name);
    const text = `${showPath([...path, name])} is set more than once. Keep one.`;
    return repeated ? [{ offset: key.range?.[0] ?? 0, text }, ...inner] : inner;
  });
}

/** Where the path is written; for a key that is missing, where its parent is. */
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
