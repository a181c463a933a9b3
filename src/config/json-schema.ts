import { posix } from "node:path";
import { z } from "zod";
import { GROUPED_NUMERAL, NUMERAL, BOOLEAN_WORDS } from "./read/coerce.ts";
import { ANCHOR_KEY } from "./read/parse.ts";
import { repositoryFileSchema } from "./schema/repository.ts";
import { serverSchema } from "./schema/server.ts";

declare module "zod" {
  interface GlobalMeta {
    /** The default in words, where no value can express it. */
    byDefault?: string;
    /** A pattern for the text forms of this value that the parser accepts, in upper or lower case. */
    asText?: string;
  }
}

export type ConfigKind = "repository" | "server";
export type JsonSchema = z.core.JSONSchema.BaseSchema;

const FILES = {
  repository: { schema: repositoryFileSchema, title: "Coppice: .github/coppice.yml" },
  server: { schema: serverSchema, title: "Coppice: server.yml" },
};
const LINK = /\[([^\]]+)\]\(([^)]+)\)/g;

/** The schema of a clean file. Its descriptions are Markdown, with links from docs/. */
export function buildStrictSchema(kind: ConfigKind): JsonSchema {
  return z.toJSONSchema(FILES[kind].schema, {
    io: "input",
    target: "draft-7",
    override({ zodSchema, jsonSchema }) {
      // zod leaves out the default of a value that is transformed, and the flags of a pattern.
      if (zodSchema instanceof z.ZodDefault || zodSchema instanceof z.ZodPrefault)
        jsonSchema.default = zodSchema.def.defaultValue;
      // Such a default may differ from one machine to the next.
      if (jsonSchema.byDefault) delete jsonSchema.default;
      // This format is zod's own, and its pattern says the same.
      if (jsonSchema.format === "starts_with") delete jsonSchema.format;
      for (const check of zodSchema._zod.def.checks ?? []) {
        if (check instanceof z.core.$ZodCheckRegex && check._zod.def.pattern.ignoreCase)
          jsonSchema.pattern = ignoreCase(check._zod.def.pattern.source);
      }
    },
  });
}

/** Also accepts the other ways to write a value, which `coerce` and the units read. */
export function buildEditorSchema(kind: ConfigKind): JsonSchema {
  const { $schema, ...plain } = buildStrictSchema(kind);
  return {
    $schema,
    title: FILES[kind].title,
    ...allowOtherForms(plain, true),
    patternProperties: { [ANCHOR_KEY.source]: {} },
  };
}

/** The keywords that hold sub-schemas, apart from `properties`. */
const NESTED = ["items", "additionalProperties", "anyOf", "oneOf"] as const;

function allowOtherForms({ asText, byDefault, ...plain }: JsonSchema, mayBeEmpty = false): JsonSchema {
  const { type, properties, required = [], description } = plain;
  const node: JsonSchema = { ...plain };
  const loosen = (inner: JsonSchema | boolean, empty?: boolean) =>
    typeof inner === "boolean" ? inner : allowOtherForms(inner, empty);
  for (const key of NESTED) {
    const inner = plain[key];
    if (inner)
      Object.assign(node, { [key]: Array.isArray(inner) ? inner.map((one) => loosen(one)) : loosen(inner) });
  }
  if (properties) {
    node.properties = Object.fromEntries(
      Object.entries(properties).map(([key, inner]) => [key, loosen(inner, !required.includes(key))]),
    );
  }
  if (description) node.description = toPlainText(description, byDefault);
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;

  const text = typeof asText === "string" ? asText : getTextPattern(type);
  // An empty list could mean none or the default ones, so the parser refuses it where those differ.
  const hasItems = Array.isArray(plain.default) && plain.default.length > 0;
  const isSection = (type === "object" || type === "array") && mayBeEmpty && !hasItems;
  const types = new Set([type ?? [], text === undefined ? [] : "string", isSection ? "null" : []].flat(2));
  return Object.assign(node, types.size > 1 && { type: [...types] }, text && { pattern: ignoreCase(text) });
}

function getTextPattern(type: JsonSchema["type"]): string | undefined {
  if (type === "boolean") return `^(${[...BOOLEAN_WORDS.keys()].join("|")})$`;
  if (type === "integer") return `${NUMERAL.source}|${GROUPED_NUMERAL.source}`;
  return type === "number" ? NUMERAL.source : undefined;
}

/** An editor cannot follow a link into docs/, so the page is named instead. */
function toPlainText(description: string, byDefault: unknown): string {
  const defaultText =
    typeof byDefault === "string" ? byDefault.replace(/^[A-Z]/, (first) => first.toLowerCase()) : "";
  const text = `${description.replace(/\.?$/, ".")}${defaultText && ` Default: ${defaultText}.`}`;
  const pages = [...text.matchAll(LINK)].map(
    ([, , page = ""]) => ` See Coppice's ${posix.join("docs/reference", page)}`,
  );
  return text.replaceAll(LINK, "$1") + (pages[0] ?? "");
}

/** JSON Schema has no flags for patterns. */
function ignoreCase(pattern: string): string {
  return pattern.replaceAll(/\\.|\[(?:\\.|[^\]])*\]|[a-z]/g, (part) => {
    if (part.startsWith("\\")) return part;
    if (!part.startsWith("[")) return `[${part}${part.toUpperCase()}]`;
    return part.replaceAll(/\\.|[a-z](?:-[a-z])?/g, (one) =>
      one.startsWith("\\") ? one : one + one.toUpperCase(),
    );
  });
}
