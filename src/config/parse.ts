import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { Document, YAMLError } from "yaml";
import type { z } from "zod";
import { ConfigError } from "./error.ts";
import { explain, showPath, UNWORDED } from "./explain.ts";

const READ_AS_TAG = "YAML reads a value that starts with `!` as a tag. Put the value in quotes.";
const READ_AS_ALIAS = "YAML reads a value that starts with `*` as an alias. Put the value in quotes.";

interface Located {
  offset: number;
  text: string;
}

/** Reads YAML through a schema, or throws a ConfigError that lists every mistake by its line. */
export function parseConfig<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  file: string,
): z.output<Schema> {
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/^\uFEFF/, ""), {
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
    return new ConfigError([...new Set(lines)]);
  };

  const lineOf = ({ offset }: Located) => lineCounter.linePos(offset).line;
  const misread = misreadValues(document);
  // A cron without quotes is both an alias and bad syntax, and only the first says what to do.
  const broken = [...document.errors, ...document.warnings]
    .map(explainSyntax)
    .filter((mistake) => !misread.some((other) => lineOf(other) === lineOf(mistake)))
    .concat(misread);
  if (broken.length > 0) throw refuse(broken);

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: 100 }) ?? {};
  } catch {
    const problem = "its aliases (`*name`) cannot be expanded, or expand too far. Write the values out.";
    throw refuse([{ offset: firstAlias(document), text: `The file is not read: ${problem}` }]);
  }

  const result = schema.safeParse(data, { reportInput: true, error: () => UNWORDED });
  const mistakes = [
    ...repeatedKeys(document.contents, []),
    ...explain(schema, data, result.error?.issues ?? []).map(({ path, problem }) => ({
      offset: locate(document, path),
      text: `${showPath(path)} ${problem}`,
    })),
  ];
  if (!result.success || mistakes.length > 0) throw refuse(mistakes);
  return result.data;
}

function explainSyntax({ code, message, pos: [offset] }: YAMLError): Located {
  switch (code) {
    case "TAB_AS_INDENT":
      return { offset, text: "This line is indented with a tab, which YAML forbids. Use spaces." };
    case "MULTIPLE_DOCS":
      return { offset, text: "A second YAML document starts here, and only one is read. Remove the `---`." };
    case "BLOCK_AS_IMPLICIT_KEY":
      return {
        offset,
        text: "This is not valid YAML. Put a value that holds `: ` in quotes, and check the next line's indentation.",
      };
    case "TAG_RESOLVE_FAILED":
      return { offset, text: READ_AS_TAG };
    default:
      return { offset, text: `This is not valid YAML: ${message.replace(/\s+/g, " ").slice(0, 200)}.` };
  }
}

/** YAML takes `! grep x` for `grep x`, which would turn a check into its opposite without a word. */
function misreadValues(document: Document): Located[] {
  const anchors = new Set<string>();
  const misread: Located[] = [];
  visit(document, {
    Node(_key, node) {
      const offset = node.range?.[0] ?? 0;
      if (node.anchor) anchors.add(node.anchor);
      if (node.tag === "!") misread.push({ offset, text: READ_AS_TAG });
      if (isAlias(node) && !anchors.has(node.source)) misread.push({ offset, text: READ_AS_ALIAS });
    },
  });
  return misread;
}

function firstAlias(document: Document): number {
  let offset = 0;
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
